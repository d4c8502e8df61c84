"""Standardizing, and batch, layer, instance and group normalization.

All of them compute y = γ x̂ + β with x̂ = (x - mean) / sqrt(variance + ε), and differ only in
where the statistics come from. For x of shape (batch, height, width, channels):

    batch norm      over batch, height and width
    frozen          stored, so the layer is a fixed affine map
    layer norm      over channels
    instance norm   over height and width
    group norm      over height, width and the channels of one group

Any number of spatial axes works. γ and β have shape (channels,). The default ε is PyTorch's,
1e-5; Keras uses 1e-3. Each backward pass returns (dx, dγ, dβ), and needs no β.
"""

import numpy as np

from gradbook.reference.arrays import Array

EPSILON = 1e-5


def standardize(x: Array, train: Array) -> Array:
    """(x - mean) / deviation per channel, always with the statistics of the training set.

    A channel that is constant in `train` is only centred.

    >>> standardize(np.array([[5.0]]), train=np.array([[1.0], [3.0]]))
    array([[3.]])
    """
    axes = _all_but_channels(train)
    varies = np.ptp(train, axis=axes) > 0
    return (x - train.mean(axis=axes)) / np.where(varies, train.std(axis=axes), 1.0)


def normalize(x: Array, axes: tuple[int, ...], epsilon: float = EPSILON) -> Array:
    """x̂ = (x - μ) / sqrt(σ² + ε), with μ and the biased σ² taken over `axes`.

    >>> normalize(np.array([1.0, 3.0]), axes=(0,), epsilon=0.0)
    array([-1.,  1.])
    """
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def normalize_backward(dx_hat: Array, x: Array, axes: tuple[int, ...], epsilon: float = EPSILON) -> Array:
    """Each of the m inputs reaches x̂ by three paths, whose gradients add.

        directly      dx̂ / s                                  s = sqrt(σ² + ε)
        through μ     dμ / m             dμ  = -Σ dx̂ / s
        through σ²    dσ² 2 (x - μ) / m  dσ² = -Σ dx̂ (x - μ) / 2s³

    μ also feeds σ², but that path carries nothing, because Σ (x - μ) = 0.

    >>> normalize_backward(np.ones(2), np.array([1.0, 3.0]), axes=(0,))  # Σ x̂ is always 0
    array([0., 0.])
    """
    count = np.prod([x.shape[axis] for axis in axes])
    centred = x - x.mean(axes, keepdims=True)
    deviation = np.sqrt(x.var(axes, keepdims=True) + epsilon)
    dmean = -dx_hat.sum(axes, keepdims=True) / deviation
    dvariance = -(dx_hat * centred).sum(axes, keepdims=True) / (2 * deviation**3)

    direct = dx_hat / deviation
    through_mean = dmean / count
    through_variance = dvariance * 2 * centred / count
    return direct + through_mean + through_variance


def batch_norm(x: Array, gamma: Array, beta: Array, epsilon: float = EPSILON) -> Array:
    """Batch norm while training. It subtracts the mean, so a bias before it does nothing.

    >>> batch_norm(np.array([[1.0], [3.0]]), np.array([2.0]), np.array([10.0]), epsilon=0.0)
    array([[ 8.],
           [12.]])

    Reference: Ioffe and Szegedy, ICML 2015.
    """
    return gamma * normalize(x, _all_but_channels(x), epsilon) + beta


def batch_norm_backward(
    dy: Array, x: Array, gamma: Array, epsilon: float = EPSILON
) -> tuple[Array, Array, Array]:
    """dx̂ = γ dy goes on through `normalize_backward`; dγ = Σ dy x̂ and dβ = Σ dy.

    >>> dy, x = np.array([[0.0], [1.0]]), np.array([[1.0], [3.0]])
    >>> batch_norm_backward(dy, x, np.ones(1), epsilon=0.0)[1:]
    (array([1.]), array([1.]))
    """
    axes = _all_but_channels(x)
    dx = normalize_backward(dy * gamma, x, axes, epsilon)
    return dx, *_scale_and_shift_backward(dy, normalize(x, axes, epsilon))


def update_running_statistics(
    x: Array, running_mean: Array, running_variance: Array, momentum: float = 0.9
) -> tuple[Array, Array]:
    """running ← momentum · running + (1 - momentum) · batch.

    The variance tracked is the unbiased one, as in the paper and PyTorch; Keras tracks the
    biased one. PyTorch's `momentum` is one minus this one.

    >>> x = np.array([[1.0], [2.0], [3.0], [4.0]])
    >>> update_running_statistics(x, np.zeros(1), np.ones(1))
    (array([0.25]), array([1.06666667]))
    """
    if x.size < 2 * x.shape[-1]:
        raise ValueError("A variance needs at least two values per channel: use a larger batch.")
    axes = _all_but_channels(x)
    return (
        momentum * running_mean + (1 - momentum) * x.mean(axes),
        momentum * running_variance + (1 - momentum) * x.var(axes, ddof=1),
    )


