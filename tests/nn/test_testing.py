"""Each of the public checks catches the mistake that it is there for."""

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn.testing import check_gradients, check_layer


class Scale(keras.Layer):
    def __init__(self, offset=0.0, **kwargs):
        super().__init__(**kwargs)
        self.offset = offset

    def build(self, shape):
        self.gain = self.add_weight(shape[-1:], "ones", name="gain")

    def call(self, x):
        return x * self.gain + self.offset

    def compute_output_shape(self, shape):
        return shape

    def get_config(self):
        return super().get_config() | {"offset": self.offset}


class NeedsAnArgument(Scale):
    def __init__(self, size, **kwargs):
        super().__init__(**kwargs)


class ForgetsAnArgument(Scale):
    def get_config(self):
        return {key: value for key, value in super().get_config().items() if key != "offset"}


class WrongShape(Scale):
    def call(self, x):
        return x[..., :1]


class AlwaysRandom(Scale):
    def call(self, x):
        return keras.random.dropout(x, 0.5)


class AlwaysCounts(Scale):
    def call(self, x):
        self.gain.assign(self.gain + 1)
        return x


class AlwaysCentres(Scale):
    def call(self, x):
        return x - ops.mean(x, axis=0)


class IgnoresThePolicy(Scale):
    def call(self, x):
        return ops.cast(x, "float32")


class HidesASublayer(Scale):
    def build(self, shape):
        self.hidden = lambda x, layer=keras.layers.Dense(shape[-1]): layer(x)  # noqa: B008

    def call(self, x):
        return self.hidden(x)


class LosesTheMask(Scale):
    def compute_mask(self, x, previous_mask):
        return None if previous_mask is None else ops.ones_like(previous_mask)


class WrongGradient(Scale):
    def call(self, x):
        return x * ops.stop_gradient(self.gain) + 0.99 * ops.stop_gradient(x) * (
            self.gain - ops.stop_gradient(self.gain)
        )


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda: NeedsAnArgument(3), "cannot be rebuilt"),
        (lambda: ForgetsAnArgument(2.0), "offset"),
        (WrongShape, "declares the shape"),
        (AlwaysRandom, "random when"),
        (AlwaysCounts, "changes its weights"),
        (AlwaysCentres, "rest of its batch"),
        (IgnoresThePolicy, "declares bfloat16 but returns float32"),
        (HidesASublayer, "after saving and loading"),
        (LosesTheMask, "loses the mask"),
    ],
)
def test_check_layer_catches(layer, message):
    with pytest.raises(AssertionError, match=message):
        check_layer(layer(), (3, 4, 5))


def test_sound_layers_pass_and_nothing_is_left_changed():
    layer = Scale(2.0)
    check_layer(layer, (3, 4, 5))
    check_layer(AlwaysCentres(), (3, 4), mixes_examples=True)
    check_layer(keras.layers.Add(), [np.ones((2, 3), "float32")] * 2)
    assert check_gradients(layer, (3, 4)) < 1e-7
    assert check_gradients(keras.layers.Embedding(4, 2), np.array([[1, 1, 3]])) < 1e-7
    assert check_gradients(keras.Sequential([keras.layers.Dense(3, "tanh"), Scale()]), (2, 4)) < 1e-7
    assert not layer.built
    assert (keras.config.floatx(), keras.config.dtype_policy().name) == ("float32", "float32")


def test_check_gradients_catches_an_error_of_one_percent_and_names_the_weight():
    with pytest.raises(AssertionError, match="gain is wrong"):
        check_gradients(WrongGradient(), (3, 4))
    with pytest.raises(AssertionError, match="input 0 is wrong"):
        check_gradients(lambda x: x * ops.stop_gradient(x), (3,))
