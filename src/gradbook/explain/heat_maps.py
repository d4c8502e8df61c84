"""Which parts of an image speak for a class.

Each function gives float32 maps of (examples, height, width), in which more means more evidence.
`classes` is one id, or one per example; left out, it is what the model answers.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.errors import GradbookError
from gradbook.explain.inputs import Batch
from gradbook.explain.probe import Probe
from gradbook.explain.taps import Tensor, as_array
from gradbook.nn import kernels

PATCHES_ACROSS = 6  # the default patch is this many to a side


def saliency(model: keras.Model, images: Any, classes: Any = None, **options: Any) -> np.ndarray:
    """How fast the class's logit z changes with each pixel.

        M[i, j] = max over channels of |∂z / ∂x[i, j]|

    Reference: Simonyan, Vedaldi and Zisserman, 2013.
    """
    probe = _image_probe(model, images, options)

    def slopes(batch: Batch, ids: np.ndarray) -> Tensor:
        pixels = batch[probe.position]
        sizes = ops.abs(_slope(lambda x: probe.run(probe.with_images(batch, x))[0], pixels, ids))
        return ops.max(sizes, axis=-1) if len(sizes.shape) == 4 else sizes

    return probe.map(slopes, probe.classes(classes))


def grad_cam(
    model: keras.Model,
    images: Any,
    classes: Any = None,
    layer: str | keras.Layer | None = None,
    pooled: bool = True,
    **options: Any,
) -> np.ndarray:
    """The maps A of one layer, each weighted by its mean effect on the class's logit z.

        M = ReLU(Σₖ αₖ·Aₖ),   αₖ = mean over i, j of ∂z / ∂Aₖ[i, j]

    `layer` is by default the last that keeps the image's layout, however deeply it is nested.

    `pooled=False` leaves out the mean, and weighs each position by its own slope (HiResCAM). Before
    global average pooling the slopes are all equal, and so are the two forms. Before `Flatten` they
    differ in sign, their mean says little, and the paper's form is often blank.

    References: Selvaraju et al., ICCV 2017; Draelos and Carin, 2020.
    """
    probe = _image_probe(model, images, options)
    site = probe.maps_site(layer)

    def weighted(batch: Batch, ids: np.ndarray) -> Tensor:
        visits = []

        def nudged(zeros: Tensor) -> Tensor:
            logits, visit = probe.run(batch, site, nudge={site: zeros})
            visits.append(visit)
            return logits

        # The slope at a nudge of zero is that at the maps, so one pass gives both.
        slopes = _slope(nudged, ops.zeros((len(ids), *probe.visits[site].output.shape[1:]), "float32"), ids)
        maps = ops.cast(visits[0].output, "float32")  # (batch, rows, columns, channels)
        return _combined(maps, ops.mean(slopes, axis=(1, 2), keepdims=True) if pooled else slopes, probe)

    return probe.map(weighted, probe.classes(classes))


def cam(model: keras.Model, images: Any, classes: Any = None, **options: Any) -> np.ndarray:
    """The last maps A, weighted as the final layer weighs their means.

        M = ReLU(Σₖ w[k, class]·Aₖ)

    The network must end in global average pooling and one linear layer. This is then Grad-CAM times
    the number of positions in A. The paper has no ReLU, and so also shows evidence against the class.

    Reference: Zhou et al., CVPR 2016.
    """
    probe = _image_probe(model, images, options)
    site, head = probe.maps_site(), probe.head_site()
    kernel = as_array(head.layer.kernel)
    kernel = kernel.reshape(-1, kernel.shape[-1])  # (channels, classes), also from a 1×1 convolution
    pooled, features = as_array(probe.visits[site].output).mean(axis=(1, 2)), probe.visits[head].input
    logits = probe.visits[probe.logit_site or head].unsquashed
    if not (
        _proportional(as_array(features), pooled) and _proportional(logits, probe.visits[head].unsquashed)
    ):
        raise GradbookError(
            "CAM needs a network that ends in global average pooling and one linear layer, as resnet does "
            "without model.root_features. Grad-CAM works on this one."
        )
    kernel = np.hstack([-kernel, kernel]) / 2 if probe.is_binary else kernel

    def weighted(batch: Batch, ids: np.ndarray) -> Tensor:
        maps = ops.cast(probe.run(batch, site)[1].output, "float32")
        return _combined(maps, ops.convert_to_tensor(kernel.T[ids, None, None]), probe)

    return probe.map(weighted, probe.classes(classes))


def occlusion(
    model: keras.Model,
    images: Any,
    classes: Any = None,
    patch: int | None = None,
    stride: int | None = None,
    fill: float | None = None,
    **options: Any,
) -> np.ndarray:
    """How far the class's log-odds fall when a square is covered, averaged over the squares on each pixel.

    Squares of `patch` pixels, by default a sixth of the image, lie `stride` apart, by default half a
    patch. They are filled with `fill`, or else the image's mean colour. The paper plots the
    probability, which hardly moves while the model is sure.

    Reference: Zeiler and Fergus, ECCV 2014.
    """
    probe = _image_probe(model, images, options)
    size = probe.images.shape[1:3]
    patch = max(round(min(size) / PATCHES_ACROSS), 1) if patch is None else patch
    stride = max(patch // 2, 1) if stride is None else stride
    if not 1 <= stride <= patch <= min(size):
        raise GradbookError(f"Occlusion needs 1 ≤ stride ≤ patch ≤ {min(size)}, not {stride} and {patch}.")
    down, across = (_spans(length, patch, stride) for length in size)
    squares = (down[:, None, :, None] & across[None, :, None, :]).reshape(-1, *size)
    covers = np.concatenate([np.zeros((1, *size), bool), squares])  # the first leaves the image whole
    covers = covers.reshape(covers.shape + (1,) * (probe.images.ndim - 3))

    @probe.repeated
    def covered_odds(batch: Batch, cover: np.ndarray, ids: np.ndarray) -> Tensor:
        pixels = batch[probe.position]
        filling = ops.mean(pixels, axis=(1, 2), keepdims=True) if fill is None else float(fill)
        return probe.log_odds(probe.run(probe.with_images(batch, ops.where(cover, filling, pixels)))[0], ids)

    maps = []
    for row, chosen in enumerate(probe.classes(classes)):
        odds = probe.map(covered_odds, covers, np.full(len(covers), chosen), rows=np.full(len(covers), row))
        falls = (odds[0] - odds[1:]).reshape(len(down), len(across))
        maps.append((down / down.sum(axis=0)).T @ falls @ (across / across.sum(axis=0)))
    return np.array(maps, "float32")


def _image_probe(model: keras.Model, images: Any, options: dict[str, Any]) -> Probe:
    probe = Probe(model, images, **options)
    if probe.images.ndim not in (3, 4):
        raise GradbookError(
            f"A heat map needs a batch of (examples, height, width, channels), not {probe.images.shape}."
        )
    return probe


def _slope(logits_of: Callable[[Tensor], Tensor], value: Tensor, ids: np.ndarray) -> Tensor:
    """In evaluation mode examples are independent, so the gradient of a sum is each one's own."""

    def total(values: list[Tensor]) -> Tensor:
        logits = logits_of(values[0])
        return ops.sum(logits * ops.one_hot(ids, logits.shape[1], dtype="float32"))

    return kernels.gradients(total, [value])[0]


def _combined(maps: Tensor, weights: Tensor, probe: Probe) -> Tensor:
    evidence = ops.relu(ops.sum(maps * weights, axis=-1, keepdims=True))
    return ops.image.resize(evidence, probe.images.shape[1:3], data_format="channels_last")[..., 0]


def _proportional(first: Tensor, second: Tensor) -> bool:
    """Equal up to a factor, such as the one that the original dropout applies in evaluation."""
    a, b = (as_array(values).ravel().astype("float64") for values in (first, second))
    return a.shape == b.shape and bool(a @ b >= (1 - 1e-4) * np.linalg.norm(a) * np.linalg.norm(b))


def _spans(length: int, patch: int, stride: int) -> np.ndarray:
    """(squares, length): which pixels each square covers along one axis. The last one meets the edge."""
    starts = np.unique(np.r_[np.arange(0, length - patch, stride), length - patch])
    offsets = np.arange(length) - starts[:, None]
    return (offsets >= 0) & (offsets < patch)
