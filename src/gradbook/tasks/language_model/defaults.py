"""What `init` chooses for a language model, by how much text there is."""

import numpy as np

from gradbook.analysis.remedies import USUAL_RATES
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.tasks.task import Settings
from gradbook.tasks.token_writers import Shape, chosen_network

ARCHITECTURES = ("transformer", "rnn", "gru", "lstm")
SUBWORDS_FROM = 10_000_000  # characters; below this, spelling them out costs little and overfits less
HEAD_WIDTH = 32


def network_shape(params: Params) -> Shape:
    """The `model` section with what it leaves open filled in."""
    (name, depth, units), model = chosen_network(params, ARCHITECTURES), params.model
    width, is_transformer = model.embedding or 128, name == "transformer"
    heads = model.heads or (width // HEAD_WIDTH if width % HEAD_WIDTH == 0 else 1)
    if is_transformer and width % (2 * heads):
        raise GradbookError(
            f"params.yaml: model.embedding is {width}, but it must be a multiple of {2 * heads}, so that "
            "each of model.heads gets an even number of features."
        )
    if is_transformer:
        return Shape(name, width, depth or 3, heads, units or 3 * width)
    return Shape(name, width, depth or 1, heads, units or 2 * width)


def reading_settings(characters: int, params: Params, given: Settings) -> Settings:
    kind = "subwords" if characters >= SUBWORDS_FROM else "characters"
    kind = params.data.token_kind if "data.token_kind" in given else kind
    settings: Settings = {"data.token_kind": kind}
    tokens = characters
    if kind == "subwords":  # each needs a few hundred examples, and the softmax over them costs time
        settings["data.vocabulary"] = int(np.clip(round(characters / 1000, -2), 400, 4000))
        tokens //= 3
    return settings | {"data.text_length": 32 if tokens < 20_000 else 64 if tokens < 300_000 else 128}


def split_settings(characters: int) -> Settings:
    share = 0.1 if characters < 500_000 else float(f"{min(0.05, 250_000 / characters):.1g}")
    train_dev = 0.0 if characters < 50_000 else float(f"{0.4 * share:.1g}")
    return {"split.dev": share, "split.test": share, "split.train_dev": train_dev}


def training_settings(passages: int, length: int, params: Params) -> Settings:
    """Text is soon learnt by heart, so a short one gets a small network and a long one few epochs."""
    tokens, model = passages * length, params.model
    is_transformer = model.architecture in ("auto", "transformer")
    width = model.embedding or (64 if tokens < 100_000 else 128 if tokens < 10_000_000 else 192)
    batch_size = max(int(np.clip(tokens // 100, 256, 2048)) // length, 1)
    steps = -(-passages // batch_size)
    epochs = max(int(np.clip(round(4_000_000 / tokens), 1, 6)), min(-(-1000 // steps), 100))
    settings: Settings = {
        "augment.recut": True,
        "model.architecture": "transformer",
        "model.embedding": width,
        "model.depth": (2 if tokens < 100_000 else 3 if tokens < 3_000_000 else 4) if is_transformer else 1,
        "model.token_ngrams": 3 if params.data.token_kind == "characters" and tokens >= 100_000 else 1,
        "model.dropout": 0.1 if tokens < 300_000 else 0.0,
        "train.epochs": epochs,
        "train.batch_size": batch_size,
        "train.optimizer": "muon",
        "train.learning_rate": 0.01 if tokens < 3_000_000 else 0.005,
        "train.weight_decay": 0.3 if epochs > 2 else 0.05,
        "train.schedule": "linear",
        "train.warmup": 0.03,
        "train.patience": epochs,  # the rate falls, so gains come late; this still keeps the best epoch
        "evaluate.metric": "loss",
    }
    if "optimizer" in params.train.model_fields_set and params.train.optimizer != "muon":
        settings["train.learning_rate"] = USUAL_RATES.get(params.train.optimizer, 0.05)
    return settings if is_transformer else settings | {"train.clip_norm": 1.0}
