"""Networks that give the logits of each next token: (batch, length) to (batch, length, vocabulary)."""

from typing import Any

import keras

from gradbook.nn.layers.dropout import Dropout
from gradbook.nn.layers.example_norms import LayerNorm
from gradbook.nn.layers.recent_tokens import NgramEmbedding, TokenShift
from gradbook.nn.layers.recurrent import RecurrentStack
from gradbook.nn.layers.token_embeddings import TiedEmbedding
from gradbook.nn.layers.transformer import TransformerBlock

Tensor = Any


def language_network(
    architecture: str,
    vocabulary: int,
    width: int,
    depth: int,
    heads: int,
    units: int,
    ngrams: int,
    dropout: float,
    activation: str,
) -> keras.Model:
    """`units` is the width of a Transformer's feed-forward layers, or of the recurrent state.

    Nothing looks ahead, so padding at the end needs no mask.
    """
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    table = TiedEmbedding(vocabulary, width, name="embedding")
    x = table(tokens)
    if ngrams > 1:
        x = keras.layers.Add(name="sum")([x, NgramEmbedding(ngrams, width, name="ngrams")(tokens)])
    if dropout:
        x = Dropout(dropout, name="dropout")(x)
    if architecture == "transformer":
        for at in range(1, depth + 1):
            x = TokenShift(name=f"shift_{at}")(x)
            x = TransformerBlock(
                heads, units, dropout, activation, causal=True, rotary=True, name=f"block_{at}"
            )(x)
    else:
        x, _ = RecurrentStack(units, architecture, depth, dropout=dropout, name=architecture)(x)
        x = keras.layers.Dense(width, name="projection")(x)
    logits = table(LayerNorm(epsilon=1e-5, name="norm")(x), reverse=True)
    return keras.Model(tokens, logits, name=architecture)


def empty_cache(network: keras.Model, batch_size: int, length: int) -> dict[str, Any]:
    """What each layer remembers, with room for `length` tokens."""
    cache = {}
    for layer in network.layers:
        if isinstance(layer, TransformerBlock):
            cache[layer.name] = list(layer.empty_cache(batch_size, length))
        elif isinstance(layer, NgramEmbedding | TokenShift | RecurrentStack):
            cache[layer.name] = layer.zero_state(batch_size)
    return cache


def cached_step(
    network: keras.Model, tokens: Tensor, cache: dict[str, Any], position: Tensor
) -> tuple[Tensor, dict[str, Any]]:
    """The logits that follow `tokens` (batch, steps), which start at `position`, and the cache with them."""
    table, cache = network.get_layer("embedding"), dict(cache)
    x = table(tokens)
    for layer in network.layers:
        if isinstance(layer, NgramEmbedding):
            runs, cache[layer.name] = layer.step(tokens, cache[layer.name])
            x = x + runs
        elif isinstance(layer, TokenShift):
            x, cache[layer.name] = layer.step(x, cache[layer.name])
        elif isinstance(layer, TransformerBlock):
            x, pair, _ = layer.step(x, cache[layer.name], position)
            cache[layer.name] = list(pair)
        elif isinstance(layer, RecurrentStack):
            x, cache[layer.name] = layer(x, state=cache[layer.name])
        elif isinstance(layer, keras.layers.Dense | LayerNorm):
            x = layer(x)
    return table(x[:, -1], reverse=True), cache
