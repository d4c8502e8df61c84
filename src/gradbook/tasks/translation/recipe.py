"""The shape of a translator, and the settings that `init` chooses from the size of the data."""

import numpy as np

from gradbook.data.examples import Examples
from gradbook.data.sentence_pairs import SENTENCE, TRANSLATION
from gradbook.errors import GradbookError
from gradbook.features.sentences import SentencePairs
from gradbook.params import Params
from gradbook.tasks.recipes import batch_size_for, epochs_for, patience_for
from gradbook.tasks.task import Settings
from gradbook.tasks.token_writers import Shape, chosen_network

ARCHITECTURES = ("transformer", "attention", "encoder_decoder")
BATCH_SUBWORDS = 2400  # a side


def network_shape(params: Params) -> Shape:
    """The `model` section with what it leaves open filled in. Encoder and decoder each have that depth."""
    (name, depth, units), width = chosen_network(params, ARCHITECTURES), params.model.embedding or 256
    heads = params.model.heads or next(count for count in (4, 2, 1) if width % count == 0)
    if name != "transformer":
        if (units or width) % 2:
            raise GradbookError("params.yaml: model.units must be even: each direction has half.")
        return Shape(name, width, depth or 1, heads, units or width)
    if width % heads:
        raise GradbookError(f"params.yaml: model.heads must divide model.embedding, which is {width}.")
    return Shape(name, width, depth or 3, heads, units or 2 * width)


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
