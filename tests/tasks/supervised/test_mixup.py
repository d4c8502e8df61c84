import numpy as np
import pytest
from scipy.special import log_expit, log_softmax

from gradbook.errors import GradbookError
from gradbook.nn.layers import Mixup
from gradbook.params import Params
from gradbook.params.loading import with_changes

PARAMS = with_changes(Params(), {"augment.mixup": 1.0, "model.architecture": "linear", "model.dropout": 0.0})
SHARES = np.array([0.5, 0.75, 1.0], "float32")


def blended(x):
    shares = SHARES.reshape(-1, *[1] * (x.ndim - 1))
    return shares * x + (1 - shares) * np.roll(x, -1, axis=0)


def test_the_loss_is_the_cross_entropy_of_blended_images_against_blended_labels(make_task, monkeypatch):
    monkeypatch.setattr(Mixup, "shares", lambda self, rows: SHARES)
    batch = {
        "image": 4 * np.random.default_rng(0).integers(64, size=(3, 8, 8, 1), dtype="uint8"),
        "three": np.array([2, 0, 1], "int32"),
        "labels": np.array([[1, 0, 0], [0, 1, -1], [1, 1, 1]], "int8"),
    }
    learner = make_task("three labels", "image").learner(PARAMS)
    model = learner.network(batch)
    logits = {name: np.array(each) for name, each in model(blended(batch["image"]).astype("uint8")).items()}
    classes = -(blended(np.eye(3)[batch["three"]]) * log_softmax(logits["three"], axis=1)).sum()
    yes, no = blended(batch["labels"] == 1), blended(batch["labels"] == 0)
    labels = -(yes * log_expit(logits["labels"]) + no * log_expit(-logits["labels"])).sum() / 3 / (8 / 9)
    loss = learner.objective(model, batch).updates[0].loss(batch)
    assert float(loss.total) == pytest.approx(classes + labels, rel=1e-5)


def test_inputs_that_it_cannot_blend_are_refused(make_task):
    with pytest.raises(GradbookError, match="must blend every input"):
        make_task("three", "image numbers").validate(PARAMS)
