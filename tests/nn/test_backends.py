"""The backend-neutral tests again, on JAX and PyTorch. Keras picks its backend once per process."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EVERYWHERE = ("standalone", "kernels")
# JAX compiles every operation of these afresh, which takes minutes.
ONLY = {
    "jax": (),
    "torch": (
        "adversarial",
        "boxes",
        "decoding",
        "dice",
        "language_parts",
        "metric_learning",
        "recurrent",
        "transformer",
        "views",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_every_part_works_on(backend):
    if find_spec(backend) is None:
        pytest.skip(f"{backend} is not installed")
    files = [Path(__file__).with_name(f"test_{name}.py") for name in (*EVERYWHERE, *ONLY[backend])]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", *files],
        env=os.environ | {"KERAS_BACKEND": backend, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
