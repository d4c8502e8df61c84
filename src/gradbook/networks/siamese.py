"""One encoder for both images of a pair, ending in an embedding of length 1 (Bromley et al., 1993)."""

from collections.abc import Callable

import keras
import numpy as np

from gradbook.data.prepared import Arrays, count_rows
from gradbook.features.schema import Feature
from gradbook.networks.assembly import assemble
from gradbook.networks.parts import Parts, Tensor
from gradbook.networks.pretrained import pretrained
from gradbook.nn.layers import Standardize
from gradbook.nn.layers.siamese import UnitNorm
from gradbook.params import Params

USUAL_WIDTH = 128


def siamese(
    image: Feature, params: Params, train: Arrays, sample: Callable[[keras.Model], np.ndarray]
) -> keras.Model:
    """`sample` gives the outputs of part of the network on some training images."""
    if params.model.pretrained:
        pixels = keras.Input(image.shape, dtype=image.dtype, name=image.name)
        parts = Parts(params, count_rows(train))
        x = pretrained(pixels, parts)
        x = _faithful_head(x, sample(keras.Model(pixels, x)), parts)
    else:
        encoder = assemble([image], {"projection": params.model.embedding or USUAL_WIDTH}, params, train)
        pixels, x = encoder.inputs[0], encoder.outputs[0]
    return keras.Model(pixels, UnitNorm(dtype="float32", name="embedding")(x), name="network")


def _faithful_head(x: Tensor, sample: np.ndarray, parts: Parts) -> Tensor:
    """It starts by keeping the features' own distances, which a few images could spoil but never relearn.

    Features are centred, since all of them are positive and would otherwise point the same way.
    """
    width, units = x.shape[-1], parts.model.embedding or x.shape[-1]
    mean, variance = sample.mean(axis=0), sample.var(axis=0).sum()
    x = Standardize(mean=mean, variance=np.full(width, variance), dtype="float32")(x)
    options = parts.kernel_options() | {"kernel_initializer": "identity"}
    head = keras.layers.Dense(units, dtype="float32", name="projection", **options)
    x = head(x)
    if units < width:  # the directions in which the images differ most
        head.kernel.assign(np.linalg.svd(sample - mean)[2][:units].T)
    return x
