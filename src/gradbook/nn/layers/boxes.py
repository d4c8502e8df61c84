"""Layers for detection: from a network's numbers to boxes, and augmentation that moves boxes too."""

import math
from typing import Any

import keras
from keras import ops

from gradbook.nn.anchors import AnchorGrid, as_grid
from gradbook.nn.kernels.portable import statistics_dtype
from gradbook.nn.layers.augmentation import cast_back
from gradbook.nn.replicas import draw_rows

LEAST_VISIBLE = 0.25  # an object with less of its box left in the image is no longer asked for


@keras.saving.register_keras_serializable("gradbook")
class DecodeBoxes(keras.Layer):
    """Turn the first four numbers of each slot of `grid` into its box, and pass the logits on.

    Both sides are (batch, slots, 4 + 1 + classes). Under mixed precision it still gives float32, since
    bfloat16 tells only 256 places apart.

    >>> grid = AnchorGrid((16, 16), [(8, 4)], strides=16)
    >>> ops.convert_to_numpy(DecodeBoxes(grid)(ops.zeros((1, 1, 6)))).tolist()
    [[[0.25, 0.375, 0.75, 0.625, 0.0, 0.0]]]
    """

    def __init__(self, grid: AnchorGrid | dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.grid = as_grid(grid)
        self.input_spec = keras.InputSpec(ndim=3, axes={1: self.grid.slots})

    def call(self, inputs: Any) -> Any:
        offsets, logits = ops.split(ops.cast(inputs, statistics_dtype(self.compute_dtype)), [4], axis=-1)
        return ops.concatenate([self.grid.decode(offsets), logits], axis=-1)

    def compute_output_spec(self, inputs: Any) -> Any:
        return keras.KerasTensor(inputs.shape, statistics_dtype(self.compute_dtype))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"grid": self.grid.get_config()}


@keras.saving.register_keras_serializable("gradbook")
class RandomBoxWarp(keras.Layer):
    """While training, mirror, scale, turn and move each image together with its boxes.

    It takes and gives `(images, boxes)`, with channels last and boxes as `YoloLoss` takes them. `flip`
    mirrors half of the images left to right, `rescale` multiplies sizes by between 1 / (1 + rescale) and
    1 + rescale, `rotation` is a share of a full turn, and `shift` counts pixels. Boxes are cut at the
    image's edge, and one that keeps under a quarter of its area becomes padding. What enters is `fill_value`.

    A turned box is drawn round the ellipse that fitted the old one. Drawn round the old corners, it would
    be up to twice too large (Kalra et al., ICCV 2021).
    """

    def __init__(
        self,
        flip: bool = False,
        shift: float = 0.0,
        rescale: float = 0.0,
        rotation: float = 0.0,
        fill_value: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(shift, rescale, rotation) < 0:
            raise ValueError("`shift`, `rescale` and `rotation` must be 0 or more.")
        self.autocast = False
        self.supports_jit = keras.backend.backend() != "tensorflow"  # XLA lacks TensorFlow's warp
        self.flip, self.shift, self.rescale, self.rotation = flip, shift, rescale, rotation
        self.fill_value, self.seed = fill_value, seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(self, inputs: Any, training: bool = False) -> Any:
        images, boxes = inputs
        if not training:
            return images, boxes
        draws = draw_rows(
            lambda rows: keras.random.uniform((rows, 5), -1, 1, "float32", self.seed_generator),
            ops.shape(images)[0],
        )
        mirror = ops.where(draws[:, 0] < 0, -1.0 if self.flip else 1.0, 1.0)
        scale = ops.exp(draws[:, 1] * math.log1p(self.rescale))
        angle = draws[:, 2] * 2 * math.pi * self.rotation
        cos, sin = ops.cos(angle), ops.sin(angle)
        turn = ops.reshape(ops.stack([mirror * cos, -sin, mirror * sin, cos], axis=1), (-1, 2, 2))
        move = draws[:, 3:] * self.shift
        # About the image's centre, a point p goes to scale·turn·p + move.
        sides = ops.array([images.shape[2], images.shape[1]], "float32")
        return (
            self._warped(images, ops.swapaxes(turn, 1, 2) / scale[:, None, None], move, sides),
            self._moved(boxes, turn * scale[:, None, None], move, sides),
        )

    def _warped(self, images: Any, back: Any, move: Any, sides: Any) -> Any:
        centre = (sides - 1) / 2  # the warp counts from the middle of the first pixel
        offset = -ops.sum(back * (move + centre)[:, None], axis=-1) + centre
        matrix = ops.reshape(ops.concatenate([back, offset[..., None]], axis=-1), (-1, 6))
        warped = ops.image.affine_transform(
            ops.cast(images, "float32"),
            ops.pad(matrix, ((0, 0), (0, 2))),
            fill_value=self.fill_value,
            data_format="channels_last",
        )
        return cast_back(warped, images)

    def _moved(self, boxes: Any, forth: Any, move: Any, sides: Any) -> Any:
        starts, ends, classes, rest = ops.split(ops.cast(boxes, "float32"), [2, 4, 5], axis=-1)
        forth = forth[:, None]  # (batch, 1, 2, 2)
        centres, halves = (starts + ends - 1) * (sides / 2), (ends - starts) * (sides / 2)
        centres = (ops.sum(forth * centres[:, :, None], axis=-1) + move[:, None]) / sides + 0.5
        halves = ops.sqrt(ops.sum(ops.square(forth * halves[:, :, None]), axis=-1)) / sides
        starts, ends = ops.clip(centres - halves, 0.0, 1.0), ops.clip(centres + halves, 0.0, 1.0)
        left, whole = (ops.prod(sizes, axis=-1, keepdims=True) for sizes in (ends - starts, 2 * halves))
        classes = ops.where(left > LEAST_VISIBLE * whole, classes, -1.0)
        return ops.cast(ops.concatenate([starts, ends, classes, rest], axis=-1), boxes.dtype)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> Any:
        return tuple(keras.KerasTensor(each.shape, each.dtype) for each in inputs)

    def get_config(self) -> dict[str, Any]:
        names = ("flip", "shift", "rescale", "rotation", "fill_value", "seed")
        return super().get_config() | {name: getattr(self, name) for name in names}
