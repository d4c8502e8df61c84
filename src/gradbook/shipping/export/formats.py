"""Each format: how the graph is written, and how its own runtime reads it back."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from gradbook.shipping.export.graph import Graph

Runtime = Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]
ONNX_OPSET = 18


@dataclass(frozen=True)
class Format:
    file: str
    write: Callable[[Graph, Path], None]
    load: Callable[[Path], Runtime]
    static: bool = False  # one example at a time, in fixed shapes


def _traced(graph: Graph, static: bool) -> tf.types.experimental.PolymorphicFunction:
    specs = graph.signature(static)
    return tf.function(
        lambda *tensors: graph(dict(zip(specs, tensors, strict=True))), list(specs.values()), autograph=False
    )


def _write_saved_model(graph: Graph, path: Path, static: bool = False) -> None:
    module = tf.Module()
    module.variables_used = [variable.value for variable in graph.bundle.model.variables]
    module.serve = _traced(graph, static)
    tf.saved_model.save(module, str(path), signatures={"serving_default": module.serve})


def _load_saved_model(path: Path) -> Runtime:
    loaded = tf.saved_model.load(str(path))

    def run(inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        outputs = loaded.signatures["serving_default"](
            **{name: tf.constant(each) for name, each in inputs.items()}
        )
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    return run


def _write_onnx(graph: Graph, path: Path) -> None:
    import tf2onnx

    from gradbook.shipping.export import onnx_gaps  # noqa: F401

    specs = list(graph.signature(static=False).values())
    tf2onnx.convert.from_function(
        _traced(graph, static=False), specs, opset=ONNX_OPSET, output_path=str(path)
    )


def _load_onnx(path: Path) -> Runtime:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _write_litert(graph: Graph, path: Path) -> None:
    """With LiteRT's own operations only, so that it needs no TensorFlow beside it."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        _write_saved_model(graph, Path(folder), static=True)
        path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(folder).convert())


def _load_litert(path: Path) -> Runtime:
    from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(str(path)).get_signature_runner()
    return lambda inputs: runner(**inputs)


FORMATS = {
    "savedmodel": Format("saved_model", _write_saved_model, _load_saved_model),
    "onnx": Format("model.onnx", _write_onnx, _load_onnx),
    "litert": Format("model.tflite", _write_litert, _load_litert, static=True),
}
