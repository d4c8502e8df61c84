import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_methods_give_the_same_values_on_jax():
    pytest.importorskip("jax")
    chosen = "nested or subclassed or one_sigmoid or colour_filter"
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, Path(__file__).parent],
        env=os.environ | {"KERAS_BACKEND": "jax"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
