"""The shape of a translator, and the settings that `init` chooses from the size of the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gradbook.data.examples import Examples
from gradbook.data.sentence_pairs import SENTENCE, TRANSLATION
from gradbook.errors import GradbookError, suggestion
from gradbook.features.sentences import SentencePairs
from gradbook.params.model import ModelParams
from gradbook.tasks.keys import refusal
from gradbook.tasks.recipes import batch_size_for, epochs_for, patience_for
from gradbook.tasks.task import Settings

ARCHITECTURES = ("transformer", "attention", "encoder_decoder")
BATCH_SUBWORDS = 2400  # a side


@dataclass(frozen=True)
class Shape:
    architecture: str
    width: int  # of a subword's vector
    units: int  # of a Transformer's feed-forward layers, or of a recurrent decoder's state
    depth: int  # of the encoder, and of the decoder
    heads: int

    @classmethod
    def of(cls, model: ModelParams) -> Self:
        """With every null filled in. What the architecture cannot use is refused."""
        name = "transformer" if model.architecture == "auto" else model.architecture
        if not isinstance(name, str) or name not in ARCHITECTURES:
            name = name if isinstance(name, str) else name.name
            raise GradbookError(
                f'params.yaml: model.architecture "{name}" does not translate. '
                f"{suggestion(name, ARCHITECTURES)}"
            )
        if isinstance(model.depth, list) or (model.units is not None and len(model.units) != 1):
            raise GradbookError(
                "params.yaml: for translation, model.depth is one number, and model.units a list of one."
            )
        width, is_transformer = model.embedding or 256, name == "transformer"
        units = model.units[0] if model.units else 2 * width if is_transformer else width
        heads = model.heads or next(count for count in (4, 2, 1) if width % count == 0)
        if not is_transformer:
            for key in model.changed("heads", "activation"):
                raise refusal(f"model.{key}", f"{name} is made of GRUs")
            if units % 2:
                raise GradbookError("params.yaml: model.units must be even: each direction has half.")
        elif width % heads:
            raise GradbookError(f"params.yaml: model.heads must divide model.embedding, which is {width}.")
        elif model.activation == "prelu":
            raise GradbookError(
                "params.yaml: model.activation: the Transformer has no prelu. Use leaky_relu."
            )
        return cls(name, width, units, model.depth or (3 if is_transformer else 1), heads)


def vocabulary_for(examples: Examples) -> int:
    """Few enough subwords that each is seen often, with room to spell every character in one."""
    sides = [examples.column(side) for side in (SENTENCE, TRANSLATION)]
    characters = sum(int(side.str.len().sum()) for side in sides)
    alphabet = {character for side in sides for character in set("".join(side[:20_000]))}
    spelling = sum(len(character.encode()) > 1 for character in alphabet)
    return int(np.clip(round(2.5 * characters**0.5 + 1.5 * spelling, -2), 500, 16_000))


def recipe(pairs: SentencePairs, train: Examples) -> Settings:
    """One recipe for all three architectures, so that changing only the name gives a fair comparison."""
    count, sample = len(train), pairs.encode(train.take(slice(2000)))
    length = max(np.count_nonzero(rows, axis=1).mean() for rows in sample.values())
    epochs = epochs_for(55, count, power=0.5, most=80)
    return {
        "model.architecture": "transformer",
        "model.embedding": 128 if count * length < 200_000 else 256,
        "model.dropout": 0.1,
        "train.epochs": epochs,
        "train.batch_size": batch_size_for(min(0.75 * count**0.5, BATCH_SUBWORDS / length), most=128),
        "train.optimizer_options": {"beta_2": 0.98},
        "train.learning_rate": 0.002,
        "train.weight_decay": 0.1,
        "train.schedule": "linear",
        "train.label_smoothing": 0.1,
        "train.patience": patience_for(epochs, count),
    }
