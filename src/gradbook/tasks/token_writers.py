"""What translators and language models share of the `model` section."""

from collections.abc import Sequence
from typing import NamedTuple

from gradbook.errors import GradbookError, suggestion
from gradbook.params import Params
from gradbook.params.user_code import UserCode
from gradbook.tasks.keys import refusal


class Shape(NamedTuple):
    architecture: str
    width: int  # of a token's vector
    depth: int
    heads: int
    units: int  # of a Transformer's feed-forward layers, or of a recurrent state


def chosen_network(params: Params, architectures: Sequence[str]) -> tuple[str, int | None, int | None]:
    """The architecture, and its depth and units where they are set. What it cannot use is refused."""
    model = params.model
    name = "transformer" if model.architecture == "auto" else model.architecture
    if not isinstance(name, str) or name not in architectures:
        name = UserCode.of(name).name
        raise GradbookError(
            f'params.yaml: model.architecture "{name}" is no network for {params.task}. '
            f"{suggestion(name, architectures)}"
        )
    if isinstance(model.depth, list) or (model.units is not None and len(model.units) != 1):
        raise GradbookError(
            f"params.yaml: for {params.task}, model.depth is one number, and model.units a list of one width."
        )
    for key in model.changed("heads", "activation") if name != "transformer" else ():
        raise refusal(f"model.{key}", f"it is for transformer, not {name}")
    if model.activation == "prelu":
        raise GradbookError("params.yaml: model.activation: the Transformer has no prelu. Use leaky_relu.")
    return name, model.depth, model.units[0] if model.units else None
