"""Networks that read one sequence of subwords and write another.

Both languages share one vocabulary, whose table also gives the logits. Id 0 is padding, at the end.
Each translator can run in two ways: over a whole target at once, which is the Keras model that trains,
and from a cached state, which is how it decodes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import keras
from keras import ops

from gradbook.features.sentences import START
from gradbook.nn.initializers import Xavier
from gradbook.nn.layers import Dropout, LayerNorm
from gradbook.nn.layers.attention import AdditiveAttention
from gradbook.nn.layers.recurrent import RecurrentStack
from gradbook.nn.layers.token_embeddings import PositionEmbedding, TiedEmbedding
from gradbook.nn.layers.transformer import TransformerBlock

Tensor = Any


def one_step_late(target: Tensor) -> Tensor:
    """What the decoder reads while it is taught to write `target`."""
    return ops.pad(target[:, :-1], ((0, 0), (1, 0)), constant_values=START)


class Translator(ABC):
    def __init__(self, layers: Iterable[keras.Layer]) -> None:
        self.layers = {layer.name: layer for layer in layers}

    @staticmethod
    def of(model: keras.Model) -> "Translator":
        """The translator whose `model()` this is, with the same weights."""
        return {kind.__name__: kind for kind in (Transformer, Recurrent)}[model.name](model.layers)

    def model(self) -> keras.Model:
        """From `source` and `target` to the logits of each target token, given those before it."""
        inputs = {name: keras.Input((None,), dtype="int32", name=name) for name in ("source", "target")}
        logits = self.logits(inputs["source"], one_step_late(inputs["target"]))
        return keras.Model(inputs, logits, name=type(self).__name__)

    @abstractmethod
    def logits(self, source: Tensor, prefix: Tensor) -> Tensor:
        """(batch, target length, vocabulary)"""

    @abstractmethod
    def begin(self, source: Tensor) -> tuple[Any, Any]:
        """What decoding consults of each source, and the state before its first step."""

    def with_room(self, state: Any, steps: int) -> Any:
        """The state, able to take that many steps in all."""
        return state

    @abstractmethod
    def step(self, tokens: Tensor, position: Tensor, state: Any, memory: Any) -> tuple[Tensor, Any, Tensor]:
        """The logits after `tokens` (rows, steps), the new state, and the attention or None.

        A run of rows may share one source. The attention is (sources, their rows' steps, source length).
        """


class Transformer(Translator):
    """Vaswani et al., NeurIPS 2017, with the norm before each sublayer."""

    @classmethod
    def new(
        cls, vocabulary: int, width: int, units: int, depth: int, heads: int, dropout: float, activation: str
    ) -> Translator:
        blocks = [
            TransformerBlock(heads, units, dropout, activation, causal=side == "decoder", name=f"{side}_{at}")
            for side in ("encoder", "decoder")
            for at in range(depth)
        ]
        ends = [LayerNorm(epsilon=1e-5, name=f"{side}_norm") for side in ("encoder", "decoder")]
        embedding = TiedEmbedding(vocabulary, width, name="embedding")
        return cls(
            [embedding, PositionEmbedding(name="positions"), Dropout(dropout, name="dropout"), *blocks, *ends]
        )

    def logits(self, source: Tensor, prefix: Tensor) -> Tensor:
        memory, real = self._encode(source)
        x = self._embed(prefix)
        for block in self._blocks("decoder"):  # causal, so no real step sees the padding after it
            x = block(x, memory, memory_mask=real)
        return self._read_out(x)

    def begin(self, source: Tensor) -> tuple[Any, Any]:
        memory, real = self._encode(source)
        blocks, batch = self._blocks("decoder"), ops.shape(source)[0]
        remembered = [block.remember(memory) for block in blocks]
        return (remembered, real), [block.empty_cache(batch, 1) for block in blocks]

    def with_room(self, state: Any, steps: int) -> Any:
        if (more := steps - state[0][0].shape[2]) <= 0:
            return state
        return keras.tree.map_structure(lambda x: ops.pad(x, ((0, 0), (0, 0), (0, more), (0, 0))), state)

    def step(self, tokens: Tensor, position: Tensor, state: Any, memory: Any) -> tuple[Tensor, Any, Tensor]:
        (remembered, real), x, caches = memory, self._embed(tokens, position), []
        for block, cache, pair in zip(self._blocks("decoder"), state, remembered, strict=True):
            x, cache, weights = block.step(x, cache, position, pair, real)
            caches.append(cache)
        return self._read_out(x), caches, ops.mean(weights, axis=1)  # the last block's, over its heads

    def _encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        x, real = self._embed(source), ops.not_equal(source, 0)
        for block in self._blocks("encoder"):
            x = block(x, mask=real)
        return self.layers["encoder_norm"](x), real

    def _embed(self, tokens: Tensor, start: Any = 0) -> Tensor:
        return self.layers["dropout"](self.layers["positions"](self.layers["embedding"](tokens), start=start))

    def _read_out(self, x: Tensor) -> Tensor:
        return self.layers["embedding"](self.layers["decoder_norm"](x), reverse=True)

    def _blocks(self, side: str) -> list[TransformerBlock]:
        blocks = [layer for layer in self.layers.values() if isinstance(layer, TransformerBlock)]
        return [block for block in blocks if block.name.startswith(side)]


class Recurrent(Translator):
    """A bidirectional GRU reads the source, and its last states start a GRU that writes the target.

    Without attention, those states are all that the decoder knows (Sutskever et al., NeurIPS 2014).
    With it, each step's state also looks over the whole source, by Bahdanau's additive score, and the
    context joins the state before the logits (Luong et al., EMNLP 2015).
    """

    @classmethod
    def new(
        cls, vocabulary: int, width: int, units: int, depth: int, dropout: float, attends: bool
    ) -> Translator:
        layers = [
            TiedEmbedding(vocabulary, width, name="embedding"),
            Dropout(dropout, name="dropout"),
            RecurrentStack(units // 2, "gru", depth, bidirectional=True, dropout=dropout, name="encoder"),
            RecurrentStack(units, "gru", depth, dropout=dropout, name="decoder"),
            keras.layers.Dense(width, kernel_initializer=Xavier(), name="summary"),
            LayerNorm(epsilon=1e-5, name="summary_norm"),
        ]
        return cls([*layers, AdditiveAttention(max(width // 2, 1), name="attention")] if attends else layers)

    def logits(self, source: Tensor, prefix: Tensor) -> Tensor:
        memory, real, state = self._encode(source)
        x, _ = self.layers["decoder"](self._embed(prefix), state=state)
        if "attention" in self.layers:
            context, _ = self.layers["attention"](x, memory, memory_mask=real)
            x = ops.concatenate([x, context], -1)
        return self._read_out(x)

    def begin(self, source: Tensor) -> tuple[Any, Any]:
        memory, real, state = self._encode(source)
        return (
            self.layers["attention"].keys(memory),
            memory,
            real,
        ) if "attention" in self.layers else (), state

    def step(self, tokens: Tensor, position: Tensor, state: Any, memory: Any) -> tuple[Tensor, Any, Tensor]:
        x, state = self.layers["decoder"](self._embed(tokens), state=state)
        weights = None
        if "attention" in self.layers:
            queries = ops.reshape(x, (ops.shape(memory[0])[0], -1, x.shape[-1]))
            context, weights = self.layers["attention"].attend(queries, *memory)
            x = ops.concatenate([x, ops.reshape(context, ops.shape(x))], -1)
        return self._read_out(x), state, weights

    def _encode(self, source: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        real = ops.not_equal(source, 0)
        memory, ends = self.layers["encoder"](self._embed(source), keep=real)
        return memory, real, [ops.concatenate(ends[at : at + 2], -1) for at in range(0, len(ends), 2)]

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.layers["dropout"](self.layers["embedding"](tokens))

    def _read_out(self, x: Tensor) -> Tensor:
        x = self.layers["summary_norm"](self.layers["summary"](self.layers["dropout"](x)))
        return self.layers["embedding"](x, reverse=True)
