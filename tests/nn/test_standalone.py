"""`gradbook.nn` in someone else's project, on whichever backend is active.

This file needs only Keras, NumPy, one backend and pytest.
"""

import json
import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import callbacks, initializers, layers, losses, metrics, optimizers, regularizers, schedules
from gradbook.nn.testing import check_gradients, check_layer

SEQUENCES, IMAGES = (3, 4, 6), (3, 6, 6, 2)
LAYERS = {
    "Dropout": (lambda: layers.Dropout(0.3, inverted=False, spatial=True), SEQUENCES),
    "BatchNorm": (lambda: layers.BatchNorm(momentum=0.5), SEQUENCES),
    "LayerNorm": (layers.LayerNorm, SEQUENCES),
    "InstanceNorm": (layers.InstanceNorm, SEQUENCES),
    "GroupNorm": (lambda: layers.GroupNorm(2), SEQUENCES),
    "PReLU": (layers.PReLU, SEQUENCES),
    "Standardize": (lambda: layers.Standardize(mean=np.arange(6), variance=np.arange(6)), SEQUENCES),
    "RandomShift": (lambda: layers.RandomShift(1), (3, 6, 6, 1)),
    "RandomFlip": (layers.RandomFlip, IMAGES),
    "RandomCrop": (lambda: layers.RandomCrop(4, 5), IMAGES),
    "RandomRotation": (lambda: layers.RandomRotation(0.2), IMAGES),
    "RandomBrightness": (lambda: layers.RandomBrightness(0.2), IMAGES),
    "RandomContrast": (lambda: layers.RandomContrast(0.2), IMAGES),
    "RandomCutout": (lambda: layers.RandomCutout(2), IMAGES),
    "RandomResizedCrop": (lambda: layers.RandomResizedCrop(0.3), IMAGES),
    "SignedRoot": (layers.SignedRoot, SEQUENCES),
    "Mixup": (lambda: layers.Mixup(1.0), IMAGES),
    "ResidualBlock": (lambda: layers.ResidualBlock(3, strides=2, activation="prelu"), IMAGES),
    "InceptionBlock": (lambda: layers.InceptionBlock((1, 2, 1, 1), normalization=None), IMAGES),
}
rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=48)
PICTURES = (rng.integers(40, size=(48, 8, 8, 1)) + 80 * LABELS[:, None, None, None]).astype("uint8")
TOKENS = rng.integers(1, 4, size=(48, 5)) * (np.arange(5) < rng.integers(2, 6, size=(48, 1)))
TAGS = np.maximum(TOKENS - 1, 0)


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_passes_the_public_checks(name):
    make, shape = LAYERS[name]
    check_layer(make(), shape)
    if name not in (
        "RandomRotation",
        "RandomResizedCrop",
    ):  # TensorFlow only approximates the gradient of a warp
        assert check_gradients(make(), shape, directions=1) < 1e-6


@pytest.fixture
def policy(request):
    keras.utils.set_random_seed(0)
    keras.config.set_dtype_policy(request.param)
    yield
    keras.config.set_dtype_policy("float32")


def image_model(optimizer):
    penalty, limit = regularizers.L2(0.1, examples=48), regularizers.MaxNorm(3)
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1), dtype="uint8"),
            *[make() for name, (make, _) in LAYERS.items() if name.startswith("Random")],
            layers.Standardize(mean=100.0, variance=4000.0),
            keras.layers.Conv2D(32, 1, kernel_initializer=initializers.He(), kernel_regularizer=penalty),
            layers.BatchNorm(momentum=0.5),
            layers.PReLU(shared_axes=(1, 2)),
            keras.layers.GlobalAveragePooling2D(),
            layers.Dropout(0.1),
            keras.layers.Dense(3, kernel_initializer=initializers.Xavier("uniform"), kernel_constraint=limit),
        ]
    )
    loss = losses.SparseCategoricalCrossentropy(label_smoothing=0.1, class_weight={1: 2.0})
    model.compile(optimizer, loss, metrics=[metrics.MatthewsCorrelation(3)])
    return model


def tagger(optimizer):
    penalty = regularizers.L1(0.1, examples=48)
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(4, 8, initializers.LeCun(), mask_zero=True),
            layers.GroupNorm(2),
            layers.BatchNorm(momentum=0.5),
            layers.Dropout(0.1, spatial=True),
            layers.InstanceNorm(),
            layers.PReLU(keras.initializers.Constant(0.25), shared_axes=1),
            layers.LayerNorm(),
            keras.layers.Dense(3, kernel_regularizer=penalty),
        ]
    )
    model.compile(
        optimizer, losses.SparseCategoricalCrossentropy(ignore_class=-1), metrics=[metrics.CohensKappa(3)]
    )
    return model


