import numpy as np
import pytest
from keras import ops

from gradbook.explain.adversary import Adversary
from gradbook.nn.replicas import batch_share

RANDOM = np.random.default_rng(0)
IMAGES, SLOPES = RANDOM.integers(0, 256, (200, 3, 3, 1)).astype("uint8"), RANDOM.normal(size=(3, 3, 1))


def attacked(images=IMAGES, steps=5, share=1.0):
    adversary = Adversary(0.2, steps, share)
    adversary.seed_generator.state.assign([1, 0])
    found = adversary.perturb(
        {"image": ops.convert_to_tensor(images)}, lambda x: ops.sum(x["image"] * SLOPES.astype("float32"))
    )
    return ops.convert_to_numpy(found["image"])


def test_several_steps_reach_the_worst_corner_of_a_linear_loss():
    np.testing.assert_array_equal(attacked(), np.clip(IMAGES + 51 * np.sign(SLOPES), 0, 255))
    assert attacked().dtype == np.uint8


def test_one_step_starts_at_random_and_stays_within_epsilon():
    moves = (attacked(steps=1).astype(int) - IMAGES) * np.sign(SLOPES)
    inner = moves[(IMAGES > 51) & (IMAGES < 204)]
    assert (inner.min(), inner.max()) == (13, 51)  # from -ε + 1.25 ε, to ε
    assert np.mean(inner == 51) == pytest.approx(0.625, abs=0.05)


def test_only_a_share_is_attacked_and_replicas_choose_the_same_rows():
    whole = attacked(steps=1, share=0.3)
    assert np.mean((whole != IMAGES).any(axis=(1, 2, 3))) == pytest.approx(0.3, abs=0.08)
    with batch_share(120, 200):
        np.testing.assert_array_equal(attacked(IMAGES[120:], steps=1, share=0.3), whole[120:])
