import typing

import keras
import numpy as np
import pytest

from gradbook.errors import GradbookError
from gradbook.params.train import TrainParams
from gradbook.training.optimization import build_optimizer

CHOICES = [
    {key: name}
    for key in ("optimizer", "schedule")
    for name in typing.get_args(TrainParams.model_fields[key].annotation)
]


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_every_optimizer_and_schedule_works_by_name_and_decays_only_kernels(choice):
    optimizer = build_optimizer(TrainParams(**choice, weight_decay=0.5), total_steps=100, examples=10)
    kernel, bias = (
        keras.Variable(np.ones((1, 1), "float32"), name="kernel"),
        keras.Variable([1.0], name="bias"),
    )
    rate = float(keras.ops.convert_to_numpy(optimizer.learning_rate))
    optimizer.apply([keras.ops.zeros((1, 1)), keras.ops.zeros(1)], [kernel, bias])
    assert 0 < rate <= 0.003
    assert (kernel.numpy().item(), bias.numpy().item()) == pytest.approx((1 - 0.5 * rate, 1), abs=1e-7)


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"optimizer_options": {"beta2": 0.9}}, 'Did you mean "beta_2"'),
        ({"optimizer_options": {"beta_2": 2}}, r"train\.optimizer_options: `beta_2` must be"),
        ({"schedule": "step", "schedule_options": {"decay": 0.9}}, "Did you mean"),
    ],
)
def test_a_wrong_option_names_its_key(train, message):
    with pytest.raises(GradbookError, match=message):
        build_optimizer(TrainParams(**train), 100, 10)
