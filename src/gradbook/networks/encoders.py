"""Networks for sequences: a vector for each step, then each step in its context, then one for the whole.

`keep` is true at real steps. No layer lets the others reach them, so padding changes no output.
"""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from gradbook.data.pretrained import vectors_file
from gradbook.data.word_vectors import read_word_vectors
from gradbook.features.audio import SILENCE
from gradbook.features.lexicon import RESERVED
from gradbook.features.pretrained_text import WordText
from gradbook.features.schema import Feature
from gradbook.networks.bert import bert
from gradbook.networks.catalog import RECURRENT, attention_heads, sequence_width
from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.pretrained import FEATURES
from gradbook.nn.layers import LayerNorm
from gradbook.nn.layers.padding import MaskedPooling, RealSteps, ZeroPadded
from gradbook.nn.layers.recurrent import RecurrentStack
from gradbook.nn.layers.transformer import TransformerBlock
from gradbook.params.model import ModelParams

AUDIO_PADDING = math.log(SILENCE) + 0.01  # just above silence, as float16 rounds it
FRAMES_PER_STEP = 4
WINDOW = 5  # steps that a convolution sees


def text_encoder(tokens: Tensor, parts: Parts, name: str, text: Feature) -> Tensor:
    if isinstance(text, WordText):
        x = word_vectors(tokens, parts, text.words)
    else:
        x = embedding(tokens, text.vocabulary[0], sequence_width(parts.model))
    return _summary(parts.dropout(x), RealSteps()(tokens), parts, name)


def audio_encoder(clips: Tensor, parts: Parts, name: str, audio: Feature) -> Tensor:
    """A step is 40 ms. It hears no later frames, and so no padding."""
    x = parts.standardize(clips, audio)
    x = keras.layers.Reshape((-1, audio.shape[1]))(x)  # (batch, frames, mels)
    steps = keras.layers.Conv1D(
        sequence_width(parts.model), 2 * FRAMES_PER_STEP, FRAMES_PER_STEP, "causal", **parts.kernel_options()
    )
    keep = RealSteps(AUDIO_PADDING, FRAMES_PER_STEP)(clips)
    return _summary(parts.dropout(parts.activate(steps(x))), keep, parts, name)


def pretrained_encoder(tokens: Tensor, parts: Parts) -> Tensor:
    """The mean of BERT's outputs, as sentence-transformers takes it."""
    keep = RealSteps()(tokens)
    mean = MaskedPooling("mean", name=tokens.name + FEATURES)([bert(tokens, keep, parts.model), keep])
    return parts.classifier(parts.dropout(mean), ())


def embedding(ids: Tensor, count: int, width: int) -> Tensor:
    """Small, so that a row which training seldom meets adds little noise. Only the rows in use are cast."""
    return keras.layers.Embedding(count, width, keras.initializers.RandomNormal(0, 0.1), dtype="float32")(ids)


def word_vectors(ids: Tensor, parts: Parts, words: Sequence[str]) -> Tensor:
    """The vectors of `model.pretrained` for a Lexicon's ids, mapped to the network's width.

    A word that the file lacks gets a random one. They learn only under `model.fine_tune`.
    """
    rows = {word: row for row, word in enumerate(words, RESERVED)}
    listed, vectors = read_word_vectors(vectors_file(parts.model), rows.__contains__)
    scale = float(np.sqrt(np.square(vectors).mean())) or 1.0
    options: dict[str, Any] = {"dtype": "float32", "trainable": bool(parts.model.fine_tune)}
    lookup = keras.layers.Embedding(
        RESERVED + len(words), vectors.shape[1], keras.initializers.RandomNormal(0, scale / 2), **options
    )
    x = keras.layers.Rescaling(1 / scale)(lookup(ids))
    table = np.array(lookup.get_weights()[0])
    table[[rows[word] for word in listed]] = vectors
    lookup.set_weights([table])
    return keras.layers.Dense(sequence_width(parts.model), **parts.kernel_options(head=True))(x)


def in_context(x: Tensor, keep: Tensor, parts: Parts, name: str) -> Tensor:
    """(batch, length, features) to the same, after each step has met the others."""
    model, width = parts.model, sequence_width(parts.model)
    if name in RECURRENT:
        return _recurrent(model, name)(x, keep)[0]
    if name == "convolution":
        for position, channels in enumerate(model.channels or [width]):
            x = ZeroPadded()([parts.dropout(x) if position else x, keep])
            x = parts.activate(keras.layers.Conv1D(channels, WINDOW, 1, "same", **parts.kernel_options())(x))
    elif name == "transformer":
        x = keras.layers.Dense(width)(x) if x.shape[-1] != width else x
        for _ in range(_depth(model, 2)):
            block = TransformerBlock(attention_heads(model), 2 * width, model.dropout, rotary=True)
            x = block(x, mask=keep)
        x = LayerNorm()(x)
    return x


def _summary(x: Tensor, keep: Tensor, parts: Parts, name: str) -> Tensor:
    """A last state must carry the start of a long text all the way, so by default every step has a say."""
    if name in RECURRENT and parts.model.pooling == "last":
        stack = _recurrent(parts.model, name)
        pooled = stack.last_outputs(stack(x, keep)[1])
    else:
        x = in_context(x, keep, parts, name)
        modes = ("mean",) if name in ("average", "transformer") else ("max", "mean")
        pooled = [MaskedPooling(mode)([x, keep]) for mode in modes]
    x = keras.layers.Concatenate()(pooled) if len(pooled) > 1 else pooled[0]
    return parts.classifier(parts.dropout(x), ())


def _recurrent(model: ModelParams, name: str) -> RecurrentStack:
    cell = name.removeprefix("bi")
    return RecurrentStack(sequence_width(model), cell, _depth(model, 1), cell != name, model.dropout)


def _depth(model: ModelParams, usual: int) -> int:
    return model.depth if isinstance(model.depth, int) else usual
