"""Each token's loss, in windows that move by half their length."""

from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays
from gradbook.nn.losses.tokens import token_crossentropy
from gradbook.training.inference import infer


class _TokenScores(keras.Layer):
    """The first `reserved` ids are never the likeliest."""

    def __init__(self, reserved: int) -> None:
        super().__init__()
        self.reserved = reserved

    def call(self, following: Any, logits: Any) -> dict[str, Any]:
        likeliest = self.reserved + ops.argmax(logits[..., self.reserved :], -1)
        return {"nats": token_crossentropy(following, logits), "likeliest": ops.cast(likeliest, "float32")}

    def compute_output_shape(self, following_shape: Any) -> Any:
        return {"nats": following_shape, "likeliest": following_shape}


class TokenScorer:
    def __init__(self, model: keras.Model, reserved: int) -> None:
        following = keras.Input((None,), dtype="int32", name="following")
        self._model = keras.Model([model.input, following], _TokenScores(reserved)(following, model.output))

    def __call__(self, arrays: Arrays) -> dict[str, np.ndarray]:
        """For each token of `target`: its `nats`, and the `likeliest` token in its place. 0 at padding.

        Each half of a passage ends a window, so every token follows at least half a window of text.
        """
        context, target = np.asarray(arrays["context"]), np.asarray(arrays["target"])
        tokens, length, half = np.hstack([context, target]), target.shape[1], target.shape[1] // 2
        # No window begins with padding, so a text's first passage fits in one.
        starts = np.maximum((context == 0).sum(1, keepdims=True), half - 1)
        needs_second = (starts[:, 0] < length - 1) & (target[:, half] > 0)
        first = np.take_along_axis(tokens, starts + np.arange(length + 1), 1)
        windows = np.concatenate([first, tokens[needs_second, length - 1 :]])
        outputs = infer(self._model, {"tokens": windows[:, :-1], "following": windows[:, 1:]})

        places, found = np.minimum(np.arange(length) + length - 1 - starts, length - 1), {}
        for name, values in outputs.items():
            found[name] = np.take_along_axis(values[: len(first)], places, 1)
            found[name][needs_second, half:] = values[len(first) :, half:]
            found[name][target == 0] = 0
        return found | {"likeliest": found["likeliest"].astype(np.int32)}
