"""Reading and attaching Keras masks outside a layer, for which Keras has no public function."""

import functools
from typing import Any

import keras
from keras import ops


class _Reader(keras.Layer):
    def call(self, inputs: Any, mask: Any = None) -> Any:
        return [] if mask is None else [mask]

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        return None


class _Writer(keras.Layer):
    def call(self, inputs: list[Any]) -> Any:
        values, keep = inputs
        return ops.where(keep if len(keep.shape) == len(values.shape) else keep[..., None], values, 0)

    def compute_mask(self, inputs: list[Any], previous_mask: Any) -> Any:
        return inputs[1]


@functools.cache
def _instance(layer_class: type[keras.Layer]) -> keras.Layer:
    return layer_class(name="mask", dtype="float32", autocast=False)


def mask_of(tensor: Any) -> Any:
    """The mask that a layer attached to this tensor, or None."""
    return next(iter(_instance(_Reader)(tensor)), None) if ops.is_tensor(tensor) else None


def masked(values: Any, keep: Any) -> Any:
    """The values, zeroed where `keep` is false and with `keep` as their mask.

    `keep` has the shape of the values, or lacks their last axis.
    """
    return _instance(_Writer)([values, keep])
