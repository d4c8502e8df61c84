"""What every codec offers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from gradbook.features.schema import Feature

if TYPE_CHECKING:
    import numpy as np

    from gradbook.data.examples import Examples, Note


class Codec(Protocol):
    """A dataclass of plain JSON values, made by its own `fit`.

    A row's encoding depends on that row alone, so batches of any size give the same bytes.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def feature(self, name: str) -> Feature: ...

    def encode(self, examples: Examples) -> np.ndarray: ...

    def losses(self, examples: Examples) -> list[Note]:
        """What encoding these examples cuts off or fails to recognize."""
