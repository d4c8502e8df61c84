"""Random draws that do not depend on how a batch is divided among replicas."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from keras import ops

_thread = threading.local()  # tf.distribute runs each replica in a thread of its own


@contextlib.contextmanager
def batch_share(first_row: Any, global_batch: Any) -> Iterator[None]:
    """Declare that this replica's rows start at `first_row` of a batch of `global_batch` rows.

    Inside, every random layer draws for the whole batch and keeps its own rows, so replicas with
    equal seed states together draw exactly what one device would. Both arguments are integers or
    scalar integer tensors.
    """
    outer = current_share()
    _thread.share = (first_row, global_batch)
    try:
        yield
    finally:
        _thread.share = outer


def draw_rows(draw: Callable[[Any], Any], rows: Any) -> Any:
    """Return this replica's `rows` rows of `draw(n)`, which makes a random tensor of n rows."""
    share = current_share()
    if share is None:
        return draw(rows)
    first_row, global_batch = (n if isinstance(n, int) else ops.cast(n, "int32") for n in share)
    return ops.take(draw(global_batch), first_row + ops.arange(rows, dtype="int32"), axis=0)


def current_share() -> tuple[Any, Any] | None:
    """The arguments of the `batch_share` that the caller is in."""
    return getattr(_thread, "share", None)
