import importlib.util
import re
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_gpu_benchmark_runs_on_a_cpu(new_digits):
    contenders = ["gradbook", "keras_fit", *["pytorch, eager"] * bool(importlib.util.find_spec("torch"))]
    script = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
    options = [
        "--device",
        "cpu",
        "--examples",
        "1024",
        "--repeats",
        "1",
        "--goal",
        "0.2",
        "--only",
        *contenders,
    ]
    lines = new_digits().run(sys.executable, script, "data/prepared", *options).stdout.splitlines()
    assert [line[:16].strip() for line in lines] == contenders
    assert all(re.search(r"\d s, test accuracy 0\.\d+$", line) for line in lines)
