"""Random changes to log-mel energies, (batch, frames, mels, 1), drawn for each clip on the device."""

from typing import Any

import keras
from keras import ops

from gradbook.features.audio import SILENCE
from gradbook.nn.replicas import draw_rows
from gradbook.params.model import AugmentParams


def audio_augmentation(augment: AugmentParams) -> list[keras.Layer]:
    chosen = ((RandomSpeed, augment.speed), (RandomVolume, augment.volume), (RandomNoise, augment.noise))
    return [layer(amount) for layer, amount in chosen if amount]


class _AudioAugmentation(keras.Layer):
    def __init__(self, amount: float) -> None:
        super().__init__(dtype="float32")
        self.amount = amount
        self.seed_generator = keras.random.SeedGenerator()

    def _uniform(self, clips: Any, *shape: int) -> Any:
        def draw(rows: Any) -> Any:
            return keras.random.uniform((rows, *shape), dtype="float32", seed=self.seed_generator)

        return draw_rows(draw, ops.shape(clips)[0])


class RandomSpeed(_AudioAugmentation):
    """Play each clip at a rate of 1 ± `amount`, keeping its pitch. A shortened clip holds its last frame."""

    def call(self, clips: Any, training: bool = False) -> Any:
        if not training:
            return clips
        frames = clips.shape[1]
        rate = 1 + self.amount * (2 * self._uniform(clips, 1) - 1)
        times = ops.minimum(rate * ops.arange(frames, dtype="float32"), frames - 1)  # (batch, frames)
        # Whole frames are gathered from one long list, which is far cheaper than a gather per value.
        rows = ops.reshape(clips, (-1, *clips.shape[2:]))
        starts = ops.arange(ops.shape(clips)[0], dtype="int32")[:, None] * frames
        before, after = (
            ops.take(rows, starts + ops.cast(rounded(times), "int32"), axis=0)
            for rounded in (ops.floor, ops.ceil)
        )
        return before + (after - before) * (times - ops.floor(times))[:, :, None, None]


class RandomVolume(_AudioAugmentation):
    """Make each clip up to `amount` decibels louder or quieter. Silence stays silent."""

    def call(self, clips: Any, training: bool = False) -> Any:
        if not training:
            return clips
        gain = ops.power(10.0, self.amount * (2 * self._uniform(clips, 1, 1, 1) - 1) / 10)
        return ops.log(ops.relu(ops.exp(clips) - SILENCE) * gain + SILENCE)


class RandomNoise(_AudioAugmentation):
    """Add noise whose amplitude is up to `amount` of the clip's own. Energies of unrelated sounds add."""

    def call(self, clips: Any, training: bool = False) -> Any:
        if not training:
            return clips
        energy = ops.exp(clips)
        # Squaring the draw leaves many clips nearly clean, as they are when the model is used.
        amplitude = self.amount * ops.square(self._uniform(clips, 1, 1, 1))
        level = ops.square(amplitude) * ops.mean(energy, axis=(1, 2), keepdims=True)
        return ops.log(energy + 2 * level * self._uniform(clips, *clips.shape[1:]))
