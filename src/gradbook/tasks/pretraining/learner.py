"""The half of pretraining that needs Keras."""

from collections.abc import Mapping
from functools import partial

import keras
import numpy as np
from keras import ops

from gradbook.data.hashing import mix
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.features.schema import Feature
from gradbook.networks.assembly import assemble
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.parts import Parts
from gradbook.networks.pretrained import ENCODING
from gradbook.nn.layers.tint import RandomTint
from gradbook.nn.losses.views import NTXent
from gradbook.params import Params
from gradbook.tasks.learner import Learner
from gradbook.tasks.pretraining import probes
from gradbook.tasks.pretraining.task import CONTRASTED
from gradbook.training.embedding import EMBEDDING
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize

HIDDEN, PROJECTED = 256, 64
SHOWN = 6  # images in the report, and neighbours of each


class PretrainingLearner(Learner):
    def __init__(self, feature: Feature, params: Params) -> None:
        self.feature, self.params = feature, params
        self._loss = NTXent(params.train.contrast_temperature, dtype="float32")

    def network(self, train: Arrays) -> keras.Model:
        """An encoder, and two layers that only the loss uses.

        The loss teaches the last layers to forget whatever augmentation changes, some of which a
        classifier needs. So the features are taken from before them.
        """
        parts = Parts(self.params, count_rows(train))
        stem = assemble([self.feature], {"hidden": HIDDEN}, self.params, train)
        features = keras.layers.Activation("linear", dtype="float32", name=ENCODING)(stem.layers[-1].input)
        projection = parts.head(parts.activate(parts.normalize(stem.output)), PROJECTED, "projection")
        return keras.Model(stem.input, {ENCODING: features, "projection": projection}, name="network")

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        changes = self._changes()

        def loss(batch: Batch) -> Loss:
            count = ops.shape(batch["image"])[0]
            views = ops.concatenate([batch["image"]] * 2)
            for change in changes:
                views = change(views, training=True)
            z = forward(model, {"image": views}, training=True)["projection"]  # (2·batch, PROJECTED)
            return Loss(ops.sum(self._loss.call(z[:count], z[count:])), count)

        return minimize(model, loss, self.params.train, count_rows(train), layers=changes)

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """For new images, `features`. For the rows of a split, how each fares among the others."""
        if "example_hash" not in arrays:
            return {"features": _features(model, arrays)}
        count = count_rows(arrays)
        outputs = {name: np.zeros(count, np.float32) for name in ("loss", "match_accuracy")}
        changes = self._changes()
        for start in range(0, count, CONTRASTED):
            # The last group reaches back, since a smaller one would be easier.
            rows = slice(max(min(start, count - CONTRASTED), 0), start + CONTRASTED)
            views = _fixed_views(changes, take_rows(arrays, rows))
            first, second = np.split(infer(model, {"image": views})["projection"], 2)
            outputs["loss"][rows] = ops.convert_to_numpy(self._loss.call(first, second))
            nearest = ops.convert_to_numpy(self._loss.similarities(first, second)[1]).argmax(axis=2)
            twins = np.arange(len(views)).reshape(2, -1)[::-1]
            outputs["match_accuracy"][rows] = (nearest == twins).mean(axis=0)
        if "target" in arrays:
            outputs["neighbour"] = probes.neighbour_classes(partial(_features, model), arrays)
        return outputs

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return {EMBEDDING: _features(model, arrays)}

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        """Some views and neighbours, and the probes of this network and of the same one untrained."""
        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        keras.utils.set_random_seed(self.params.seed)
        untrained = self.network(train)
        views = _fixed_views(self._changes(), take_rows(dev, slice(SHOWN)))
        cosines = probes.similarities(_features(model, take_rows(dev, slice(probes.COMPARED))))[:SHOWN]
        nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :-1][:, :SHOWN]  # the last is itself
        return {
            "views": dict(zip(("first", "second"), np.split(views, 2), strict=True)),
            "nearest": {"rows": nearest, "cosines": np.take_along_axis(cosines, nearest, axis=1)},
            "pretrained": probes.worth(partial(_features, model), train, dev),
            "untrained": probes.worth(partial(_features, untrained), train, dev) | self.infer(untrained, dev),
        }

    def _changes(self) -> list[keras.Layer]:
        augment = self.params.augment
        return [*image_augmentation(augment), *([RandomTint(augment.tint)] if augment.tint else [])]


def _features(model: keras.Model, arrays: Arrays) -> np.ndarray:
    return infer(model, arrays)[ENCODING]


def _fixed_views(changes: list[keras.Layer], arrays: Arrays) -> np.ndarray:
    """All the first views, then all the second. Drawn from each image's hash, so the same every time."""
    views = ops.convert_to_tensor(np.concatenate([arrays["image"]] * 2))
    keys = np.concatenate([mix(np.asarray(arrays["example_hash"]), view) for view in (0, 1)])
    for position, change in enumerate(changes):
        bits = mix(mix(keys, position)[:, None], np.arange(change.draws))
        uniform = (bits >> np.uint64(48)).astype(np.float32) / 2**16
        views = change.transform(views, ops.convert_to_tensor(uniform))
    return ops.convert_to_numpy(views)
