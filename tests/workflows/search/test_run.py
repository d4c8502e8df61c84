"""Whole searches, with a formula standing in for training so that the right answer is known."""

import math

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from gradbook.errors import GradbookError
from gradbook.training.trainer import DivergedError
from gradbook.workflows.own_data import prepare_apart
from gradbook.workflows.search import trial
from gradbook.workflows.search.processes import divide
from gradbook.workflows.search.run import search

RATE = "train.learning_rate"
WIDE = {RATE: 1e-5, "search.ranges": {RATE: {"low": 1e-5, "high": 1.0}}, "search.finalists": 2}


def peaked(rate, seed):
    return 0.9 - 0.05 * abs(math.log10(rate) + 2)


@pytest.fixture
def training(monkeypatch):
    """Replaces training by `training.score(rate, seed)`, and lists each (rate, seed) in `training.calls`."""

    class Training:
        stop_training = False

        def __init__(self):
            self.score, self.calls = peaked, []

        def __call__(self, plan, changes, watch):
            rate, scores = changes.get(RATE, plan.params.train.learning_rate), []
            watch.set_params({"epochs": 2})
            watch.set_model(self)
            for seed in range(changes["seed"], changes["seed"] + changes["train.runs"]):
                scores.append(self.score(rate, seed))
                self.calls.append((rate, seed))
                watch.on_train_begin()
                for epoch in range(2):
                    watch.on_epoch_end(epoch, {"val_accuracy": scores[-1]})
            return scores, [[score] * 9 for score in scores]

    monkeypatch.setattr(trial, "_dev_scores", stand_in := Training())
    monkeypatch.setattr(trial, "MARKS", 8)
    monkeypatch.setattr("keras.utils.clear_session", lambda: None)
    return stand_in


def searched(tables):
    rows = pd.read_csv(tables / "trials.csv")
    return rows[rows.phase == "search"]


def test_an_interrupted_search_resumes_to_the_same_trials_and_repeats_none(project, training):
    settings = WIDE | {"search.trials": 11}
    verdict, tables = search(project(settings))
    uninterrupted, training.calls = training.calls, []

    def interrupted(rate, seed):
        if len(training.calls) == 9:
            raise KeyboardInterrupt
        return peaked(rate, seed)

    training.score = interrupted
    with pytest.raises(KeyboardInterrupt):
        search(project(settings, "second"))
    training.score = peaked
    assert search(project(settings, "second"))[0] == verdict
    assert search(project(settings, "second"))[0] == verdict
    assert training.calls == uninterrupted

    rows = searched(tables)
    assert rows[RATE][0] == 1e-5
    assert verdict.changes == {RATE: rows[RATE][np.abs(np.log10(rows[RATE]) + 2).idxmin()]}
    assert verdict.comparison.verdict == "better"
    pruned, complete = (rows[rows.outcome == outcome] for outcome in ("pruned", "complete"))
    assert set(pruned.epochs) == {1}
    assert max(peaked(rate, 0) for rate in pruned[RATE]) < complete.accuracy.max()


def test_a_trial_that_won_on_a_lucky_seed_is_not_named(project, training):
    training.score = lambda rate, seed: 0.8 if rate == 1e-5 else 0.9 if seed == 0 else 0.7
    verdict, _ = search(project(WIDE | {"search.trials": 2, "train.runs": 2}))
    assert (verdict.trial, verdict.changes) == (0, {})
    assert "No trial beat the current params" in verdict.text
    assert [seed for _, seed in training.calls] == [0, 0, 2, 3, 4, 2, 3, 4]


def test_a_gain_smaller_than_the_spread_of_seeds_is_called_noise(project, training):
    training.score = lambda rate, seed: 0.8 + 0.01 * seed + 0.001 * (rate != 1e-5)
    verdict, _ = search(project(WIDE | {"search.trials": 2}))
    assert verdict.trial == 1
    assert "within noise of the current params" in verdict.text


def test_current_params_that_diverge_are_beaten_by_any_that_train(project, training):
    def diverging(rate, seed):
        if rate == 1e-5:
            raise DivergedError
        return 0.5

    training.score = diverging
    verdict, tables = search(project(WIDE | {"search.trials": 2}))
    assert searched(tables).outcome.tolist() == ["diverged", "complete"]
    assert (verdict.trial, verdict.comparison) == (1, None)


def test_a_setting_that_cannot_be_built_is_reported_and_the_search_goes_on(project, training):
    def refusing(rate, seed):
        if rate != 1e-5:
            raise GradbookError("params.yaml: these do not go together.")
        return 0.5

    training.score = refusing
    verdict, _ = search(project(WIDE | {"search.trials": 3}))
    assert "1 complete, 2 invalid.\nTrial 1 was invalid: these do not go together." in verdict.text


def test_a_setting_drawn_twice_trains_once_and_more_trials_carry_on(project, training):
    settings = {RATE: 0.1, "search.ranges": {RATE: {"choices": [0.1, 0.01]}}, "search.seeds": 2}
    search(project(settings | {"search.trials": 4}))
    verdict, tables = search(project(settings | {"search.trials": 6}))
    assert len(searched(tables)) == 6
    assert sorted(training.calls) == [(rate, seed) for rate in (0.01, 0.1) for seed in range(3)]
    assert verdict.changes == {RATE: 0.01}


def test_other_params_data_or_code_start_another_search(project, training):
    settings = WIDE | {"search.trials": 2, "train.callbacks": ["mine:watcher"]}
    first = project(settings)
    (first.root / "mine.py").write_text("watcher = 1")
    names = [search(first)[1], search(project(settings | {"train.warmup": 0.2}))[1]]
    (first.root / "mine.py").write_text("watcher = 2")
    names.append(search(project(settings))[1])
    table = first.root / "rows.csv"
    table.write_text(table.read_text().replace("up", "down", 1))
    names.append(search(project(settings))[1])
    assert len(set(names)) == 4
    assert training.calls.count((1e-5, 0)) == 4


def test_the_searchs_data_follows_the_params_and_has_no_test_set(project):
    for share in (0.3, 0.2):
        now = project({"split.dev": share})
        prepared = prepare_apart(now, now.scratch)
        assert len(prepared.arrays("dev")["target"]) == 400 * share
        assert prepared.arrays("test") == {}


def test_a_second_search_in_one_folder_is_refused(project):
    here = project()
    (here.scratch / "search").mkdir(parents=True)
    with FileLock(here.scratch / "search" / "lock"), pytest.raises(GradbookError, match="Another search"):
        search(here)


def test_workers_divide_the_cores():
    assert divide([0, 1, 4, 5, 6], 2) == [[0, 1], [4, 5, 6]]
    assert divide([0, 1], 8) == [[0], [1]]
