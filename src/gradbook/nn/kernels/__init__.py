"""The one place that reaches past Keras for a backend's own kernels.

`portable` states every kernel in `keras.ops`. A backend's module repeats those that it can do
faster, under the same name and signature, and is imported only when that backend is active.
`kernels.NAME` is the backend's version if there is one, and the portable one otherwise.
"""

import importlib
from typing import Any

import keras

from gradbook.nn.kernels import portable

_MODULES = {"tensorflow": "on_tensorflow", "jax": "on_jax", "torch": "on_torch"}


def __getattr__(name: str) -> Any:
    if name not in portable.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES.get(keras.backend.backend(), "portable")
    kernel = getattr(importlib.import_module(f"{__name__}.{module}"), name, getattr(portable, name))
    globals()[name] = kernel  # so that the next look-up does not come here
    return kernel
