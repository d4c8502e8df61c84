"""A network for tables: an ensemble of MLPs that share nearly all their weights.

Reference: TabM-mini, in Gorishniy et al., ICLR 2025.
"""

from typing import Any

from keras import ops

from gradbook.networks.parts import Parts
from gradbook.nn.layers import MemberScale

MEMBERS = 8
UNITS = (128, 128)


def tabm(x: Any, parts: Parts) -> Any:
    """From embedded columns, (batch, features), to (batch, members, width). Each member gets its own head."""
    members = parts.model.members or MEMBERS
    x = MemberScale(members)(x)
    for units in parts.model.units or UNITS:
        x = parts.dense(ops.reshape(x, (-1, x.shape[-1])), units)  # one matrix product for all members
        x = parts.dropout(ops.reshape(x, (-1, members, units)))
    return x
