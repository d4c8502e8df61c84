"""What a task hands to the trainer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras

from gradbook.training.sampling import Sampler

Tensor = Any
Batch = Mapping[str, Tensor]


@dataclass(frozen=True)
class Loss:
    """A sum and a count, so that the mean is right over short batches, padding and replicas."""

    total: Tensor
    count: Tensor
    penalty: Tensor | None = None  # added once to the mean
    tallies: Mapping[str, tuple[Tensor, Tensor]] = field(default_factory=dict)  # more (sum, count) to log
    seen: Batch | None = None  # the batch after augmentation, for the report to show


@dataclass(frozen=True)
class Update:
    """One optimizer step on some variables. A classifier has one update, a GAN two."""

    name: str  # its loss is logged under this name
    variables: Sequence[keras.Variable]
    optimizer: keras.Optimizer
    loss: Callable[[Batch], Loss]  # written in keras.ops; the batch size may be unknown while tracing
    tallies: Sequence[str] = ()  # the names in `Loss.tallies`
    after: Callable[[], None] = lambda: None  # runs after each of its steps, as to average weights


@dataclass(frozen=True)
class Objective:
    sampler: Sampler
    updates: Sequence[Update]  # run in order on each batch; one may be listed several times
    layers: Sequence[keras.Layer] = ()  # with state, but outside the model: augmentation, a discriminator
