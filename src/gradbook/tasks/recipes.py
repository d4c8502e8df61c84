"""Rules of the data's size that the recipes of several tasks share."""

import math

from gradbook.features.pretrained_text import EncoderText
from gradbook.params import Params
from gradbook.tasks.task import Settings

TRUSTED_DEV = 1000  # with fewer training examples, dev is too small to pick an epoch by


def epochs_for(at_a_thousand: float, examples: int, power: float, most: int) -> int:
    return min(max(round(at_a_thousand * (1000 / examples) ** power), 2), most)


def batch_size_for(wanted: float, most: int) -> int:
    return min(max(2 ** round(math.log2(wanted)), 16), most)


def patience_for(epochs: int, examples: int) -> int | None:
    """The last epochs, at a low rate, are usually the best, so only a long decline stops training."""
    return max(5, round(0.75 * epochs)) if examples >= TRUSTED_DEV else None


def pretrained_encoder_recipe(given: Params, text: EncoderText, examples: int) -> Settings:
    """Every block learns, slowly. The embeddings are most of the weights, and gain least, so they do not."""
    settings = {"model.architecture": "auto", "model.normalization": "none", "train.schedule": "linear"}
    if "fine_tune" in given.model.model_fields_set and not given.model.fine_tune:
        return settings | {
            "model.dropout": 0.0,
            "train.epochs": epochs_for(40, examples, power=1 / 3, most=60),
            "train.batch_size": batch_size_for(examples**0.5, most=64),
            "train.learning_rate": 0.01,
        }
    is_small = text.blocks * text.width**2 < 2_000_000  # MiniLM, which bears larger steps than BERT-base
    return settings | {
        "model.fine_tune": text.blocks,
        "model.dropout": 0.1,
        "train.epochs": epochs_for(6, examples, power=1 / 3, most=12),
        "train.batch_size": batch_size_for(0.4 * examples**0.5, most=32),
        "train.learning_rate": 0.0012 if is_small else 0.0003,
        "train.clip_norm": 1.0,
    }
