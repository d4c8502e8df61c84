"""A network for sound: convolutions along time, with the mel bands as channels."""

from typing import Any

import keras
import numpy as np

from gradbook.networks.parts import Parts

CHANNELS = (64, 96, 128, 128)


def audionet(x: Any, parts: Parts, example: np.ndarray) -> Any:
    x = keras.layers.Reshape(x.shape[1:3])(x)  # (batch, frames, mels)
    *early, last = parts.model.channels or CHANNELS
    for channels in early:
        x = parts.conv(x, channels, size=5, stride=2)
    x = parts.conv(x, last)
    # The maximum finds a short event anywhere in the clip, and the mean a texture that fills it.
    pooled = [keras.layers.GlobalMaxPooling1D()(x), keras.layers.GlobalAveragePooling1D()(x)]
    x = parts.dropout(keras.layers.Concatenate()(pooled))
    for units in parts.model.units or ():
        x = parts.dropout(parts.dense(x, units))
    return x
