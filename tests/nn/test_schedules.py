"""The schedules. Their curves are compared with the reference's and PyTorch's elsewhere."""

import keras
import numpy as np
import pytest

from gradbook.nn import schedules

NAMES = ["Constant", "Exponential", "Step", "InverseTime", "Cyclical", "Cosine", "Linear", "OneCycle"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("total", "warmup"), [(1, 0), (1, 1), (2, 1), (3, 0), (100, 10), (100, 100)])
def test_every_step_of_any_run_has_a_usable_rate_also_after_serializing(name, total, warmup):
    schedule = getattr(schedules, name)(0.5, total, warmup)
    rates = np.array(schedule(np.arange(total)))
    assert (rates > 0).all()
    assert (rates <= 0.5).all()
    copy = keras.optimizers.schedules.deserialize(keras.optimizers.schedules.serialize(schedule))
    np.testing.assert_array_equal(copy(np.arange(total)), rates)


def test_warm_up_then_linear_decay():
    rates = schedules.Linear(1.0, 6, warmup_steps=2)(np.arange(8))
    np.testing.assert_allclose(rates, [0.5, 1, 1, 0.75, 0.5, 0.25, 0, 0])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Exponential", {"decay_rate": 0.5}),
        ("Exponential", {"decay_rate": 0.5, "staircase": True}),
        ("InverseTime", {"decay_rate": 0.5, "staircase": True, "name": "rate"}),
        ("Cosine", {"alpha": 0.2}),
        ("Cosine", {"alpha": 0.2, "warmup_target": 0.7, "warmup_steps": 4}),
    ],
)
def test_keras_keywords_mean_what_they_mean_in_keras(name, options):
    ours, theirs = (
        make(initial_learning_rate=0.3, decay_steps=7, **options)
        for make in (getattr(schedules, name), getattr(keras.optimizers.schedules, f"{name}Decay"))
    )
    np.testing.assert_allclose([ours(t) for t in range(16)], [theirs(t) for t in range(16)], rtol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: schedules.Cosine(0.1), "needs `total_steps`"),
        (lambda: schedules.Cosine(0.1, 10, 11), "`warmup_steps`"),
        (lambda: schedules.Exponential(0.1, 100, 0.96), "go by keyword"),
        (lambda: schedules.Linear(-0.1, 10), "0 or more"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
