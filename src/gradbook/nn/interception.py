"""Standing between a layer and its callers for a while, in any kind of model."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras


@contextlib.contextmanager
def overridden(layer: keras.Layer, name: str, value: Any) -> Iterator[None]:
    """Set an attribute past Keras's tracking, and put back what was there."""
    own = vars(layer)
    before = {name: own[name]} if name in own else {}
    own[name] = value
    try:
        yield
    finally:
        del own[name]
        own.update(before)


@contextlib.contextmanager
def intercepted(wrappers: Mapping[keras.Layer, Callable[..., Any]]) -> Iterator[None]:
    """Inside, each layer runs `wrapper(its own call, *args, **kwargs)`."""
    with contextlib.ExitStack() as stack:
        for layer, wrapper in wrappers.items():
            stack.enter_context(overridden(layer, "call", functools.partial(wrapper, layer.call)))
        yield
