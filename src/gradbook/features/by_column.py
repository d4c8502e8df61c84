"""The preprocessing of columns: one codec for each kind of input, and a target for each label or number."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gradbook.data.pretrained import as_pretrained, pretrained_kind, refusal
from gradbook.features.audio import AudioCodec
from gradbook.features.categories import CategoriesCodec
from gradbook.features.codec import Codec
from gradbook.features.image import ImageCodec
from gradbook.features.numbers import NumbersCodec
from gradbook.features.preprocessing import Preprocessing
from gradbook.features.pretrained_text import EncoderCodec, WordCodec
from gradbook.features.schema import Target
from gradbook.features.targets import encode_target, fit_target
from gradbook.features.text import TextCodec

if TYPE_CHECKING:
    from gradbook.data.examples import Examples, Note
    from gradbook.params import Params

CODECS: dict[str, Any] = {
    "numbers": NumbersCodec,
    "categories": CategoriesCodec,
    "image": ImageCodec,
    "text": TextCodec,
    "audio": AudioCodec,
}
PRETRAINED_TEXTS: dict[str, Any] = {"encoder": EncoderCodec, "vectors": WordCodec}


@dataclass
class ByColumn(Preprocessing):
    """Arrays are named after their kind (`numbers`, `image`, `image_2`), and `target`, `target_2`."""

    codecs: dict[str, Codec]
    targets: list[Target]
    inputs: dict[str, str]
    settings: dict[str, Any]
    pretrained_text: str | None = None  # of PRETRAINED_TEXTS

    def __post_init__(self) -> None:
        self.features = [codec.feature(name) for name, codec in self.codecs.items()]

    @classmethod
    def fit(cls, train: Examples, params: Params) -> Self:
        def columns(*kinds: str) -> list[str]:
            return [name for name, kind in train.inputs.items() if kind in kinds]

        codecs: dict[str, Codec] = {}
        if numbers := columns("number", "boolean", "date"):
            codecs["numbers"] = NumbersCodec.fit(train, numbers)
        if categories := columns("category"):
            codecs["categories"] = CategoriesCodec.fit(train, categories)
        source = params.model.pretrained and pretrained_kind(params.model, train.inputs.values())
        pretrained_text = source if source in PRETRAINED_TEXTS else None
        if pretrained_text and not columns("text"):
            raise refusal(params.model, "which reads text, but the data has none. Set it to null.")
        data = as_pretrained(params) if columns("image") and not pretrained_text else params.data
        for kind in ("image", "text", "audio"):
            for position, column in enumerate(columns(kind)):
                if kind == "text" and pretrained_text:
                    codec = PRETRAINED_TEXTS[pretrained_text].fit(train, column, params)
                else:
                    codec = CODECS[kind].fit(train, column, data)
                codecs[_numbered(kind, position)] = codec
        targets = [
            fit_target(train, column, _numbered("target", at)) for at, column in enumerate(train.targets)
        ]
        return cls(codecs, targets, dict(train.inputs), dict(train.settings), pretrained_text)

    def encode(self, examples: Examples) -> dict[str, np.ndarray]:
        arrays = {name: codec.encode(examples) for name, codec in self.codecs.items()}
        present = [target for target in self.targets if target.column in examples.targets]
        return arrays | {target.name: encode_target(target, examples) for target in present}

    def losses(self, examples: Examples) -> list[Note]:
        return [note for codec in self.codecs.values() for note in codec.losses(examples)]

    def saved(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "settings": self.settings,
            "pretrained_text": self.pretrained_text,
            "targets": [asdict(target) | {"classes": list(target.classes)} for target in self.targets],
            "codecs": {name: asdict(codec) for name, codec in self.codecs.items()},
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        kinds = CODECS | {"text": PRETRAINED_TEXTS.get(saved["pretrained_text"], TextCodec)}
        codecs = {name: kinds[name.partition("_")[0]](**fields) for name, fields in saved["codecs"].items()}
        targets = [Target(**fields | {"classes": tuple(fields["classes"])}) for fields in saved["targets"]]
        return cls(codecs, targets, saved["inputs"], saved["settings"], saved["pretrained_text"])


def _numbered(name: str, position: int) -> str:
    return f"{name}_{position + 1}" if position else name
