"""`train.strategy` as a `tf.distribute` strategy."""

import os

import tensorflow as tf

from gradbook.errors import GradbookError


def make_strategy(name: str, on_gpu: bool) -> tf.distribute.Strategy | None:
    """Call before TensorFlow runs any op, after which its devices are fixed."""
    if name == "single":
        return None
    if name == "multi_worker":
        if "TF_CONFIG" not in os.environ:
            raise GradbookError(
                "train.strategy is multi_worker, but TF_CONFIG is not set. See docs/scaling.md."
            )
        return tf.distribute.MultiWorkerMirroredStrategy()
    if not on_gpu and not tf.config.get_logical_device_configuration(
        cpu := tf.config.list_physical_devices("CPU")[0]
    ):
        # No faster than one, but it lets a set-up be rehearsed without GPUs.
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices("GPU" if on_gpu else "CPU"))
