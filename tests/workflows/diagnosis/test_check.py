import re

import pytest

from gradbook.cli.check import check
from gradbook.errors import GradbookError


def test_check_shows_the_network_and_overfits_without_touching_the_outputs(new_study, customers):
    table = customers(200)[["x", "y", "z", "label"]]
    study = new_study({"model.dropout": 0.8, "train.l2": 500.0}).tables(customers=table).set({})
    printed = study.call(check)
    assert re.search(r"Dense +\(batch, 16\) +64\n", printed)  # 3 × 16 + 16
    assert re.search(r"total +98\n", printed)  # and 16 × 2 + 2
    assert "overfits one batch" in printed
    assert {path.name for path in study.path.iterdir()} == {"params.yaml", "raw", ".gradbook"}


def test_check_fails_when_the_network_cannot_learn(new_study, customers):
    study = new_study({"train.learning_rate": 1e-8}).tables(customers=customers(200)).set({})
    with pytest.raises(GradbookError, match="cannot overfit one batch"):
        study.call(check)
