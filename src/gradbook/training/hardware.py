"""Choosing the device and the precision."""

import logging
import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

import keras

from gradbook.errors import GradbookError
from gradbook.params.train import TrainParams
from gradbook.training.engines import engine_type
from gradbook.training.startup import silenced_stderr

logger = logging.getLogger(__name__)

_INSTALL_CUDA = {
    "tensorflow": "`uv sync --extra cuda` in a checkout, or `pip install 'tensorflow[and-cuda]'`",
    "jax": "`pip install 'jax[cuda12]'`",
}


@dataclass(frozen=True)
class Hardware:
    on_gpu: bool
    name: str
    threads: int
    precision: str  # of activations

    @property
    def policy(self) -> str:
        return "float32" if self.precision == "float32" else f"mixed_{self.precision}"

    def __str__(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        device = f"GPU ({self.name})" if self.on_gpu else f"CPU ({self.name}, {threads})"
        return f"{device} in {self.precision}"


def choose_hardware(train: TrainParams) -> Hardware:
    backend = keras.config.backend()
    with silenced_stderr():
        gpus = [] if train.device == "cpu" else engine_type().gpus()
    if train.device != "cpu" and not gpus:
        unusable = f"An NVIDIA GPU is present, but {backend} cannot use it. Run {_INSTALL_CUDA[backend]}."
        if train.device == "gpu":
            cause = unusable if has_nvidia_gpu() else "No NVIDIA GPU was found. Set it to auto or cpu."
            raise GradbookError(f"params.yaml: train.device is gpu. {cause}")
        if has_nvidia_gpu():
            logger.warning(unusable)

    cpu = _cpu_info()
    precision = train.precision.removeprefix("mixed_")
    if precision == "auto" and gpus:
        capability = min(capability for _, capability in gpus)
        has_float16 = capability >= 7 and backend != "jax"
        precision = "bfloat16" if capability >= 8 else "float16" if has_float16 else "float32"
    elif precision == "auto":
        precision = (
            "bfloat16" if {"avx512_bf16", "amx_bf16"} & set(cpu.get("flags", "").split()) else "float32"
        )
    if precision == "float16" and not (gpus and backend == "tensorflow"):
        raise GradbookError("params.yaml: train.precision: float16 needs TensorFlow on a GPU. Use auto.")
    cpu_name, threads = _describe_cpu()
    return Hardware(bool(gpus), gpus[0][0] if gpus else cpu_name, threads, precision)


def _describe_cpu() -> tuple[str, int]:
    """Its name, and how many threads this process may run on it."""
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return _cpu_info().get("model name", platform.machine()), threads


def has_nvidia_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):  # hidden on purpose
        return False
    return shutil.which("nvidia-smi") is not None or Path("/dev/nvidia0").exists()


def _cpu_info() -> dict[str, str]:
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
