"""The objective of a GAN: a generator and a discriminator that take turns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
from keras import ops

from gradbook.nn.losses.adversarial import DiscriminatorLoss, GeneratorLoss
from gradbook.params.train import TrainParams
from gradbook.training.objective import Batch, Loss, Objective, Tensor, Update
from gradbook.training.optimization import build_optimizer
from gradbook.training.sampling import Passes, Shuffled


@dataclass(frozen=True)
class Verdict:
    """The discriminator's answer on a batch."""

    logits: Tensor  # (batch, ...)
    extra: Tensor = 0.0  # more loss, (batch,): the discriminator's on real images, else the generator's


def adversarial(
    model: keras.Model,
    discriminator: keras.Model,
    on_real: Callable[[Batch], Verdict],
    on_fake: Callable[[keras.Model, Batch], Verdict],
    train: TrainParams,
    examples: int,
    layers: Sequence[keras.Layer] = (),
) -> Objective:
    """Each batch gets `train.discriminator_steps` steps of the discriminator, then one of the generator.

    `on_fake` must run the generator that it is given: a copy of `model` learns, and `model` follows as the
    moving average of its weights. `real_score` and `fake_score` log the mean of D(x) and D(G(z)).
    """
    sampler = Passes(Shuffled(examples, train.batch_size), train.passes)
    steps = sampler.steps(0) * train.epochs
    generator = _copy(model) if train.generator_average else model
    generator_loss = GeneratorLoss(train.adversarial_loss, dtype="float32")
    discriminator_loss = DiscriminatorLoss(train.label_smoothing, dtype="float32")

    def discriminate(batch: Batch) -> Loss:
        real, fake = on_real(batch), on_fake(generator, batch)
        losses = discriminator_loss.call(real.logits, fake.logits) + real.extra
        count = ops.cast(ops.shape(losses)[0], "float32")
        scores = {
            name: (ops.mean(ops.sigmoid(ops.cast(verdict.logits, "float32"))) * count, count)
            for name, verdict in (("real_score", real), ("fake_score", fake))
        }
        return Loss(ops.sum(losses), count, _penalty(discriminator), scores)

    def generate(batch: Batch) -> Loss:
        fake = on_fake(generator, batch)
        losses = generator_loss.call(None, fake.logits) + fake.extra
        return Loss(ops.sum(losses), ops.shape(losses)[0], _penalty(generator))

    def average() -> None:
        # Until the momentum takes over, the average spans the last tenth of the steps so far.
        step = ops.cast(optimizer.iterations, "float32")
        share = ops.maximum(1 - train.generator_average, 10 / (9 + step))
        for mean, weight in zip(model.weights, generator.weights, strict=True):
            if mean is not weight and mean.dtype == "float32":
                mean.assign(mean + share * (weight - mean))

    optimizer = build_optimizer(train, steps, examples)
    its_own = train.model_copy(update={"learning_rate": train.learning_rate * train.discriminator_rate})
    criticism = Update(
        "discriminator_loss",
        discriminator.trainable_weights,
        build_optimizer(_without_rate_factors(its_own), steps * train.discriminator_steps, examples),
        discriminate,
        ("real_score", "fake_score"),
    )
    forgery = Update("loss", generator.trainable_weights, optimizer, generate, after=average)
    copies = [] if generator is model else [generator]
    return Objective(
        sampler, [*[criticism] * train.discriminator_steps, forgery], [*copies, discriminator, *layers]
    )


def _copy(model: keras.Model) -> keras.Model:
    copy = keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    return copy


def _penalty(network: keras.Model) -> Tensor | None:
    penalties = [ops.cast(penalty, "float32") for penalty in network.losses]
    return sum(penalties) if penalties else None


def _without_rate_factors(train: TrainParams) -> TrainParams:
    """They are for the generator's pretrained layers."""
    options = {name: value for name, value in train.optimizer_options.items() if name != "rate_factors"}
    return train.model_copy(update={"optimizer_options": options})
