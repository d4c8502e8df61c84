"""What a task fits on train: how examples, or raw inputs, become named arrays."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from gradbook.errors import GradbookError

if TYPE_CHECKING:
    import numpy as np

    from gradbook.data.examples import Examples, Note
    from gradbook.features.schema import Feature, Target
    from gradbook.params import Params

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


class Preprocessing(ABC):
    features: Sequence[Feature]  # with `targets`, the arrays that the trainer is fed
    targets: Sequence[Target]
    inputs: Mapping[str, str]  # the user's columns, and their kinds
    settings: Mapping[str, Any]  # how the training files were read, so that new ones are read alike

    @classmethod
    @abstractmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        """Fit the codecs on the training split alone."""

    @abstractmethod
    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        """Every feature, and the targets that `examples` has: a row each, of one shape in every call."""

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """Plain JSON values, with lists for tuples."""

    @classmethod
    @abstractmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `saved`."""

    def with_room_for(self, today: Self) -> Self:
        """The same codecs, with arrays large enough for any example that `today`, a later fit, can encode."""
        return self

    def losses(self, examples: Examples) -> list[Note]:
        """What `encode` cuts off."""
        return []

    def read_raw(self, raw: Any) -> Examples:
        """Inputs for prediction, in the order given. `.origins()` names each row.

        `raw` is a DataFrame, paths (of tables, images, clips, texts or folders), arrays or strings.
        """
        from gradbook.data.raw import read_raw

        examples = read_raw(raw, self.inputs, self.settings)
        for note in (*examples.notes, *self.losses(examples)):
            logger.warning(note["text"])
        return examples

    def encode_raw(self, raw: Any) -> dict[str, np.ndarray]:
        return self.encode(self.read_raw(raw))

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **self.saved()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        saved = dict(saved)
        if (version := saved.pop("format_version", None)) != FORMAT_VERSION:
            raise GradbookError(
                f"This preprocessing has format {version}, but this gradbook reads "
                f"format {FORMAT_VERSION}. Run `dvc repro`, or use the gradbook that wrote it."
            )
        return cls.restore(saved)
