import subprocess

import keras
import numpy as np
import pytest

from gradbook.data.prepared import Prepared, take_rows
from gradbook.errors import GradbookError
from gradbook.explain import accuracy_under_attack
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.shipping.bundle import Bundle
from gradbook.workflows.fitting import fit_runs

ATTACKED = {"augment.adversarial": 0.2, "augment.adversarial_steps": 2}


def test_training_on_attacked_digits_withstands_pgd(new_digits):
    changes = {"train.examples": None, "train.epochs": 4, "model.units": [64], "train.learning_rate": 0.005}
    folder = new_digits(changes | {"model.dropout": 0.0, "train.patience": None})
    dev, accuracy = folder.prepared.arrays("dev"), {}
    for epsilon in (0.0, 0.1):
        more = {"augment.adversarial": epsilon, "augment.adversarial_steps": 2} if epsilon else {}
        model = fit_runs(with_changes(folder.params, more), folder.prepared).model
        table = accuracy_under_attack(model, dev["image"], dev["target"], [0.1], ["pgd"], steps=10)
        accuracy[epsilon] = table["accuracy"][0]
    assert accuracy[0.0] < 0.25
    assert accuracy[0.1] > 0.55


def test_batch_norm_tracks_the_attacked_batch_once_and_none_of_the_trials(corners):
    bundle, train = (
        Bundle(corners.path / "models"),
        Prepared(corners.path / "data" / "prepared").arrays("train"),
    )
    model, learner = bundle.model, bundle.task.learner(with_changes(bundle.params, ATTACKED))
    batch = take_rows({name: train[name] for name in ("image", "target")}, np.arange(16))
    before = model.get_weights()
    seen = (
        learner.objective(model, train).updates[0].loss(keras.tree.map_structure(keras.ops.array, batch)).seen
    )
    after = model.get_weights()
    model.set_weights(before)
    model(seen["image"], training=True)
    assert any((old != new).any() for old, new in zip(before, after, strict=True))
    for expected, found in zip(model.get_weights(), after, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_keys_that_would_be_ignored_are_refused(houses):
    with pytest.raises(GradbookError, match=r"adversarial_steps.*set augment\.adversarial"):
        with_changes(Params(), {"augment.adversarial_steps": 3})
    bundle = Bundle(houses.path / "models")
    with pytest.raises(GradbookError, match=r"augment\.adversarial would be ignored"):
        bundle.task.validate(with_changes(bundle.params, {"augment.adversarial": 0.1}))


@pytest.mark.slow
def test_two_devices_take_the_steps_of_one_and_jax_learns_too(corners, tmp_path):
    recipe = ATTACKED | {"augment.adversarial_share": 0.5, "train.epochs": 1, "train.optimizer": "sgd"}
    recipe |= {"model.activation": "tanh"}

    def trained(name, changes):
        project = corners.copy(tmp_path / name).set(recipe | changes)
        done = subprocess.run(["gradbook", "train"], cwd=project.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return project

    def weights(project):
        return np.concatenate([each.ravel() for each in Bundle(project.path / "models").model.get_weights()])

    single = corners.copy(tmp_path / "single").set(recipe).stages("train")
    mirrored = trained("mirrored", {"train.strategy": "mirrored"})
    np.testing.assert_allclose(weights(mirrored), weights(single), atol=1e-4)
    pytest.importorskip("jax")
    losses = [
        np.genfromtxt(project.path / "metrics" / "history.csv", delimiter=",", names=True)["loss"]
        for project in (single, trained("jax", {"train.backend": "jax"}))
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.15)  # the backends draw differently
