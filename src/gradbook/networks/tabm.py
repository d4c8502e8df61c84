"""A network for tables: an ensemble of MLPs that share nearly all their weights.

Reference: TabM-mini, in Gorishniy et al., ICLR 2025.
"""

from typing import Any

from keras import ops

from gradbook.networks.catalog import LARGE_TABLE
from gradbook.networks.parts import Parts
from gradbook.nn.layers import MemberScale


def tabm(x: Any, parts: Parts, examples: int) -> Any:
    """From embedded columns, (batch, features), to (batch, members, width). Each member gets its own head."""
    members, layers = (8, [128, 128]) if examples < LARGE_TABLE else (4, [256, 256, 256])
    members = parts.model.members or members
    x = MemberScale(members)(x)
    for units in parts.model.units or layers:
        x = parts.dense(ops.reshape(x, (-1, x.shape[-1])), units)  # one matrix product for all members
        x = parts.dropout(ops.reshape(x, (-1, members, units)))
    return x
