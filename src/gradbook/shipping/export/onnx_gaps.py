"""Operations that tf2onnx cannot translate by itself. Importing this module teaches it."""

from typing import Any

import numpy as np
from tf2onnx.handler import tf_op


@tf_op("Erfc")
class Erfc:
    """erfc(x) = 1 - erf(x). Exact GELU uses it."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(f"{node.name}/one", np.array(1, np.float32))
        erf = graph.make_node("Erf", list(node.input), name=f"{node.name}/erf")
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])
