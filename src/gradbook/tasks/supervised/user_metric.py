"""A user's `evaluate.metric`: a function of (y_true, y_pred), or a Keras metric."""

import inspect
from typing import Any

import numpy as np

from gradbook.data.prepared import Arrays
from gradbook.errors import GradbookError, suggestion
from gradbook.params.user_code import UserCode, call_with_options
from gradbook.tasks.supervised.heads import Head, RowScore

KEY = "evaluate.metric"
_FORMS = {
    "class": ("probabilities", "positive_probability", "answers", "one_hot"),
    "labels": ("probabilities", "answers"),
    "number": ("answers",),
}


class UserMetric:
    """Called once on a whole split, so that it never depends on the batch size.

    Metrics disagree on what y_pred holds and on which way is up. Both are found by scoring a good and a
    bad guess at made-up labels, unless the arguments `takes` and `higher_is_better` say.
    """

    def __init__(self, code: UserCode, head: Head, positive: int | None) -> None:
        self.head, self.positive = head, positive
        self.arguments = code.arguments
        direction, takes = self.arguments.pop("higher_is_better", None), self.arguments.pop("takes", None)
        self.metric = code.load(KEY)
        if inspect.isclass(self.metric):
            self.metric, self.arguments = call_with_options(self.metric, KEY, **self.arguments), {}
        if direction is None:
            direction = getattr(self.metric, "higher_is_better", None)
        if not isinstance(direction, bool | None):
            raise GradbookError(f"params.yaml: {KEY}: higher_is_better must be true or false.")

        forms = [
            form for form in _FORMS[head.target.kind] if form != "positive_probability" or head.units == 2
        ]
        if takes is not None and takes not in forms:
            raise GradbookError(f'params.yaml: {KEY}: takes is "{takes}". {suggestion(str(takes), forms)}')
        gains = self._gains([takes] if takes else forms, code.name)
        self.form = next((form for form, gain in gains.items() if abs(gain) > 0), next(iter(gains)))
        if direction is None and not abs(gains[self.form]) > 0:
            raise GradbookError(
                f"params.yaml: {KEY}: {code.name} scores right and wrong answers alike, so say which way "
                f"is up: `metric: {{name: {code.name}, higher_is_better: true}}`."
            )
        self.higher_is_better: bool = gains[self.form] > 0 if direction is None else direction

    def scorer(self, truth: np.ndarray, predictions: Arrays) -> RowScore:
        """Rows with a missing label are left out."""
        known = np.asarray(self.head.known(truth).all(axis=tuple(range(1, truth.ndim))))
        y_true, y_pred = self._pair(self.form, truth, predictions)

        def score(rows: np.ndarray | slice) -> float:
            kept = np.arange(len(truth))[rows][known[rows]]
            return self._score(y_true[kept], y_pred[kept]) if len(kept) else np.nan

        return score

    def _gains(self, forms: list[str], name: str) -> dict[str, float]:
        """How far a good guess outscores a bad one, in each form that the metric accepts."""
        truth, *guesses = _made_up(self.head)
        gains, failures = {}, []
        for form in forms:
            try:
                good, bad = (self._score(*self._pair(form, truth, guess)) for guess in guesses)
                gains[form] = good - bad
            except GradbookError:
                raise
            except Exception as error:  # the user's code may refuse a form in any way
                failures.append(f"{type(error).__name__}: {error}")
        if not gains:
            raise GradbookError(
                f"params.yaml: {KEY}: {name} must turn (y_true, y_pred) into a number, "
                f"but with y_pred as {forms[0]} it gave {failures[0][:400]}"
            )
        return gains

    def _pair(self, form: str, truth: np.ndarray, predictions: Arrays) -> tuple[np.ndarray, np.ndarray]:
        if form == "answers":
            return truth, predictions[self.head.name]
        probabilities = predictions[self.head.probabilities]
        if form == "positive_probability":
            return (truth == self.positive).astype(np.int32), probabilities[:, self.positive]
        if form == "one_hot":
            truth = (truth[:, None] == np.arange(self.head.units)).astype(np.float32)
        return truth, probabilities

    def _score(self, y_true: np.ndarray, y_pred: np.ndarray) -> float:
        value: Any
        if hasattr(self.metric, "update_state"):
            self.metric.reset_state()
            self.metric.update_state(y_true, y_pred.astype(np.float32))
            value = self.metric.result()
        else:
            value = call_with_options(self.metric, KEY, y_true, y_pred, **self.arguments)
        return float(np.mean(np.asarray(value, np.float64)))  # Keras's metric functions score each row


def _made_up(head: Head) -> tuple[np.ndarray, Arrays, Arrays]:
    """Labels, with predictions that are all right, and predictions that are all wrong."""
    rows = head.units + 11  # unlike the number of classes, so that a wrong pairing cannot broadcast
    if head.target.kind == "number":
        logits = np.linspace(0, 1, rows)[:, None]
        wrong = logits[::-1] + 0.5
    else:
        chosen = np.arange(rows)[:, None] % head.units == np.arange(head.units)
        logits = np.where(chosen, 3.0 + np.log(head.units), -3.0)
        wrong = -logits
    right = head.predict(logits, {})
    return right[head.name], right, head.predict(wrong, {})
