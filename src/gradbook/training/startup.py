"""Importing Keras on the chosen backend, without TensorFlow's start-up chatter."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator

from gradbook.errors import GradbookError


def import_keras(backend: str = "tensorflow") -> None:
    """Call before anything imports Keras, which fixes its backend on import."""
    if "keras" in sys.modules:
        return
    if importlib.util.find_spec(backend) is None:
        raise GradbookError(
            f"train.backend is {backend}, which is not installed. Add it with `pip install {backend}`."
        )
    os.environ["KERAS_BACKEND"] = backend
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if backend == "jax":
        os.environ.setdefault("XLA_FLAGS", "--xla_gpu_deterministic_ops=true")
    with silenced_stderr():
        import keras  # noqa: F401

        if importlib.util.find_spec("tensorflow"):  # on any backend, Keras imports it sooner or later
            import tensorflow  # noqa: F401


@contextlib.contextmanager
def silenced_stderr() -> Iterator[None]:
    """TensorFlow's native code logs before it reads any setting, so the descriptor itself is redirected."""
    sys.stderr.flush()
    saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)
