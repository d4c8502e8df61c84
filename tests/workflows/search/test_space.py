import numpy as np
import optuna
import pytest

from gradbook.errors import GradbookError
from gradbook.params import Params, parse_params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text
from gradbook.tasks import load_task
from gradbook.workflows.own_data import prepare_apart
from gradbook.workflows.search.sampling import sampler_for
from gradbook.workflows.search.space import current_values, positions, search_space


@pytest.fixture
def space(project):
    base = project()
    task = load_task("classification", prepare_apart(base, base.scratch).summary["preprocessing"])
    return lambda changes: search_space(with_changes(base.params, changes), task)


def draws(dimension, count=300, sampler=None):
    study = optuna.create_study(sampler=sampler or optuna.samplers.RandomSampler(0))
    return [dimension.draw(study.ask()) for _ in range(count)]


def test_a_new_params_file_has_no_search_section():
    assert "search" not in params_text(Params())


def test_usual_ranges_are_centred_on_the_current_values(space):
    changes = {"train.learning_rate": 0.02, "train.momentum": 0.97, "model.dropout": 0.3}
    found = {each.key: each.extremes for each in space(changes)}
    assert found == {
        "train.learning_rate": [0.002, 0.2],
        "train.weight_decay": [0.001, 0.1],
        "train.momentum": [0.91, 0.99],
        "train.batch_size": [16, 32, 64],
        "model.dropout": [0.1, 0.5],
    }
    current = current_values(space(changes), with_changes(Params(), changes | {"train.batch_size": 32}))
    assert len(positions(space(changes), current)) == 5


def test_usual_ranges_leave_out_what_is_off_or_unused(space):
    keys = [each.key for each in space({"train.optimizer": "rmsprop", "train.weight_decay": 0.0})]
    assert keys == ["train.learning_rate", "train.batch_size", "model.dropout"]


def test_a_key_that_changes_what_the_metric_means_is_not_searched(space, monkeypatch):
    monkeypatch.setattr("gradbook.tasks.task.Task.scoring_keys", lambda *_: frozenset({"model.dropout"}))
    assert "model.dropout" not in [each.key for each in space({})]
    with pytest.raises(GradbookError, match="how trials are judged"):
        space({"search.ranges": {"model.dropout": {"low": 0, "high": 0.5}}})


def test_each_decade_of_the_rate_gets_an_equal_share(space):
    (rate,) = space({"search.ranges": {"train.learning_rate": {"low": 1e-4, "high": 0.1}}})
    assert np.histogram(draws(rate), [1e-4, 1e-3, 1e-2, 0.1])[0] == pytest.approx([100] * 3, abs=25)


@pytest.mark.parametrize("key", ["train.momentum", "train.optimizer_options.beta_2"])
def test_each_decade_of_one_minus_beta_gets_an_equal_share(space, key):
    (beta,) = space({"search.ranges": {key: {"low": 0.9, "high": 0.999}}})
    assert np.histogram(draws(beta), [0.9, 0.99, 0.999])[0] == pytest.approx([150] * 2, abs=25)


def test_the_keys_own_type_decides_whether_values_are_whole(space):
    ranges = {"train.epochs": {"low": 1, "high": 3}, "train.l2": {"low": 1, "high": 3}}
    epochs, l2 = space({"search.ranges": ranges})
    assert set(draws(epochs, 30)) == {1, 2, 3}
    assert len(set(draws(l2, 30))) > 20


def test_choices_may_be_lists(space):
    (units,) = space({"search.ranges": {"model.units": {"choices": [[4], [4, 4]]}}})
    assert set(map(tuple, draws(units, 20))) == {(4,), (4, 4)}


@pytest.mark.parametrize(("number", "low", "high"), [(3, -8, 0), (4, -6, -2), (6, -5, -3)])
def test_coarse_to_fine_halves_the_range_around_the_best(space, number, low, high):
    (rate,) = space({"search.ranges": {"train.learning_rate": {"low": 1e-8, "high": 1}}})
    params = parse_params({"search": {"method": "coarse_to_fine", "trials": 8}})
    decades = np.log10(draws(rate, 100, sampler_for(number, params, {"train.learning_rate": 1e-4})))
    assert low <= decades.min() < low + 0.4
    assert high - 0.4 < decades.max() <= high


@pytest.mark.parametrize(
    ("key", "given", "message"),
    [
        ("train.learning_rate", {"low": 0.01, "high": 0.1, "scale": "linear"}, "on the log scale"),
        ("train.momentum", {"low": 0.8, "high": 0.99, "scale": "linear"}, "on the log_complement scale"),
        ("train.l2", {"low": 0, "high": 1, "scale": "log"}, "low must be above 0"),
        ("train.learning_rate", [0.001, 0.1], "a range such as"),
        ("train", {"epochs": {"low": 1, "high": 2}}, "must be a dotted key"),
        ("train.epochs", {"low": 3, "high": 3}, "low below its high"),
        ("train.epochs", {"low": 3}, "must be either"),
        ("train.epochs", {"choices": [3]}, "two choices"),
        ("train.learning_rat", {"low": 0.01, "high": 0.1}, 'Did you mean "learning_rate"'),
        ("model.dropout", {"low": 0, "high": 1}, "cannot be 1"),
        ("augment.shift", {"low": 0, "high": 2}, "the data has no image"),
        ("split.seed", {"low": 0, "high": 9}, "changes the prepared data"),
        ("evaluate.test", {"choices": [True, False]}, "how trials are judged"),
        ("seed", {"low": 0, "high": 9}, "luck"),
        ("train", {"choices": [{"runs": 1}, {"runs": 2}]}, "whole section"),
    ],
)
def test_a_bad_range_is_refused_before_any_training(space, key, given, message):
    with pytest.raises(GradbookError, match=message):
        space({"search.ranges": {key: given}})
