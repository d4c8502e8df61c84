"""Random draws, and pairs of rows, that do not depend on how a batch is divided among replicas."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras import ops

from gradbook.nn import kernels

_thread = threading.local()  # tf.distribute runs each replica in a thread of its own


@contextlib.contextmanager
def batch_share(first_row: Any, global_batch: Any) -> Iterator[None]:
    """Declare that this replica's rows start at `first_row` of a batch of `global_batch` rows.

    Inside, every random layer draws for the whole batch and keeps its own rows, so replicas with
    equal seed states together draw exactly what one device would. Both arguments are integers or
    scalar integer tensors.
    """
    outer = getattr(_thread, "share", None)
    _thread.share = (first_row, global_batch)
    try:
        yield
    finally:
        _thread.share = outer


def draw_rows(draw: Callable[[Any], Any], rows: Any) -> Any:
    """Return this replica's `rows` rows of `draw(n)`, which makes a random tensor of n rows."""
    share = getattr(_thread, "share", None)
    if share is None:
        return draw(rows)
    first_row, global_batch = (n if isinstance(n, int) else ops.cast(n, "int32") for n in share)
    return ops.take(draw(global_batch), first_row + ops.arange(rows, dtype="int32"), axis=0)


def next_rows(x: Any) -> Any:
    """For each of this replica's rows of `x`, the next one in the whole batch. The last gets the first."""
    share, rows = getattr(_thread, "share", None), ops.shape(x)[0]
    if share is None:
        return ops.concatenate([x[1:], x[:1]])
    first_row, global_batch = (ops.cast(n, "int32") for n in share)
    # Replicas exchange only their first rows, each in its own slot, so the shape is the same at every step.
    wide = ops.cast(x, "float64" if keras.backend.standardize_dtype(x.dtype) == "float64" else "float32")
    is_own = ops.equal(ops.arange(kernels.replica_count(), dtype="int32"), kernels.replica_index())
    slots = ops.reshape(is_own, (-1, *[1] * (len(x.shape) - 1)))
    firsts = ops.where(slots, ops.sum(wide[:1], axis=0, keepdims=True), 0)
    places = ops.where(ops.logical_and(is_own, rows > 0), first_row + 1, 0)  # from 1, so 0 is an empty share
    firsts, places = kernels.sum_across_replicas([firsts, ops.cast(places, wide.dtype)])
    follower = ops.argmax(ops.cast(ops.equal(places, (first_row + rows) % global_batch + 1), "int32"))
    return ops.cast(ops.concatenate([wide, ops.take(firsts, follower[None], axis=0)])[1:], x.dtype)
