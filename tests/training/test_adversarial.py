import keras
import numpy as np
import pytest
from keras import ops
from scipy.special import expit

from gradbook.params.train import TrainParams
from gradbook.training.adversarial import Verdict, adversarial
from gradbook.training.engines import engine_type
from gradbook.training.sampling import Passes, Shuffled
from gradbook.training.trainer import Trainer


@pytest.mark.parametrize(("game", "turns", "momentum"), [("non_saturating", 2, 0.4), ("minimax", 1, 0.0)])
def test_the_game_is_the_one_played_by_hand(game, turns, momentum):
    """The generator draws the number g, the data is the number 2, and the discriminator's logit is d·x."""
    model, discriminator = (
        keras.Sequential(
            [keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")]
        )
        for _ in range(2)
    )
    descent = {"optimizer": "sgd", "momentum": 0, "weight_decay": 0, "schedule": "constant", "warmup": 0}
    own = {"adversarial_loss": game, "discriminator_steps": turns, "generator_average": momentum}
    train = TrainParams(batch_size=2, passes=6, learning_rate=0.1, discriminator_rate=3, **descent, **own)
    objective = adversarial(
        model,
        discriminator,
        lambda batch: Verdict(discriminator(batch["x"])),
        lambda generator, batch: Verdict(discriminator(generator(ops.ones_like(batch["x"])))),
        train,
        examples=4,
    )
    Trainer(engine_type()(on_gpu=False), model, objective, {"x": np.full((4, 1), 2, "float32")}).fit(0, 1)

    g = d = average = 1.0
    for step in range(1, 13):
        for _ in range(turns):
            d -= 0.3 * (2 * (expit(2 * d) - 1) + g * expit(g * d))
        g -= 0.1 * d * (-expit(g * d) if game == "minimax" else expit(g * d) - 1)
        average += max(1 - momentum, 10 / (9 + step)) * (g - average)
    assert discriminator.get_weights()[0].item() == pytest.approx(d, abs=1e-5)
    assert model.get_weights()[0].item() == pytest.approx(average, abs=1e-5)


def test_an_epoch_of_passes_holds_each_example_once_a_pass_in_new_orders():
    sampler = Passes(Shuffled(10, 4), 3)
    plan = sampler.plan(0, 1)
    assert np.diff(plan.bounds).tolist() == [4, 4, 2] * 3
    assert plan.steps == sampler.steps(1)
    orders = np.concatenate([sampler.plan(0, 0).rows, plan.rows]).reshape(6, 10)
    assert (np.sort(orders) == np.arange(10)).all()
    assert len(np.unique(orders, axis=0)) == 6
