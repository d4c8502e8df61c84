import numpy as np
import pytest

from gradbook.training.feeding import Streamed
from gradbook.training.sampling import Shuffled
from gradbook.training.topping_up import Stacked, ToppedUp


def batches(plan):
    return np.split(plan.rows, plan.bounds[1:-1])


@pytest.mark.parametrize("spare", [2, 100])
def test_each_batch_keeps_its_labelled_rows_and_gains_spare_ones(spare):
    plain = Shuffled(10, 4)
    sampler = ToppedUp(plain, range(10, 10 + spare), extra=3)
    plan = sampler.plan(seed=1, epoch=2)
    assert [batch[:-3].tolist() for batch in batches(plan)] == [b.tolist() for b in batches(plain.plan(1, 2))]
    added = np.concatenate([batch[-3:] for batch in batches(plan)])
    assert set(added) <= set(sampler.spare)
    assert len(set(added)) == min(spare, 9)
    assert sampler.plan(1, 2).rows.tolist() == plan.rows.tolist() != sampler.plan(1, 3).rows.tolist()


def test_stacked_arrays_read_and_stream_as_one():
    whole = np.arange(30, dtype=np.int32).reshape(15, 2)
    stacked = Stacked(whole[:4], whole[4:])
    np.testing.assert_array_equal(np.asarray(stacked), whole)
    np.testing.assert_array_equal(stacked[2:7], whole[2:7])
    np.testing.assert_array_equal(stacked[np.array([9, 0, 4]), :1], whole[[9, 0, 4], :1])
    plan = ToppedUp(Shuffled(4, 2), range(4, 15), extra=3).plan(0, 0)
    (block,) = Streamed({"x": stacked}).blocks(plan, 0)
    np.testing.assert_array_equal(np.asarray(block.data["x"])[block.plan.rows], whole[plan.rows])
