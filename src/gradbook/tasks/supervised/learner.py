"""The half of classification and regression that needs Keras."""

import functools
import operator
from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, count_rows
from gradbook.features.schema import Feature
from gradbook.networks.assembly import assemble, members_of
from gradbook.networks.audio_augmentation import audio_augmentation
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.params import Params
from gradbook.tasks.learner import Learner
from gradbook.tasks.supervised.heads import Head
from gradbook.tasks.supervised.losses import TargetLoss
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize

_AUGMENTATIONS = {"image": image_augmentation, "audio": audio_augmentation}


class SupervisedLearner(Learner):
    def __init__(self, features: Sequence[Feature], heads: Sequence[Head], params: Params) -> None:
        self.features, self.heads, self.params = features, heads, params

    def network(self, train: Arrays) -> keras.Model:
        return assemble(self.features, {head.name: head.units for head in self.heads}, self.params, train)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        learning, members = members_of(model)
        losses = [TargetLoss(head, np.asarray(train[head.name]), self.params, members) for head in self.heads]
        augmentations = [
            (feature.name, layer)
            for feature in self.features
            if feature.kind in _AUGMENTATIONS
            for layer in _AUGMENTATIONS[feature.kind](self.params.augment)
        ]
        first = self.heads[0]
        tallies_accuracy = (
            len(self.heads) == 1 and first.target.kind == "class" and losses[0].known_share == 1
        )

        def loss(batch: Batch) -> Loss:
            batch = dict(batch)
            for name, layer in augmentations:
                batch[name] = layer(batch[name], training=True)
            outputs = forward(learning, batch, training=True)
            totals = (each(batch[each.head.name], outputs[each.head.name]) for each in losses)
            total, count = functools.reduce(operator.add, totals), ops.shape(batch[first.name])[0]
            if not tallies_accuracy:
                return Loss(total, count)
            logits = outputs[first.name] if learning is model else ops.sum(outputs[first.name], axis=1)
            hits = ops.sum(ops.cast(ops.equal(ops.argmax(logits, axis=-1), batch[first.name]), "float32"))
            return Loss(total, count, tallies={"accuracy": (hits, count)})

        return minimize(
            model,
            loss,
            self.params.train,
            count_rows(train),
            tallies=("accuracy",) if tallies_accuracy else (),
            layers=[layer for _, layer in augmentations],
        )

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return infer(model, arrays)
