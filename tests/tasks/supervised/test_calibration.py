import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.metrics import precision_recall_curve

from gradbook.errors import GradbookError
from gradbook.params import parse_params
from gradbook.tasks.supervised.calibration import choose_threshold, sigmoid_temperature, softmax_temperature


def test_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(1)  # a draw from softmax(logits)
    assert softmax_temperature(3 * logits, truth) == pytest.approx(3, rel=0.05)
    labels = random.random(20_000) < expit(logits[:, 0])
    assert sigmoid_temperature(3 * logits[:, 0], labels) == pytest.approx(3, rel=0.05)


def test_eight_right_answers_do_not_make_a_model_certain():
    logits = np.tile([5.0, 0.0], (8, 1))
    temperature = softmax_temperature(logits, np.zeros(8, int))
    assert softmax(logits[0] / temperature)[0] == pytest.approx(9 / 10, abs=1e-3)  # Laplace's rule


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), max_size=20), st.sampled_from([0.3, 0.8, 1.0]))
def test_thresholds_are_the_best_points_of_the_precision_recall_curve(pairs, goal):
    scores, positive = (np.array(column) for column in zip((4, True), *pairs, strict=True))
    scores = scores / 8
    precisions, recalls, cuts = precision_recall_curve(positive, scores)

    threshold, _ = choose_threshold(scores, positive, goal, None)
    assert ((scores >= threshold) == (scores >= cuts[recalls[:-1] >= goal].max())).all()

    threshold, met = choose_threshold(scores, positive, None, goal)
    assert met == (precisions[:-1] >= goal).any()
    if met:
        assert positive[scores >= threshold].mean() >= goal
        assert (scores >= threshold)[positive].mean() == pytest.approx(recalls[precisions >= goal].max())


@pytest.mark.parametrize(("target", "wanted"), [("binary", "defect"), ("three", "eel"), ("labels", "b")])
def test_a_recall_goal_is_met_on_dev(make_task, target, wanted):
    task, random = make_task(target), np.random.default_rng(0)
    units = task.heads[0].units
    one_hot = np.eye(units, dtype="int8")[random.integers(units, size=600)]
    dev = {target: one_hot if target == "labels" else one_hot.argmax(1)}
    outputs = {target: one_hot - 0.5 + random.normal(size=one_hot.shape)}
    params = parse_params({"model": {"positive_class": wanted, "min_recall": 0.95}})
    decided = task.predictions(outputs, task.decide(dev, outputs, params))
    assert task.scores(dev, task.predictions(outputs), params)["recall"] < 0.85
    assert 0.95 <= task.scores(dev, decided, params)["recall"] < 0.96


def test_a_threshold_needs_the_class_in_dev(make_task):
    params = parse_params({"model": {"positive_class": "defect", "min_recall": 0.95}})
    with pytest.raises(GradbookError, match="dev has no example"):
        make_task("binary").decide({"binary": np.ones(3, int)}, {"binary": np.ones((3, 2))}, params)
