"""Importing Keras on the chosen backend, without TensorFlow's start-up chatter."""

import contextlib
import gc
import importlib.util
import os
import sys
from collections.abc import Iterator

from gradbook.errors import GradbookError

_owns_process = False


def own_process() -> None:
    """For a command, never for a library call: spare the garbage collector the libraries' million objects.

    Searching them again and again, and once more at exit, would take a third of a short command's time.
    """
    global _owns_process
    _owns_process = True
    gc.set_threshold(50_000)


def import_keras(backend: str = "tensorflow", device: str = "auto") -> None:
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
    if device == "cpu" and _owns_process:
        os.environ.update(CUDA_VISIBLE_DEVICES="-1", JAX_PLATFORMS="cpu")
    with silenced_stderr(), _uncollected():
        import keras  # noqa: F401

        if importlib.util.find_spec("tensorflow"):  # on any backend, Keras imports it sooner or later
            import tensorflow  # noqa: F401


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if _owns_process:
            gc.freeze()
        if was_on:
            gc.enable()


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
