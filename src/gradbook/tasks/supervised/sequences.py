"""Batches of texts and clips with little padding, for the encoders that ignore it."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from gradbook.data.prepared import Arrays
from gradbook.features.schema import Feature
from gradbook.networks.audio_augmentation import RandomSpeed
from gradbook.networks.encoders import AUDIO_PADDING, FRAMES_PER_STEP
from gradbook.nn.layers.padding import real_steps
from gradbook.params.train import TrainParams
from gradbook.training.inference import sequence_lengths
from gradbook.training.objective import Batch, Tensor
from gradbook.training.padding import trimmed
from gradbook.training.sampling import ByLength


def by_length(sequences: Sequence[Feature], train: Arrays, settings: TrainParams) -> ByLength | None:
    """None where batches are to be shuffled as usual."""
    if not sequences or settings.batch_growth > 1:
        return None
    lengths: Any = sum(
        sequence_lengths(train[each.name], AUDIO_PADDING if each.kind == "audio" else 0) for each in sequences
    )
    return ByLength(lengths, settings.batch_size)


def without_padding(sequences: Sequence[Feature], batch: Batch) -> dict[str, Tensor]:
    cut = {}
    for feature in sequences:
        values = batch[feature.name]
        if feature.kind == "audio":
            heard = ops.cast(real_steps(values, AUDIO_PADDING), "int32")
            cut[feature.name] = trimmed(heard, values, multiple=4 * FRAMES_PER_STEP)[1]
        else:
            cut[feature.name] = trimmed(values)[0]
    return {**batch, **cut}


def augmented_within(layer: keras.Layer, clips: Tensor) -> Tensor:
    """Noise or gain would make the padding sound like part of the clip."""
    changed = layer(clips, training=True)
    if isinstance(layer, RandomSpeed):  # it moves the end, and keeps what follows silent
        return changed
    return ops.where(
        real_steps(clips, AUDIO_PADDING)[:, :, None, None], changed, ops.cast(clips, changed.dtype)
    )
