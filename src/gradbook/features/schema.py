"""What a network takes and predicts, free of how the values were read."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Feature:
    """One input array.

    | kind | shape | dtype | values |
    |---|---|---|---|
    | numbers | (columns,) | float32 | finite and standardized; dates and missing-value flags too |
    | categories | (columns,) | int32 | 0 for missing or unseen |
    | image | (height, width, channels) | uint8 | 0 to 255 |
    | text | (length,) | int32 | subword ids, padded at the end with 0 |
    | audio | (frames, mels, 1) | float16 | log-mel energies |
    | array | any | any | whatever its task makes of them |
    """

    name: str
    kind: Literal["numbers", "categories", "image", "text", "audio", "array"]
    shape: tuple[int, ...]
    dtype: str
    columns: tuple[str, ...] = ()  # the user's column behind each position, or behind the whole array
    vocabulary: tuple[int, ...] = ()  # how many ids each category column, or the text, has
    mean: tuple[float, ...] = ()  # of train, per channel, for the network's Standardize layer
    variance: tuple[float, ...] = ()
    subwords: tuple[str, ...] = field(default=(), repr=False)  # of a text: each id, a character per byte


@dataclass(frozen=True)
class Target:
    """One array to predict.

    | kind | shape | dtype | values | missing |
    |---|---|---|---|---|
    | class | () | int32 | position in `classes` | -1 |
    | labels | (classes,) | int8 | 0 or 1 | -1 |
    | number | () | float64 | in the user's units | NaN |
    | array | any | any | boxes, a mask or tokens | as its task says |
    """

    name: str
    kind: Literal["class", "labels", "number", "array"]
    column: str
    classes: tuple[str, ...] = ()  # as the user spells them
    mean: float = 0.0  # of train, for a number
    deviation: float = 1.0
