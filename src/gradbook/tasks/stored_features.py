"""Running a frozen backbone once per example, rather than once per epoch."""

import weakref

import keras

from gradbook.data.prepared import Arrays
from gradbook.networks.pretrained import FEATURES, after_backbones, backbones_of
from gradbook.training.inference import infer


class StoredFeatures:
    def __init__(self) -> None:
        self._views: weakref.WeakKeyDictionary[keras.Model, keras.Model] = weakref.WeakKeyDictionary()

    @staticmethod
    def replace_inputs(model: keras.Model, arrays: Arrays) -> Arrays:
        """`arrays`, with each backbone's features in place of its input."""
        features = {name: infer(part, arrays)[name] for name, part in backbones_of(model).items()}
        return {name: array for name, array in arrays.items() if name + FEATURES not in features} | features

    def view(self, model: keras.Model, arrays: Arrays) -> keras.Model:
        """`model`, or its part after the backbones if their features are in `arrays`."""
        if not any(tensor.name + FEATURES in arrays for tensor in model.inputs):
            return model
        if model not in self._views:  # kept, so that it is traced once
            self._views[model] = after_backbones(model)
        return self._views[model]
