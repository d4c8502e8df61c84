"""The function that is exported: standardization, the network, and then probabilities or the user's units."""

import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from gradbook.features.numbers import NumbersCodec, as_floats, standardized
from gradbook.shipping.bundle import Bundle
from gradbook.training.inference import forward

NUMBERS = "numbers"
# What `standardized` needs of NumPy, in the few operations that every runtime has.
_GRAPH_MATH = types.SimpleNamespace(
    isnan=lambda x: tf.not_equal(x, x),
    where=tf.where,
    arcsinh=lambda x: tf.sign(x) * tf.math.log(tf.abs(x) + tf.sqrt(x * x + 1)),
    clip=tf.clip_by_value,
    sin=tf.sin,
    cos=tf.cos,
)


@dataclass(frozen=True)
class Graph:
    """Its inputs are the prepared arrays, but for `numbers`, which are as the user's table has them."""

    bundle: Bundle

    @property
    def numbers(self) -> NumbersCodec | None:
        return getattr(self.bundle.task.preprocessing, "codecs", {}).get(NUMBERS)

    def signature(self, static: bool) -> dict[str, tf.TensorSpec]:
        """A `static` one takes one example, and sequences at their full length."""
        lengths = {feature.name: feature.shape[0] for feature in self.bundle.task.preprocessing.features}
        specs = {}
        for tensor in self.bundle.model.inputs:
            shape = [1 if static else None, *tensor.shape[1:]]
            if tensor.name == NUMBERS and self.numbers:
                shape[1] = (
                    tensor.shape[1] + len(self.numbers.columns) - self.numbers.feature(NUMBERS).shape[0]
                )
            elif static and shape[1:2] == [None] and None not in shape[2:]:
                shape[1] = lengths[tensor.name]
            dtype = "float32" if tensor.dtype == "float16" else tensor.dtype
            specs[tensor.name] = tf.TensorSpec(shape, dtype, tensor.name)
        return specs

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        inputs, model = dict(inputs), self.bundle.model
        if self.numbers:
            columns = enumerate(self.numbers.columns)
            parts = [
                part
                for at, column in columns
                for part in standardized(column, inputs[NUMBERS][:, at], _GRAPH_MATH)
            ]
            blocks = [tf.stack(parts, axis=1), inputs[NUMBERS][:, len(self.numbers.columns) :]]
            inputs[NUMBERS] = tf.concat(blocks, axis=1) if blocks[1].shape[1] else blocks[0]
        outputs = forward(model, inputs, training=False)
        if self.bundle.params.model.average_flips:
            images = [each.name for each in self.bundle.task.preprocessing.features if each.kind == "image"]
            mirrored = forward(
                model, inputs | {name: tf.reverse(inputs[name], [2]) for name in images}, False
            )
            outputs = {name: (outputs[name] + mirrored[name]) / 2 for name in outputs}
        return {**outputs, **dict(self._answers(outputs))}

    def raw_numbers(self, rows: pd.DataFrame, encoded: np.ndarray) -> np.ndarray:
        """An autoencoder's one-hot categories follow the numbers, and stay as they were encoded."""
        assert self.numbers
        names = [column["name"] for column in self.numbers.columns]
        columns = [as_floats(rows.get(f"{name} (column)", rows[name])) for name in names]
        return np.column_stack([*columns, encoded[:, self.numbers.feature(NUMBERS).shape[0] :]]).astype(
            "float32"
        )

    def _answers(self, outputs: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for target in self.bundle.task.preprocessing.targets:
            if (logits := outputs.get(target.name)) is None or target.name not in self.bundle.decisions:
                continue
            if target.kind == "number":
                yield f"{target.name}_value", logits[:, 0] * target.deviation + target.mean
            else:
                squash = tf.nn.softmax if target.kind == "class" else tf.sigmoid
                temperature = self.bundle.decisions[target.name].get("temperature", 1.0)
                yield f"{target.name}_probabilities", squash(logits / temperature)
