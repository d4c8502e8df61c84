"""Dividing a batch among replicas changes nothing."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from gradbook.nn import layers, losses, optimizers, schedules
from gradbook.nn.replicas import batch_share

IMAGES = np.random.default_rng(0).normal(size=(9, 6, 6, 1)).astype("float32")


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.Dropout(0.3, seed=0),
        lambda: layers.Dropout(0.5, noise_shape=(1, 6, 6, 1), seed=0),
        lambda: layers.RandomShift(2, seed=0),
        lambda: layers.RandomFlip(seed=0),
        lambda: layers.RandomCrop(3, 3, seed=0),
        lambda: layers.RandomRotation(0.3, seed=0),
        lambda: layers.RandomBrightness(0.3, seed=0),
        lambda: layers.RandomContrast(0.3, seed=0),
        lambda: layers.RandomCutout(2, seed=0),
    ],
)
def test_uneven_and_empty_shares_draw_what_one_device_does(make):
    shares = []
    for start, stop in [(0, 2), (2, 9), (9, 9)]:
        with batch_share(tf.constant(start, tf.int64), tf.constant(9)):
            shares.append(make()(IMAGES[start:stop], training=True))
    np.testing.assert_array_equal(np.concatenate(shares), make()(IMAGES, training=True))


def train(strategy, make_optimizer):
    """Every replica's weights after batches that split unevenly, one of them leaving a share empty."""
    with strategy.scope():
        keras.utils.set_random_seed(0)
        model = keras.Sequential(
            [
                keras.Input((6, 6, 1)),
                layers.RandomShift(1),
                layers.Mixup(1.0),
                keras.layers.Conv2D(16, 3, padding="same", use_bias=False),
                layers.BatchNorm(synchronized=True),
                layers.Dropout(0.3),
                keras.layers.Flatten(),
                keras.layers.Dense(2),
            ]
        )
        optimizer = make_optimizer(schedules.Cosine(0.01, 6, 2), weight_decay=0.1, global_clipnorm=0.5)
        optimizer.build(model.trainable_variables)

    def step(size):
        context = tf.distribute.get_replica_context()
        start, stop = (
            size * (context.replica_id_in_sync_group + i) // context.num_replicas_in_sync for i in (0, 1)
        )
        with tf.GradientTape() as tape, batch_share(start, size):
            logits = model(tf.constant(IMAGES)[start:stop], training=True)
            values = losses.SparseCategoricalCrossentropy().call(tf.range(start, stop) % 2, logits)
            loss = tf.reduce_sum(values) / tf.cast(size, tf.float32)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    @tf.function
    def steps():
        for size in tf.constant([9, 4, 1, 7, 9]):
            strategy.run(step, (size,))

    steps()
    copies = zip(
        *(strategy.experimental_local_results(weight.value) for weight in model.weights), strict=True
    )
    return np.array([np.concatenate([np.ravel(weight) for weight in copy]) for copy in copies])


@pytest.mark.slow
def test_two_devices_train_to_the_weights_of_one():
    # Devices must be configured before TensorFlow starts, hence a process of its own.
    run = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    for between_replicas, from_one_device in json.loads(run.stdout):
        assert between_replicas == 0
        assert from_one_device < 1e-5


if __name__ == "__main__":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    mirrored, gaps = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]), []
    for make in (
        optimizers.AdamW,
        optimizers.RMSProp,
        lambda rate, **options: optimizers.SGD(rate, 0.9, **options),
    ):
        (alone,), (first, second) = train(tf.distribute.get_strategy(), make), train(mirrored, make)
        gaps.append([float(np.abs(first - other).max()) for other in (second, alone)])
    print(json.dumps(gaps))
