"""Convolution and pooling of images, with their gradients and their arithmetic.

Images are (batch, height, width, channels) and kernels are (height, width, in, out), as in Keras.
`padding` counts the zeros added on each side.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gradbook.reference.arrays import Array


def output_size(size: int, kernel: int, stride: int = 1, padding: int = 0) -> int:
    """floor((W - K + 2P) / S) + 1.

    >>> output_size(227, kernel=11, stride=4)
    55
    """
    if kernel > size + 2 * padding:
        raise ValueError(f"A kernel of {kernel} does not fit in {size + 2 * padding} pixels: pad the input.")
    return (size - kernel + 2 * padding) // stride + 1


def parameter_count(kernel: int, in_channels: int, out_channels: int, bias: bool = True) -> int:
    """(K² in + 1) out, whatever the size of the image.

    >>> parameter_count(kernel=3, in_channels=3, out_channels=64)
    1792
    """
    return (kernel * kernel * in_channels + bias) * out_channels


def receptive_field(layers: Sequence[tuple[int, int]]) -> int:
    """How many pixels across one output sees, after layers given as (kernel, stride).

    Each layer adds K - 1 times the product of the strides before it.

    >>> receptive_field([(3, 1), (3, 1), (3, 1)])
    7
    """
    field, jump = 1, 1
    for kernel, stride in layers:
        field += (kernel - 1) * jump
        jump *= stride
    return field


def cross_correlate(x: Array, kernel: Array, bias: Array, stride: int = 1, padding: int = 0) -> Array:
    """What deep-learning libraries call convolution.

        y[n, i, j, o] = b[o] + Σ_{u, v, c} x[n, Si + u, Sj + v, c] k[u, v, c, o]

    >>> x, kernel = np.array([1.0, 2.0, 4.0]), np.array([-1.0, 1.0])
    >>> cross_correlate(x.reshape(1, 1, 3, 1), kernel.reshape(1, 2, 1, 1), np.zeros(1)).ravel()
    array([1., 2.])
    """
    patches = extract_patches(x, kernel.shape[:2], stride, padding)
    return np.einsum("nijuvc,uvco->nijo", patches, kernel) + bias


def cross_correlate_backward(
    dy: Array, x: Array, kernel: Array, stride: int = 1, padding: int = 0
) -> tuple[Array, Array, Array]:
    """Return (dx, dk, db). A weight is used at every position, so its gradient sums over them.

        dk[u, v, c, o] = Σ_{n, i, j} x[n, Si + u, Sj + v, c] dy[n, i, j, o]
        dx[n, Si + u, Sj + v, c] += Σ_o k[u, v, c, o] dy[n, i, j, o]

    The map from dy to dx is the transposed convolution.

    >>> x, kernel = np.arange(3.0).reshape(1, 1, 3, 1), np.ones((1, 2, 1, 1))
    >>> [gradient.ravel() for gradient in cross_correlate_backward(np.ones((1, 1, 2, 1)), x, kernel)]
    [array([1., 2., 1.]), array([1., 3.]), array([2.])]
    """
    patches = extract_patches(x, kernel.shape[:2], stride, padding)
    dkernel = np.einsum("nijuvc,nijo->uvco", patches, dy)
    dpatches = np.einsum("uvco,nijo->nijuvc", kernel, dy)
    return extract_patches_backward(dpatches, x, stride, padding), dkernel, dy.sum(axis=(0, 1, 2))


def convolve(x: Array, kernel: Array, bias: Array, stride: int = 1, padding: int = 0) -> Array:
    """True convolution: cross-correlation with the kernel turned by 180°.

    A learned kernel can as well be learned turned, so networks skip this.

    >>> x, kernel = np.array([1.0, 2.0, 4.0]), np.array([-1.0, 1.0])
    >>> convolve(x.reshape(1, 1, 3, 1), kernel.reshape(1, 2, 1, 1), np.zeros(1)).ravel()
    array([-1., -2.])
    """
    return cross_correlate(x, kernel[::-1, ::-1], bias, stride, padding)


def convolve_backward(
    dy: Array, x: Array, kernel: Array, stride: int = 1, padding: int = 0
) -> tuple[Array, Array, Array]:
    """Return (dx, dk, db): those of cross-correlation, with dk turned back.

    >>> x, kernel = np.arange(3.0).reshape(1, 1, 3, 1), np.ones((1, 2, 1, 1))
    >>> convolve_backward(np.ones((1, 1, 2, 1)), x, kernel)[1].ravel()
    array([3., 1.])
    """
    dx, dturned, dbias = cross_correlate_backward(dy, x, kernel[::-1, ::-1], stride, padding)
    return dx, dturned[::-1, ::-1], dbias


def max_pool(x: Array, size: int, stride: int) -> Array:
    """The largest value in each window, per channel.

    >>> max_pool(np.arange(8.0).reshape(1, 2, 4, 1), size=2, stride=2).ravel()
    array([5., 7.])
    """
    return extract_patches(x, (size, size), stride).max(axis=(3, 4))


def max_pool_backward(dy: Array, x: Array, size: int, stride: int) -> Array:
    """Each window's gradient goes to its largest value, and to the first of them in a tie.

    >>> max_pool_backward(np.ones((1, 1, 1, 1)), np.array([[[[1.0], [7]], [[7], [2]]]]), 2, 2).ravel()
    array([0., 1., 0., 0.])
    """
    patches = extract_patches(x, (size, size), stride)
    flat = patches.reshape(*dy.shape[:3], size * size, -1)  # (batch, rows, columns, size², channels)
    is_winner = np.arange(size * size)[:, None] == flat.argmax(axis=3, keepdims=True)
    dpatches = is_winner.reshape(patches.shape) * dy[:, :, :, None, None]
    return extract_patches_backward(dpatches, x, stride)


def average_pool(x: Array, size: int, stride: int) -> Array:
    """The mean of each window, per channel.

    >>> average_pool(np.arange(8.0).reshape(1, 2, 4, 1), size=2, stride=2).ravel()
    array([2.5, 4.5])
    """
    return extract_patches(x, (size, size), stride).mean(axis=(3, 4))


def average_pool_backward(dy: Array, x: Array, size: int, stride: int) -> Array:
    """Each window's gradient is shared equally among its size² values.

    >>> average_pool_backward(np.ones((1, 1, 1, 1)), np.zeros((1, 2, 2, 1)), size=2, stride=2).ravel()
    array([0.25, 0.25, 0.25, 0.25])
    """
    dpatches = dy[:, :, :, None, None] * np.full((size, size, 1), 1 / size**2)
    return extract_patches_backward(dpatches, x, stride)


def extract_patches(x: Array, window: tuple[int, ...], stride: int = 1, padding: int = 0) -> Array:
    """Copy out what each output sees: p[n, i, j, u, v, c] = x[n, Si + u, Sj + v, c], after padding.

    >>> extract_patches(np.zeros((8, 28, 28, 3)), window=(5, 5)).shape
    (8, 24, 24, 5, 5, 3)
    """
    batch, height, width, channels = x.shape
    rows = output_size(height, window[0], stride, padding)
    columns = output_size(width, window[1], stride, padding)
    padded = _pad(x, padding)
    patches = np.empty((batch, rows, columns, *window, channels))
    for i, j, down, across in _windows(patches, stride):
        patches[:, i, j] = padded[:, down, across]
    return patches


def extract_patches_backward(dpatches: Array, x: Array, stride: int = 1, padding: int = 0) -> Array:
    """Put each patch's gradient back where it came from. Where patches overlap, gradients add.

    >>> extract_patches_backward(np.ones((1, 1, 2, 1, 2, 1)), np.zeros((1, 1, 3, 1))).ravel()
    array([1., 2., 1.])
    """
    _, height, width, _ = x.shape
    dpadded = _pad(np.zeros(x.shape), padding)
    for i, j, down, across in _windows(dpatches, stride):
        dpadded[:, down, across] += dpatches[:, i, j]
    return dpadded[:, padding : padding + height, padding : padding + width]


def _pad(x: Array, padding: int) -> Array:
    return np.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])


def _windows(patches: Array, stride: int) -> Iterator[tuple[int, int, slice, slice]]:
    _, rows, columns, height, width, _ = patches.shape
    for i, j in np.ndindex(rows, columns):
        yield i, j, slice(stride * i, stride * i + height), slice(stride * j, stride * j + width)
