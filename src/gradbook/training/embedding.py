"""A network's view of each example, as one vector."""

import weakref

import keras
from keras import ops

EMBEDDING = "embedding"
_known: weakref.WeakKeyDictionary[keras.Model, keras.Model] = weakref.WeakKeyDictionary()


def with_embedding(model: keras.Model) -> keras.Model:
    """With one more output: what the last layer with a kernel reads, averaged over any positions."""
    if model not in _known:
        outputs = model.output if isinstance(model.output, dict) else {model.output_names[0]: model.output}
        read = ([layer.input for layer in model.layers if hasattr(layer, "kernel")] or model.outputs)[-1]
        positions = tuple(range(1, read.ndim - 1))
        # Named, since a new layer could take the name of one that was loaded.
        embedding = keras.layers.Lambda(
            lambda x: ops.mean(x, axis=positions) if positions else x,
            (read.shape[-1],),
            name="mean_embedding",
        )(read)
        _known[model] = keras.Model(model.input, {**outputs, EMBEDDING: embedding})
    return _known[model]
