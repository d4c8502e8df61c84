import keras
import numpy as np
import pytest
from keras import layers, ops

SHAPE = (8, 12, 3)


class Weights:
    """One small network, in NumPy and written in Keras in each of the ways that people write one.

    x / 255 → 1×1 convolution → ReLU → 2×2 mean pooling → global mean → dense
    """

    def __init__(self):
        random = np.random.default_rng(0)
        self.conv = [random.normal(size=(1, 1, 3, 5)), random.normal(size=5) * 0.3]
        self.dense = [random.normal(size=(5, 4)) * 3, random.normal(size=4)]
        self.images = random.integers(0, 256, (5, *SHAPE)).astype("uint8")

    def before_relu(self, images):
        return images / 255 @ self.conv[0][0, 0] + self.conv[1]

    def maps(self, images):
        return np.maximum(self.before_relu(images), 0).reshape(-1, 4, 2, 6, 2, 5).mean(axis=(2, 4))

    def logits(self, images):
        return self.maps(images).mean(axis=(1, 2)) @ self.dense[0] + self.dense[1]

    def slopes(self, images, logit_weights):
        """The gradient for the pixels of each example's weighted sum of logits."""
        by_channel = (logit_weights @ self.dense[0].T)[:, None, None] / (8 * 12)
        return (by_channel * (self.before_relu(images) > 0)) @ self.conv[0][0, 0].T / 255

    def model(self, style):
        conv = layers.Conv2D(5, 1, activation="relu", name="conv")
        dense = layers.Dense(4, activation="softmax" if style in ("softmax", "subclassed") else None)
        conv.build((None, *SHAPE))
        dense.build((None, 5))
        conv.set_weights(self.conv)
        dense.set_weights(self.dense)
        # In training mode the flip and the dropout would change every answer.
        body = [layers.Rescaling(1 / 255), layers.RandomFlip(), conv, layers.AveragePooling2D(2)]
        head = [layers.GlobalAveragePooling2D(), layers.Dropout(0.5), dense]
        if style == "subclassed":
            return Subclassed(keras.Sequential(body, name="backbone"), head)
        if style == "sequential":
            return keras.Sequential([keras.Input(SHAPE, dtype="uint8"), *body, *head, layers.Softmax()])
        if style == "nested":
            inner = keras.Input(SHAPE, dtype="uint8")
            body = [keras.Model(inner, chained(body, inner), name="backbone")]
        inputs = keras.Input(SHAPE, dtype="float32" if style == "softmax" else "uint8")
        outputs = chained([*body, *head], inputs)
        return keras.Model(inputs, ops.log_softmax(outputs) if style == "ops" else outputs)


class Subclassed(keras.Model):
    def __init__(self, backbone, head):
        super().__init__()
        self.backbone, self.head = backbone, head

    def call(self, inputs):
        return chained(self.head, self.backbone(inputs))


def chained(steps, x):
    for step in steps:
        x = step(x)
    return x


@pytest.fixture(scope="session")
def known():
    return Weights()


@pytest.fixture(scope="session", params=["logits", "softmax", "sequential", "nested", "subclassed", "ops"])
def any_model(request, known):
    return known.model(request.param)


@pytest.fixture(scope="session")
def linear():
    """Makes a model that is one dense layer over the flattened input."""

    def make(kernel, shape, bias=0.0, activation=None, dtype="float32"):
        dense = layers.Dense(kernel.shape[1], activation)
        model = keras.Sequential(
            [keras.Input(shape, dtype=dtype), layers.Rescaling(1.0), layers.Flatten(), dense]
        )
        dense.set_weights([kernel, np.broadcast_to(bias, kernel.shape[1])])
        return model

    return make
