import time

import keras
import numpy as np

from gradbook.shipping.keras_file import save_model


def build():
    keras.utils.set_random_seed(0)
    shared = keras.layers.Dense(3, kernel_regularizer="l2", name="shared")
    inputs = keras.Input((3,), name="x")
    twin = keras.layers.Dense(3, dtype=shared.dtype_policy, name="twin")
    return keras.Model(inputs, shared(twin(shared(inputs))), name="model")


def test_equal_models_give_equal_bytes_and_keep_shared_layers(tmp_path):
    first, second = build(), build()
    save_model(first, tmp_path / "first.keras")
    time.sleep(1.1)
    save_model(second, tmp_path / "second.keras")
    assert (tmp_path / "first.keras").read_bytes() == (tmp_path / "second.keras").read_bytes()

    loaded = keras.saving.load_model(tmp_path / "first.keras")
    assert len(loaded.weights) == 4
    np.testing.assert_array_equal(loaded(np.eye(3)), first(np.eye(3)))
