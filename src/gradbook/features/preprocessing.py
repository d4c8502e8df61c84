"""All the codecs of a project: from examples, or from raw inputs, to named arrays."""

from __future__ import annotations

import logging
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradbook.data.pretrained import as_pretrained
from gradbook.errors import GradbookError
from gradbook.features.audio import AudioCodec
from gradbook.features.categories import CategoriesCodec
from gradbook.features.codec import Codec
from gradbook.features.image import ImageCodec
from gradbook.features.numbers import NumbersCodec
from gradbook.features.schema import Feature, Target
from gradbook.features.targets import encode_target, fit_target
from gradbook.features.text import TextCodec

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note
    from gradbook.params import Params

FORMAT_VERSION = 1
CODECS: dict[str, Any] = {
    "numbers": NumbersCodec,
    "categories": CategoriesCodec,
    "image": ImageCodec,
    "text": TextCodec,
    "audio": AudioCodec,
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preprocessing:
    """Arrays are named after their kind (`numbers`, `image`, `image_2`), and `target`, `target_2`."""

    codecs: dict[str, Codec]
    targets: list[Target]
    inputs: dict[str, str]  # the user's columns, and their kinds
    settings: dict[str, Any]  # how the training files were read, so that new ones are read alike

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Preprocessing:
        def columns(*kinds: str) -> list[str]:
            return [name for name, kind in train.inputs.items() if kind in kinds]

        codecs: dict[str, Codec] = {}
        if numbers := columns("number", "boolean", "date"):
            codecs["numbers"] = NumbersCodec.fit(train, numbers)
        if categories := columns("category"):
            codecs["categories"] = CategoriesCodec.fit(train, categories)
        data = as_pretrained(params) if columns("image") else params.data
        for kind in ("image", "text", "audio"):
            for position, column in enumerate(columns(kind)):
                codecs[_numbered(kind, position)] = CODECS[kind].fit(train, column, data)
        targets = [
            fit_target(train, column, _numbered("target", at)) for at, column in enumerate(train.targets)
        ]
        return cls(codecs, targets, dict(train.inputs), dict(train.settings))

    @cached_property
    def features(self) -> list[Feature]:
        return [codec.feature(name) for name, codec in self.codecs.items()]

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        """Every feature, and the targets that `examples` has."""
        arrays = {name: codec.encode(examples) for name, codec in self.codecs.items()}
        present = [target for target in self.targets if target.column in examples.targets]
        return arrays | {target.name: encode_target(target, examples) for target in present}

    def losses(self, examples: Examples) -> list[Note]:
        """What `encode` cuts off."""
        return [note for codec in self.codecs.values() for note in codec.losses(examples)]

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
        return {
            "format_version": FORMAT_VERSION,
            "inputs": self.inputs,
            "settings": self.settings,
            "targets": [asdict(target) | {"classes": list(target.classes)} for target in self.targets],
            "codecs": {name: asdict(codec) for name, codec in self.codecs.items()},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Preprocessing:
        if saved.get("format_version") != FORMAT_VERSION:
            raise GradbookError(
                f"This preprocessing has format {saved.get('format_version')}, but this gradbook reads "
                f"format {FORMAT_VERSION}. Run `dvc repro`, or use the gradbook that wrote it."
            )
        codecs = {name: CODECS[name.partition("_")[0]](**fields) for name, fields in saved["codecs"].items()}
        targets = [Target(**fields | {"classes": tuple(fields["classes"])}) for fields in saved["targets"]]
        return cls(codecs, targets, saved["inputs"], saved["settings"])


def _numbered(name: str, position: int) -> str:
    return f"{name}_{position + 1}" if position else name
