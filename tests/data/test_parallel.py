import pytest

from gradbook.data import parallel


@pytest.mark.parametrize("quick", [0, 60], ids=["in threads", "in turn"])
@pytest.mark.parametrize("count", [0, 1, 15, 16, 200])
def test_results_keep_their_order_and_the_first_error_is_raised(monkeypatch, quick, count):
    monkeypatch.setattr(parallel, "QUICK", quick)
    items = list(range(count))
    assert parallel.parallel_map(str, items) == list(map(str, range(count)))
    with pytest.raises(ValueError, match="'first'"):
        parallel.parallel_map(int, [*items, "first", "second"])
