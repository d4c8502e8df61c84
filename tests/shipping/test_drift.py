import contextlib
import json

import numpy as np
import pytest
from typer.testing import CliRunner

import gradbook
from gradbook.cli.app import build_app
from gradbook.errors import GradbookError


def drift(project, table, *options):
    table.drop(columns=["returned", "refund"]).to_csv(project.path / "new.csv", index=False)
    with contextlib.chdir(project.path):
        return CliRunner().invoke(build_app(), ["drift", "new.csv", *options], catch_exceptions=False)


def test_the_exit_status_tells_cron_and_the_text_names_the_column(shop, orders):
    usual = orders(500, seed=1)
    later = usual.assign(placed=usual["placed"] + np.timedelta64(7 * 52 * 2, "D"))
    calm = drift(shop, usual)
    assert (calm.exit_code, calm.stdout.startswith("No drift")) == (0, True)
    assert "placed" not in [
        each["signal"] for each in json.loads(drift(shop, later, "--json").stdout)["shifts"]
    ]

    older = drift(shop, usual.assign(**{"age (years)": usual["age (years)"] + 10}))
    assert (older.exit_code, "age (years): higher" in older.stdout) == (3, True)


def test_samples_of_the_training_distribution_seldom_raise_an_alarm(shop, orders):
    model = gradbook.load(shop.path / "models")
    assert sum(model.drift(orders(200, seed)).drifted for seed in range(1, 21)) <= 1


def test_darkened_pictures_have_drifted_and_others_have_not(bars, shapes):
    model, pictures = gradbook.load(bars.path / "models"), shapes(100, seed=1)[0]
    assert not model.drift(pictures).drifted
    found = {shift.signal: shift for shift in model.drift((0.7 * pictures).astype("uint8")).shifts}
    assert (found["image: brightness"].drifted, found["image: brightness"].change) == (True, "lower")
    assert any(shift.drifted for name, shift in found.items() if name.startswith("embedding"))


def test_what_the_model_has_never_seen_is_listed_first_and_once(bars, shapes):
    pictures = shapes(60, seed=1)[0]
    pictures[[7, 30]] = 100  # neither upright nor lying
    listed = gradbook.load(bars.path / "models").drift(pictures).to_label["input"].tolist()
    assert (listed[0], len(listed)) == ("input, row 8", 59)


def test_too_few_examples_are_refused(shop, orders):
    with pytest.raises(GradbookError, match="5 examples are too few"):
        gradbook.load(shop.path / "models").drift(orders(5))
