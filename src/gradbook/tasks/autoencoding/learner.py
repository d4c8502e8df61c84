"""The half of autoencoding that needs Keras."""

import math
from collections.abc import Mapping

import keras
import numpy as np
from keras import ops

from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.features.flat_rows import as_vectors, full_scale
from gradbook.features.schema import Feature
from gradbook.networks.autoencoder import autoencoder
from gradbook.networks.parts import Parts
from gradbook.nn.layers.corruption import Corruption
from gradbook.params import Params
from gradbook.tasks.autoencoding.defaults import architecture_for, usual_units
from gradbook.tasks.learner import Learner
from gradbook.training.embedding import EMBEDDING
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize

MEASURED_VALUES = 2**23  # that the mean example is taken from
SHOWN = 8


class AutoencodingLearner(Learner):
    def __init__(self, feature: Feature, params: Params) -> None:
        self.feature, self.params = feature, params
        self._values = math.prod(feature.shape)

    def network(self, train: Arrays) -> keras.Model:
        name, units = architecture_for(self.params, self.feature), self.params.model.units
        units = usual_units(name, self.feature) if units is None else units
        count = max(MEASURED_VALUES // self._values, 2)
        sample = np.asarray(train[self.feature.name][:count], np.float32)  # the rows are in no order
        return autoencoder(self.feature, name, units, Parts(self.params, count_rows(train)), sample)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        name, corruption = self.feature.name, self._corruption()

        def loss(batch: Batch) -> Loss:
            clean = seen = batch[name]
            for layer in corruption:
                seen = layer(seen, training=True)
            rebuilt = forward(model, {name: seen}, training=True)["reconstruction"]
            squares = ops.sum(ops.square(rebuilt - ops.cast(clean, "float32")))
            unit = full_scale(self.feature) ** 2 * self._values
            return Loss(squares / unit, ops.shape(clean)[0], seen={name: seen})

        return minimize(model, loss, self.params.train, count_rows(train), layers=corruption)

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        values, chunks = arrays[self.feature.name], []
        for rows in row_chunks(len(values), self._values):
            clean = values[rows]
            outputs = infer(model, {self.feature.name: clean})
            squares = as_vectors(self.feature, outputs["reconstruction"] - clean) ** 2
            chunks.append(
                {"code": outputs["code"], "error": squares.mean(axis=1), "worst": squares.argmax(axis=1)}
            )
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        outputs = self.infer(model, arrays)
        return outputs | {EMBEDDING: outputs["code"]}

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        """The first dev images, corrupted as in training, and what the network makes of them."""
        if self.feature.kind != "image":
            return {}
        seen = np.asarray(prepared.arrays("dev")[self.feature.name][:SHOWN])
        for layer in self._corruption(seed=0):
            seen = ops.convert_to_numpy(layer(seen, training=True))
        rebuilt = infer(model, {self.feature.name: seen})["reconstruction"]
        return {"reconstructions": {"seen": seen, "rebuilt": rebuilt.round().clip(0, 255).astype(np.uint8)}}

    def _corruption(self, seed: int | None = None) -> list[keras.Layer]:
        noise, masking = self.params.augment.noise * full_scale(self.feature), self.params.augment.masking
        return [Corruption(noise, masking, seed)] if noise or masking else []
