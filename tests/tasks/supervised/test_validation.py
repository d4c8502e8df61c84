import re

import pytest

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes


@pytest.mark.parametrize(
    ("features", "target", "changes", "message"),
    [
        ("numbers", "three", {"augment.flip": True}, "augment.flip would be ignored"),
        ("audio", "three", {"augment.shift": 2}, "use augment.noise or augment.speed"),
        ("image", "three", {"augment.noise": 0.1}, "use augment.shift"),
        ("numbers", "three", {"model.channels": [8]}, "use model.embedding or model.units"),
        ("image", "three", {"model.members": 4}, "convnet has no use for it"),
        ("image", "three", {"model.architecture": "covnet"}, 'Did you mean "convnet"?'),
        ("text", "three", {"model.architecture": "convnet"}, "reads no text input"),
        ("image", "three", {"model.architecture": {"name": "mlp", "depth": 2}}, "only with module:name"),
        ("image", "three", {"model.architecture": "mine:net", "model.units": [4]}, "mine:net builds"),
        ("image", "three", {"evaluate.metric": "acuracy"}, 'Did you mean "accuracy"?'),
        ("image", "number", {"evaluate.metric": "accuracy"}, "loss, rmse, mae, r2"),
        ("image", "number", {"train.label_smoothing": 0.1}, "numbers have no classes"),
        ("image", "number", {"model.min_recall": 0.9}, "numbers have no classes"),
        ("image", "three", {"train.loss": "huber"}, "no loss for this classification"),
        ("image", "three", {"train.loss": {"name": "crossentropy", "gamma": 2}}, "takes no arguments"),
        ("image", "three", {"train.class_weight": {"dgo": 2.0}}, 'Did you mean "dog"?'),
        ("image", "three", {"train.class_weight": {"dog": -2.0}}, "0 or more"),
        ("image", "binary", {"model.positive_class": "defects"}, 'Did you mean "defect"?'),
        ("image", "binary", {"model.min_recall": 0.9}, "Set model.positive_class"),
        ("image", "binary", {"model.min_recall": 0.9, "model.min_precision": 0.9}, "keep one"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(make_task, features, target, changes, message):
    with pytest.raises(GradbookError, match=re.escape(message)):
        make_task(target, features).validate(with_changes(Params(), changes))


def test_a_key_passes_if_any_input_or_target_uses_it(make_task):
    changes = {"augment.flip": True, "model.members": 2, "train.loss": "huber", "train.label_smoothing": 0.1}
    params = with_changes(Params(), changes)
    make_task("three number", "numbers image").validate(params)
    with pytest.raises(GradbookError):
        make_task("three", "numbers image").validate(params)
