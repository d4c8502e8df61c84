import numpy as np
import pandas as pd
import pytest

from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.supervised.task import Supervised

ROWS = 1500


def suggested(tmp_path, table, **data):
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    given = {"data": {"source": "files", "path": str(tmp_path / "t.csv"), **data}}
    examples, params = Supervised.survey(with_changes(Params(), given), {})
    task = Supervised.fit(examples, params)
    params = with_changes(params, task.suggest(params, examples))
    return params, dict(task.account(params))


@pytest.mark.parametrize(
    ("counts", "metric"), [([95, 5], "macro_f1"), ([70, 30], "accuracy"), ([49, 49, 2], "accuracy")]
)
def test_accuracy_is_not_the_metric_where_one_class_dwarfs_the_rest(tmp_path, counts, metric):
    labels = np.repeat(list("abc")[: len(counts)], counts)
    params, told = suggested(tmp_path, {"x": np.arange(100) / 8, "label": labels})
    assert params.evaluate.metric == told["metric"] == metric


@pytest.mark.parametrize("kind", ["number", "class"])
def test_many_rare_values_are_ignored_only_where_they_say_nothing(tmp_path, kind):
    random = np.random.default_rng(0)
    x, (shop, ticket, given) = random.normal(size=ROWS), random.integers(150, size=(3, ROWS))
    # Beside x, the shop's part is too small to show in the target itself.
    label = (
        10 * x + random.normal(size=150)[shop] if kind == "number" else x + random.normal(size=150)[shop] > 0
    )
    codes = {"shop": shop, "ticket": ticket, "given": given}
    columns = {name: [f"k{code}" for code in values] for name, values in codes.items()}
    params, told = suggested(tmp_path, columns | {"x": x, "label": label}, columns={"given": "category"})
    assert [params.data.columns[name] for name in codes] == ["category", "ignore", "category"]
    assert told["category"] == "shop, given"
    assert told["ignore"].startswith("ticket")
