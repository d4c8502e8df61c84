import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import layers
from gradbook.params.train import TrainParams
from gradbook.training.engines import engine_type
from gradbook.training.objective import Loss
from gradbook.training.optimization import minimize
from gradbook.training.trainer import Trainer


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 160)).astype("float32")
    return {"x": x, "y": x[:, :1] * 2 + 1}


@pytest.fixture
def new_trainer(data):
    """Least squares by a small network that is random and stateful, unless it is `linear`."""

    def new(linear=False, arrays=data, **train):
        keras.utils.set_random_seed(0)
        hidden = [keras.layers.Dense(8), layers.BatchNorm(), keras.layers.ReLU(), layers.Dropout(0.3)]
        model = keras.Sequential([keras.Input((160,)), *([] if linear else hidden), keras.layers.Dense(1)])

        def loss(batch):
            errors = model(batch["x"], training=True) - batch["y"]
            return Loss(ops.sum(errors**2), ops.shape(errors)[0])

        params = TrainParams(**{"epochs": 3, "batch_size": 8} | train)
        return Trainer(engine_type()(on_gpu=False), model, minimize(model, loss, params, 50), arrays)

    return new