def frozen_batch_norm(
    x: Array, gamma: Array, beta: Array, mean: Array, variance: Array, epsilon: float = EPSILON
) -> Array:
    """Batch norm with stored statistics, for evaluation and fine-tuning. Examples do not interact.

    >>> one = np.ones(1)
    >>> frozen_batch_norm(np.array([[7.0]]), one, 0 * one, mean=one, variance=4 * one, epsilon=0.0)
    array([[3.]])
    """
    return gamma * (x - mean) / np.sqrt(variance + epsilon) + beta


def frozen_batch_norm_backward(
    dy: Array, x: Array, gamma: Array, mean: Array, variance: Array, epsilon: float = EPSILON
) -> tuple[Array, Array, Array]:
    """The statistics are constants, so only the direct path is left: dx = γ dy / sqrt(σ² + ε).

    >>> dy, x, one = np.ones((1, 1)), np.array([[7.0]]), np.ones(1)
    >>> frozen_batch_norm_backward(dy, x, one, mean=one, variance=4 * one, epsilon=0.0)
    (array([[0.5]]), array([3.]), array([1.]))
    """
    deviation = np.sqrt(variance + epsilon)
    return dy * gamma / deviation, *_scale_and_shift_backward(dy, (x - mean) / deviation)


def layer_norm(x: Array, gamma: Array, beta: Array, epsilon: float = EPSILON) -> Array:
    """Normalize each position of each example over its channels.

    >>> layer_norm(np.array([[1.0, 3.0]]), np.ones(2), np.zeros(2), epsilon=0.0)
    array([[-1.,  1.]])

    Reference: Ba, Kiros and Hinton, 2016.
    """
    return gamma * normalize(x, (-1,), epsilon) + beta


def layer_norm_backward(
    dy: Array, x: Array, gamma: Array, epsilon: float = EPSILON
) -> tuple[Array, Array, Array]:
    """The three paths of `normalize_backward`, along the channels.

    >>> layer_norm_backward(np.ones((1, 2)), np.array([[1.0, 3.0]]), np.ones(2), epsilon=0.0)
    (array([[0., 0.]]), array([-1.,  1.]), array([1., 1.]))
    """
    dx = normalize_backward(dy * gamma, x, (-1,), epsilon)
    return dx, *_scale_and_shift_backward(dy, normalize(x, (-1,), epsilon))


def group_norm(x: Array, gamma: Array, beta: Array, groups: int, epsilon: float = EPSILON) -> Array:
    """Normalize each example over its positions and each run of neighbouring channels.

    >>> group_norm(np.array([[1.0, 3.0, 50.0, 10.0]]), np.ones(4), np.zeros(4), groups=2, epsilon=0.0)
    array([[-1.,  1.,  1., -1.]])

    Reference: Wu and He, ECCV 2018.
    """
    return gamma * normalize(_grouped(x, groups), (1, 3), epsilon).reshape(x.shape) + beta


def group_norm_backward(
    dy: Array, x: Array, gamma: Array, groups: int, epsilon: float = EPSILON
) -> tuple[Array, Array, Array]:
    """The three paths of `normalize_backward`, within each group of each example.

    >>> x = np.array([[1.0, 3.0, 50.0, 10.0]])
    >>> group_norm_backward(np.ones((1, 4)), x, np.ones(4), groups=2, epsilon=0.0)[1]
    array([-1.,  1.,  1., -1.])
    """
    grouped = _grouped(x, groups)
    dx = normalize_backward(_grouped(dy * gamma, groups), grouped, (1, 3), epsilon)
    x_hat = normalize(grouped, (1, 3), epsilon)
    return dx.reshape(x.shape), *_scale_and_shift_backward(dy, x_hat.reshape(x.shape))


def instance_norm(x: Array, gamma: Array, beta: Array, epsilon: float = EPSILON) -> Array:
    """Normalize each channel of each example over its positions: one group per channel.

    >>> instance_norm(np.array([[[1.0], [3.0]]]), np.ones(1), np.zeros(1), epsilon=0.0).ravel()
    array([-1.,  1.])

    Reference: Ulyanov, Vedaldi and Lempitsky, 2016.
    """
    return group_norm(x, gamma, beta, x.shape[-1], epsilon)


def instance_norm_backward(
    dy: Array, x: Array, gamma: Array, epsilon: float = EPSILON
) -> tuple[Array, Array, Array]:
    """`group_norm_backward` with one group per channel.

    >>> dy, x = np.array([[[0.0], [2.0]]]), np.array([[[1.0], [3.0]]])
    >>> instance_norm_backward(dy, x, np.ones(1), epsilon=0.0)[1:]
    (array([2.]), array([2.]))
    """
    return group_norm_backward(dy, x, gamma, x.shape[-1], epsilon)


def _all_but_channels(x: Array) -> tuple[int, ...]:
    return tuple(range(x.ndim - 1))


def _scale_and_shift_backward(dy: Array, x_hat: Array) -> tuple[Array, Array]:
    axes = _all_but_channels(dy)
    return (dy * x_hat).sum(axes), dy.sum(axes)


def _grouped(x: Array, groups: int) -> Array:
    channels = x.shape[-1]
    if groups < 1 or channels % groups:
        raise ValueError(f"groups must divide the {channels} channels, and {groups} does not.")
    return x.reshape(len(x), -1, groups, channels // groups)  # (batch, positions, groups, channels in one)