@pytest.mark.parametrize("policy", ["mixed_float16"], indirect=True)
def test_fit_learns_images_with_loss_scaling_and_the_callbacks(policy):
    model = image_model(optimizers.SGD(0.05, 0.9))
    range_test, statistics = (
        callbacks.LearningRateRangeTest(steps=6),
        callbacks.LayerStatistics(PICTURES, LABELS, every=8),
    )
    before = model.get_weights()[0]
    model.fit(PICTURES, LABELS, 16, epochs=9, verbose=0, callbacks=[range_test])
    assert len(range_test.losses) >= 5
    np.testing.assert_array_equal(model.get_weights()[0], before)

    watchers = [statistics, callbacks.WeightDecay(0.01), callbacks.WeightAveraging(6, inputs=PICTURES)]
    model.fit(PICTURES, LABELS, 16, epochs=8, verbose=0, callbacks=watchers)
    assert np.mean(ops.convert_to_numpy(ops.argmax(model(PICTURES), 1)) == LABELS) > 0.9
    first, last = (entry["layers"][-1] for entry in json.loads(json.dumps(statistics.history)))
    assert 0 < last["gradient_norm"] < first["gradient_norm"]


@pytest.mark.parametrize("policy", ["mixed_bfloat16"], indirect=True)
def test_fit_learns_padded_sequences_and_more_padding_changes_no_score(policy):
    model = tagger(optimizers.RMSProp(schedules.OneCycle(0.05, 45), proximal_l1=0.001))
    stopping = callbacks.EarlyStopping("cohens_kappa", patience=None)
    model.fit(TOKENS, TAGS, 16, epochs=15, verbose=0, callbacks=[stopping])
    scores = model.evaluate(TOKENS, TAGS, 48, verbose=0, return_dict=True)
    assert scores["cohens_kappa"] > 0.7
    longer = [np.pad(array, ((0, 0), (0, 4))) for array in (TOKENS, TAGS)]
    assert model.evaluate(*longer, 48, verbose=0, return_dict=True) == pytest.approx(scores, rel=0.01)


@pytest.mark.parametrize("policy", ["mixed_bfloat16"], indirect=True)
def test_the_other_losses_and_schedules_train_and_reload(policy, tmp_path):
    heads = [
        losses.MeanSquaredError(),
        losses.MeanAbsoluteError(),
        losses.Huber(0.5),
        losses.BinaryCrossentropy(class_weight=[1, 2]),
        losses.CategoricalCrossentropy(label_smoothing=0.1),
    ]
    x, inputs = np.eye(3, dtype="float32")[LABELS], keras.Input((3,))
    model = keras.Model(inputs, [keras.layers.Dense(3)(inputs) for _ in heads])
    model.compile(optimizers.Adam(schedules.Cyclical(0.1, 30, 3), amsgrad=True, clipnorm=1.0), heads)
    history = model.fit(x, [x] * 5, 16, epochs=10, verbose=0).history
    assert all(curve[-1] < 0.6 * curve[0] for curve in history.values())
    model.save(tmp_path / "heads.keras")
    loaded = keras.saving.load_model(tmp_path / "heads.keras")
    assert loaded.evaluate(x, [x] * 5, 16, verbose=0) == model.evaluate(x, [x] * 5, 16, verbose=0)


FRESH_PROCESS = """
import json, os, random, sys, warnings
import keras, numpy as np

def settings():
    return [
        keras.config.floatx(), keras.config.epsilon(), keras.config.dtype_policy().name,
        keras.config.x64_mode(), keras.config.image_data_format(), dict(os.environ),
        list(warnings.filters), np.geterr(), random.getstate(), np.random.get_state()[1].tolist(),
    ]

before, modules = settings(), set(sys.modules)
import gradbook.nn
added = set(sys.modules) - modules
unchanged = settings() == before

data, results = np.load("data.npz"), {}
for name in ("images", "tagger"):
    model = keras.saving.load_model(f"{name}.keras")
    outputs = model(data[name])
    results[name] = {
        "outputs": keras.ops.convert_to_numpy(keras.ops.cast(outputs, "float32")).tolist(),
        "rate": keras.ops.convert_to_numpy(model.optimizer.learning_rate).item(),
        "state": [variable.numpy().tolist() for variable in model.optimizer.variables],
    }
print(json.dumps({"unchanged": unchanged, "added": sorted(added), **results}))
"""


@pytest.mark.parametrize("policy", ["mixed_bfloat16"], indirect=True)
def test_a_new_process_imports_nothing_else_changes_no_setting_and_loads_the_models(policy, tmp_path):
    trained = {
        "images": (image_model(optimizers.AdamW(schedules.Cosine(0.01, 9, 2))), PICTURES, LABELS),
        "tagger": (tagger(optimizers.SGD(schedules.Step(0.1, 6), 0.9, convention="sum")), TOKENS, TAGS),
    }
    for name, (model, x, y) in trained.items():
        model.fit(x, y, 16, verbose=0)
        model.save(tmp_path / f"{name}.keras")
    np.savez(tmp_path / "data.npz", images=PICTURES, tagger=TOKENS)
    environment = os.environ | {"KERAS_BACKEND": keras.backend.backend()}
    run = subprocess.run(
        [sys.executable, "-c", FRESH_PROCESS], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)

    assert found["unchanged"]
    packages = {name.partition(".")[0] for name in found["added"]} - set(sys.stdlib_module_names)
    assert packages <= {"gradbook", "keras", "numpy"}
    for name, (model, x, _) in trained.items():
        np.testing.assert_array_equal(
            found[name]["outputs"], ops.convert_to_numpy(ops.cast(model(x), "float32"))
        )
        assert found[name]["rate"] == ops.convert_to_numpy(model.optimizer.learning_rate).item()
        assert found[name]["state"] == [variable.numpy().tolist() for variable in model.optimizer.variables]
