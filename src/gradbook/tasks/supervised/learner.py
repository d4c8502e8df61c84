"""The half of classification and regression that needs Keras."""

import functools
import operator
from collections.abc import Callable, Sequence

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, count_rows
from gradbook.explain.adversary import Adversary
from gradbook.explain.taps import taking_floats
from gradbook.features.pretrained_text import EncoderText
from gradbook.features.schema import Feature
from gradbook.networks.assembly import assemble, members_of
from gradbook.networks.audio_augmentation import audio_augmentation
from gradbook.networks.catalog import any_length
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.pretrained import with_slower_backbones
from gradbook.nn.layers.mixup import Mixup, next_rows
from gradbook.params import Params
from gradbook.tasks.learner import Learner
from gradbook.tasks.stored_features import StoredFeatures
from gradbook.tasks.supervised.heads import Head
from gradbook.tasks.supervised.losses import TargetLoss
from gradbook.tasks.supervised.sequences import augmented_within, by_length, without_padding
from gradbook.tasks.supervised.validation import changes_images
from gradbook.training.embedding import with_embedding
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize

_AUGMENTATIONS = {"image": image_augmentation, "audio": audio_augmentation}


class SupervisedLearner(Learner):
    def __init__(self, features: Sequence[Feature], heads: Sequence[Head], params: Params) -> None:
        self.features, self.heads, self.params = features, heads, params
        self._stored = StoredFeatures()

    def network(self, train: Arrays) -> keras.Model:
        return assemble(self.features, {head.name: head.units for head in self.heads}, self.params, train)

    def precompute(self, model: keras.Model, arrays: Arrays, training: bool) -> Arrays:
        """A frozen backbone's features, unless its images are new at every step."""
        settings = self.params.model
        if settings.fine_tune or settings.average_flips or (training and changes_images(self.params)):
            return arrays
        return self._stored.replace_inputs(model, arrays)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        learning, members = members_of(model)
        learning = self._taking(train, learning)
        losses = [TargetLoss(head, np.asarray(train[head.name]), self.params, members) for head in self.heads]
        augmentations = [
            (feature.name, layer)
            for feature in self.features
            if feature.kind in _AUGMENTATIONS
            for layer in _AUGMENTATIONS[feature.kind](self.params.augment)
        ]
        sequences = [each for each in any_length(self.params.model, self.features) if each.name in train]
        mixup = Mixup(self.params.augment.mixup) if self.params.augment.mixup else None
        augment, adversary = self.params.augment, None
        if augment.adversarial:
            adversary = Adversary(augment.adversarial, augment.adversarial_steps, augment.adversarial_share)
        first = self.heads[0]
        tallies_accuracy = (
            len(self.heads) == 1 and first.target.kind == "class" and losses[0].known_share == 1
        )

        def total_loss(batch: Batch, outputs: Batch, shares: Tensor | None) -> Tensor:
            totals = []
            for each in losses:
                truth, logits = batch[each.head.name], outputs[each.head.name]
                totals.append(each(truth, logits, shares))
                if shares is not None:  # the rest of each image came from the next example
                    totals.append(each(next_rows(truth), logits, 1 - shares))
            return functools.reduce(operator.add, totals)

        def loss(batch: Batch) -> Loss:
            batch, count, shares = dict(batch), ops.shape(batch[first.name])[0], None
            for name, layer in augmentations:
                is_padded = any(each.name == name for each in sequences)
                batch[name] = (
                    augmented_within(layer, batch[name]) if is_padded else layer(batch[name], training=True)
                )
            batch = without_padding(sequences, batch)
            if mixup:
                shares = mixup.shares(count)
                batch |= {feature.name: mixup.blend(batch[feature.name], shares) for feature in self.features}
            if adversary:
                batch |= self._attacked(
                    adversary, learning, batch, lambda out: total_loss(batch, out, shares)
                )
            outputs = forward(learning, batch, training=True)
            total = total_loss(batch, outputs, shares)
            if not tallies_accuracy:
                return Loss(total, count, seen=batch)
            logits = outputs[first.name]
            logits = ops.sum(logits, axis=1) if len(logits.shape) == 3 else logits  # an ensemble's vote
            hits = ops.sum(ops.cast(ops.equal(ops.argmax(logits, axis=-1), batch[first.name]), "float32"))
            return Loss(total, count, tallies={"accuracy": (hits, count)}, seen=batch)

        return minimize(
            model,
            loss,
            with_slower_backbones(model, self.params),
            count_rows(train),
            tallies=("accuracy",) if tallies_accuracy else (),
            layers=[layer for _, layer in augmentations] + [layer for layer in (mixup, adversary) if layer],
            sampler=by_length(sequences, train, self.params.train),
        )

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        outputs = infer(self._taking(arrays, model), arrays)
        if not self.params.model.average_flips:
            return outputs
        mirrored = {f.name: arrays[f.name][:, :, ::-1] for f in self.features if f.kind == "image"}
        return {
            name: (outputs[name] + other) / 2 for name, other in infer(model, {**arrays, **mirrored}).items()
        }

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return self.infer(with_embedding(model), arrays)

    def probed(self, model: keras.Model) -> keras.Model | None:
        """A pretrained encoder's layers are many, large, and not the user's to change."""
        return None if any(isinstance(feature, EncoderText) for feature in self.features) else model

    def _attacked(
        self, adversary: Adversary, model: keras.Model, batch: Batch, loss: Callable[[Batch], Tensor]
    ) -> Batch:
        """The batch's images, changed so as to raise the `loss` of the model's outputs."""
        floats = taking_floats(model)

        def loss_at(images: Batch) -> Tensor:
            with floats():  # not around the loss, in which replicas may take turns
                outputs = forward(model, {**batch, **images}, training=False)
            return loss(outputs)

        images = {feature.name: batch[feature.name] for feature in self.features if feature.kind == "image"}
        return adversary.perturb(images, loss_at)

    def _taking(self, arrays: Arrays, model: keras.Model) -> keras.Model:
        return self._stored.view(model, arrays)
