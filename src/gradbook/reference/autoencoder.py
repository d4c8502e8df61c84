"""A linear autoencoder, X̂ = (X - μ) E D + μ, trained by gradient descent on the squared error.

No map of that rank reconstructs better than PCA, so the decoder's rows come to span PCA's
subspace. They are not PCA's directions: any invertible M gives the same X̂ from E M and M⁻¹ D.
"""

from copy import deepcopy

import numpy as np

from gradbook.reference import initializers
from gradbook.reference.arrays import Array
from gradbook.reference.losses import half_squared_error_gradient
from gradbook.reference.optimizers import Optimizer


def autoencoder_gradients(
    x: Array,  # (examples, features), centred
    encoder: Array,  # (features, components)
    decoder: Array,  # (components, features)
) -> tuple[Array, Array]:
    """With Z = XE and R the gradient of half the squared error: dE = Xᵀ R Dᵀ and dD = Zᵀ R.

    >>> autoencoder_gradients(np.array([[1.0]]), encoder=np.array([[2.0]]), decoder=np.array([[3.0]]))
    (array([[15.]]), array([[10.]]))
    """
    codes = x @ encoder  # (examples, components)
    dreconstruction = half_squared_error_gradient(codes @ decoder, x)  # (examples, features)
    return x.T @ (dreconstruction @ decoder.T), codes.T @ dreconstruction


def fit_linear_autoencoder(
    x: Array, components: int, optimizer: Optimizer, steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return (E, D) for the centred data.

    >>> from gradbook.reference.optimizers import SGD
    >>> x = np.array([[-3.0, -4.0], [0.0, 0.0], [3.0, 4.0]])
    >>> encoder, decoder = fit_linear_autoencoder(x, 1, SGD(0.02), 200, np.random.default_rng(0))
    >>> np.abs(decoder / np.linalg.norm(decoder)).round(3)
    array([[0.6, 0.8]])
    """
    centred = x - x.mean(axis=0)
    encoder = initializers.normal((x.shape[1], components), "xavier", rng)
    decoder = initializers.normal((components, x.shape[1]), "xavier", rng)
    encoder_optimizer, decoder_optimizer = deepcopy(optimizer), deepcopy(optimizer)
    for _ in range(steps):
        dencoder, ddecoder = autoencoder_gradients(centred, encoder, decoder)
        encoder = encoder_optimizer.step(encoder, dencoder)
        decoder = decoder_optimizer.step(decoder, ddecoder)
    return encoder, decoder
