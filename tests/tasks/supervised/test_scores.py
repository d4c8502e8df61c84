import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics

from gradbook.analysis.scores import roc_auc
from gradbook.errors import GradbookError
from gradbook.params import Params, parse_params

ROWS = 200


def scored(task, truth, logits, **params):
    name = task.heads[0].name
    return task.scores({name: truth}, task.predictions({name: logits}), parse_params(params))


def noisy_logits(classes):
    random = np.random.default_rng(classes)
    truth = random.integers(classes, size=ROWS)
    return truth, (np.eye(classes)[truth] + random.normal(size=(ROWS, classes))).astype("float32")


def test_multiclass_scores_equal_scikit_learn(make_task):
    truth, logits = noisy_logits(3)
    answers, probabilities = logits.argmax(1), softmax(logits.astype(float), 1)
    assert scored(make_task("three"), truth, logits) == pytest.approx(
        {
            "loss": metrics.log_loss(truth, probabilities),
            "accuracy": metrics.accuracy_score(truth, answers),
            "precision": metrics.precision_score(truth, answers, average="macro"),
            "recall": metrics.recall_score(truth, answers, average="macro"),
            "macro_f1": metrics.f1_score(truth, answers, average="macro"),
            "roc_auc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr"),
        }
    )


@pytest.mark.parametrize(("named", "positive"), [(None, 1), ("defect", 0)])
def test_binary_precision_and_recall_are_about_the_positive_class(make_task, named, positive):
    truth, logits = noisy_logits(2)
    scores = scored(make_task("binary"), truth, logits, model={"positive_class": named})
    answers = logits.argmax(1)
    assert scores["precision"] == pytest.approx(metrics.precision_score(truth, answers, pos_label=positive))
    assert scores["recall"] == pytest.approx(metrics.recall_score(truth, answers, pos_label=positive))
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, logits[:, 1] - logits[:, 0]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("f1", metrics.f1_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("matthews", metrics.matthews_corrcoef),
        ("cohen_kappa", metrics.cohen_kappa_score),
    ],
)
def test_further_metrics_by_name(make_task, name, expected):
    truth, logits = noisy_logits(2)
    scores = scored(make_task("binary"), truth, logits, evaluate={"metric": name})
    assert scores[name] == pytest.approx(expected(truth, logits.argmax(1)))


def test_multilabel_scores_leave_out_missing_rows(make_task):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=(ROWS, 3)).astype("int8")
    logits = truth - 0.5 + random.normal(size=truth.shape)
    truth[:20] = -1
    scores, truth, logits = scored(make_task("labels"), truth, logits), truth[20:], logits[20:]
    assert scores["loss"] == pytest.approx(metrics.log_loss(truth.ravel(), expit(logits).ravel()))
    assert scores["accuracy"] == pytest.approx(1 - metrics.hamming_loss(truth, logits > 0))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, logits > 0, average="macro"))
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, logits))


def test_regression_errors_are_in_the_targets_units(make_task):
    # The answers are 1000 + 50 * logits = 1000, 1050, 1100, so the errors are 30, 40 and unknown.
    scores = scored(make_task("number"), np.array([1030, 1010, np.nan]), np.array([[0.0], [1.0], [2.0]]))
    assert scores == pytest.approx({"loss": 0.5, "rmse": 1250**0.5, "mae": 35, "r2": 1 - 1250 / 100})


def test_several_targets_sum_their_losses_and_are_scored_by_column(make_task):
    task = make_task("binary number")
    arrays = {"binary": np.array([0, -1]), "number": np.array([np.nan, 1100.0])}
    predictions = task.predictions({"binary": np.zeros((2, 2)), "number": np.zeros((2, 1))})
    scores = task.scores(arrays, predictions, Params())
    assert (scores["state/loss"], scores["price/loss"]) == pytest.approx((np.log(2), 4))
    assert scores["loss"] == pytest.approx(np.log(2) + 4)
    params = parse_params({"evaluate": {"metric": "price/rmse"}})
    assert task.metric(params) == ("price/rmse", False)
    assert task.metric_value(arrays, predictions, params) == 100
    assert list(task.decode(predictions))[::3] == ["state/prediction", "price/prediction"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("loss", lambda truth, logits: metrics.log_loss(truth, softmax(logits.astype(float), 1))),
        ("macro_f1", lambda truth, logits: metrics.f1_score(truth, logits.argmax(1), average="macro")),
        ("roc_auc", lambda truth, logits: metrics.roc_auc_score(truth, logits[:, 1] - logits[:, 0])),
    ],
)
def test_a_resample_is_scored_as_its_labelled_rows_would_be(make_task, metric, expected):
    task, (truth, logits) = make_task("binary"), noisy_logits(2)
    truth[:30] = -1
    params, rows = (
        parse_params({"evaluate": {"metric": metric}}),
        np.random.default_rng(0).integers(ROWS, size=ROWS),
    )
    score = task.scorer({"binary": truth}, task.predictions({"binary": logits}), params)
    assert score(rows) == pytest.approx(expected(truth[rows[rows >= 30]], logits[rows[rows >= 30]]))


def test_an_undefined_score_is_left_out(make_task):
    assert "roc_auc" not in scored(make_task("binary"), np.zeros(4, int), np.ones((4, 2)))


def test_loss_stays_finite_at_huge_logits(make_task):
    assert scored(make_task("binary"), np.array([0]), np.array([[-1000.0, 1000.0]]))["loss"] == 2000


@settings(derandomize=True, database=None, max_examples=25, deadline=None)
@given(*[st.lists(st.integers(0, 4), min_size=1, max_size=12)] * 2)
def test_roc_auc_counts_ties_as_half(positives, negatives):
    expected = metrics.roc_auc_score([1] * len(positives) + [0] * len(negatives), positives + negatives)
    assert roc_auc(np.array(positives), np.array(negatives)) == pytest.approx(expected)


USER_METRICS = """
    import numpy as np

    def error_rate(y_true, y_pred):
        return np.mean(y_true != y_pred.argmax(axis=1))

    def hits(y_true, y_pred, scale=1):
        return scale * np.sum(y_true == y_pred)

    def constant(y_true, y_pred):
        return 1.0

    def broken(y_true, y_pred):
        raise KeyError("oops")
"""


@pytest.mark.parametrize(
    ("metric", "higher", "expected"),
    [
        ("mine:error_rate", False, lambda truth, answers: 1 - metrics.accuracy_score(truth, answers)),
        ({"name": "mine:hits", "scale": 2}, True, lambda truth, answers: 2 * (truth == answers).sum()),
        ("sklearn.metrics:f1_score", True, metrics.f1_score),
        ("keras.metrics:Precision", True, metrics.precision_score),
        ({"name": "mine:constant", "higher_is_better": False}, False, lambda truth, answers: 1),
    ],
)
def test_a_users_metric_scores_the_whole_split(make_task, user_module, metric, higher, expected):
    user_module(USER_METRICS)
    task, (truth, logits) = make_task("binary"), noisy_logits(2)
    name, direction = task.metric(parse_params({"evaluate": {"metric": metric}}))
    assert direction is higher
    scores = scored(task, truth, logits, evaluate={"metric": metric})
    assert scores[name] == pytest.approx(expected(truth, logits.argmax(1)))


@pytest.mark.parametrize(("name", "message"), [("constant", "higher_is_better: true"), ("broken", "oops")])
def test_a_users_metric_that_cannot_judge_is_refused(make_task, user_module, name, message):
    user_module(USER_METRICS)
    with pytest.raises(GradbookError, match=message):
        make_task("binary").metric(parse_params({"evaluate": {"metric": f"mine:{name}"}}))
