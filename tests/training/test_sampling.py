import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gradbook.training.sampling import Shuffled


@settings(max_examples=100, derandomize=True, database=None)
@given(
    examples=st.integers(4, 200), size=st.integers(4, 64), growth=st.integers(1, 8), cut=st.integers(0, 50)
)
def test_each_example_comes_once_per_epoch_however_the_epoch_is_cut(examples, size, growth, cut):
    sampler = Shuffled(examples, size, epochs=2, growth=growth)
    plan = sampler.plan(seed=0, epoch=1)
    assert (plan.steps, plan.accumulation) == (sampler.steps(1), growth)
    assert np.diff(plan.bounds).min() >= 2

    plan = plan.for_replicas(4)
    assert np.diff(plan.bounds).min() >= 4
    cut %= plan.steps
    parts = [plan.part(0, cut), plan.part(cut, plan.steps)]
    assert sorted(np.concatenate([part.rows for part in parts])) == list(range(examples))
    assert sum(part.steps for part in parts) == plan.steps


def test_the_order_follows_seed_and_epoch():
    orders = [tuple(Shuffled(50, 8).plan(*key).rows) for key in [(0, 0), (0, 1), (1, 0), (0, 0)]]
    assert len(set(orders)) == 3
    assert orders[0] == orders[3]
