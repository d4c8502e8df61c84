import shutil

import keras
import numpy as np
import pytest
import safetensors.numpy

from gradbook.networks.pretrained import backbones_of
from gradbook.params.loading import with_changes
from gradbook.shipping.bundle import Bundle, write_bundle
from gradbook.tasks import load_task, stored_features
from gradbook.tasks.supervised import learner
from gradbook.training.inference import infer
from gradbook.workflows.fitting import fit_runs


def untrained(params, prepared):
    task = load_task(params.task, prepared.summary["preprocessing"])
    return task.learner(params).network(prepared.arrays("train"))


def changed_weights(params, prepared):
    """The names of the backbone's weights that training changed, by the position of their block."""
    trained, before = fit_runs(params, prepared).model, untrained(params, prepared)
    pairs = zip(*(backbones_of(model)["image_features"].layers for model in (trained, before)), strict=True)
    return [
        {new.name for new, old in zip(a.weights, b.weights, strict=True) if not np.array_equal(new, old)}
        for a, b in pairs
        if a.weights
    ]


def saved(trained, params, folder):
    runs = trained.runs
    write_bundle(folder, params, trained.task, trained.model, [runs[0].weights], [runs[0].decisions])
    return folder


def test_a_frozen_backbone_sees_each_image_once_and_trains_as_if_it_saw_it_every_step(project, monkeypatch):
    params, prepared = project({"train.runs": 2})
    seen = []

    def counting(model, arrays):
        seen.append(len(arrays.get("image", ())))
        return infer(model, arrays)

    for module in (learner, stored_features):
        monkeypatch.setattr(module, "infer", counting)
    stored = fit_runs(params, prepared)
    assert [count for count in seen if count] == [32, 8]
    monkeypatch.setattr(learner.SupervisedLearner, "precompute", lambda self, model, arrays, training: arrays)
    direct, dev = fit_runs(params, prepared), prepared.arrays("dev")

    def dev_scores(trained, run):
        trained.model.set_weights(run.weights)
        predictions = trained.task.predictions(trained.learner.infer(trained.model, dev))
        return trained.task.scores(dev, predictions, params)

    for ours, plain in zip(stored.runs, direct.runs, strict=True):
        np.testing.assert_allclose(ours.weights[-2], plain.weights[-2], atol=1e-4)
        assert ours.history[-1] == pytest.approx(plain.history[-1], abs=1e-4)
        assert dev_scores(stored, ours) == pytest.approx(dev_scores(direct, plain), abs=1e-4)


@pytest.mark.slow
def test_augmentation_reaches_a_frozen_backbone(project):
    plain, augmented = (fit_runs(*project(changes)) for changes in ({}, {"augment.cutout": 30}))
    assert np.abs(plain.runs[0].weights[-2] - augmented.runs[0].weights[-2]).max() > 1e-3
    np.testing.assert_equal(plain.runs[0].weights[:-2], augmented.runs[0].weights[:-2])


def test_partly_frozen_only_the_last_blocks_learn_and_no_statistic_moves(project):
    changed = changed_weights(*project({"model.fine_tune": 2, "train.precision": "bfloat16"}))
    assert changed == [set()] * 4 + [{"kernel", "gamma", "beta"}] * 2


@pytest.mark.slow
def test_statistics_move_on_request_but_never_in_frozen_blocks(project):
    changed = changed_weights(*project({"model.fine_tune": 1, "model.freeze_statistics": False}))
    assert changed == [set()] * 5 + [{"kernel", "gamma", "beta", "moving_mean", "moving_variance"}]


def test_pretrained_layers_step_at_their_share_of_the_rate(project):
    one_step = {"epochs": 1, "batch_size": 32, "learning_rate": 0.01, "weight_decay": 0.0, "warmup": 0.0}
    changes = {f"train.{key}": value for key, value in one_step.items()}
    params, prepared = project(changes | {"model.fine_tune": "all", "model.fine_tune_rate": 0.2})
    after, before = fit_runs(params, prepared).model.get_weights(), untrained(params, prepared).get_weights()
    # Adam's first step is the rate. The first weight is the stem's kernel, and the last the head's bias.
    assert [np.abs(after[i] - before[i]).max() for i in (0, -1)] == pytest.approx([0.002, 0.01], rel=1e-2)


def test_the_saved_model_needs_the_pretrained_files_no_more(project, tiny_resnet, tmp_path):
    shutil.copytree(tiny_resnet, tmp_path / "weights")
    changes = {"model.pretrained": str(tmp_path / "weights"), "train.learning_rate": 0.1, "train.epochs": 6}
    params, prepared = project(changes)
    folder = saved(fit_runs(params, prepared), params, tmp_path / "trained")
    shutil.rmtree(tmp_path / "weights")
    bundle, dev = Bundle(folder), prepared.arrays("dev")
    bundle.task.validate(bundle.params)
    logits = bundle.task.learner(bundle.params).infer(bundle.model, dev)["target"]
    assert np.array_equal(logits.argmax(-1), dev["target"])


@pytest.mark.parametrize("kind", ["inverted", pytest.param("original", marks=pytest.mark.slow)])
def test_an_earlier_model_lends_everything_but_its_head(project, tmp_path, kind):
    network = {"architecture": "convnet", "channels": [4], "units": [6], "dropout": 0.5, "dropout_kind": kind}
    params, prepared = project({"model": network, "data.image_size": [8, 12], "train.l2": 1.0})
    earlier = fit_runs(params, prepared)
    folder = saved(earlier, params, tmp_path / "earlier")

    params, prepared = project({"model.pretrained": str(folder), "data.image_size": None})
    model, images = untrained(params, prepared), prepared.arrays("dev")["image"]
    assert images.shape[1:] == (8, 12, 3)
    expected = keras.Model(earlier.model.input, earlier.model.layers[-1].input)(images)
    np.testing.assert_allclose(backbones_of(model)["image_features"](images, training=True), expected, 1e-5)
    assert (len(model.trainable_weights), model.losses) == (2, [])
    if kind == "inverted":
        tuned = project({"model.pretrained": str(folder), "data.image_size": None, "model.fine_tune": 1})
        assert changed_weights(*tuned) == [set(), set(), {"kernel"}, {"gamma", "beta"}]


def test_trim_ends_the_last_stage_after_one_block_and_the_head_gets_roots(project, write_resnet, tmp_path):
    file = write_resnet(tmp_path / "deeper") / "model.safetensors"
    state = safetensors.numpy.load_file(file)
    second = {name.replace("4.0", "4.1"): value for name, value in state.items() if "layer4.0" in name}
    second = {name: value for name, value in second.items() if "downsample" not in name}
    second["layer4.1.conv1.weight"] = second["layer4.1.conv2.weight"].copy()
    safetensors.numpy.save_file(state | second, file)

    params, prepared = project()
    images = prepared.arrays("dev")["image"]

    def into_head(changes):
        model = untrained(with_changes(params, changes), prepared)
        return np.array(keras.Model(model.input, model.layers[-1].input)(images))

    shallow, deeper = into_head({}), {"model.pretrained": str(file.parent)}
    assert not np.allclose(into_head(deeper), shallow)
    rooted = into_head(deeper | {"model.trim": True, "model.root_features": True})
    np.testing.assert_allclose(rooted, np.sqrt(shallow), atol=0.02)


def test_average_flips_answers_with_the_mean_over_an_image_and_its_mirror_image(project):
    params, prepared = project({"augment.flip": True, "model.average_flips": True})
    model, dev = untrained(params, prepared), prepared.arrays("dev")
    averaging = load_task(params.task, prepared.summary["preprocessing"]).learner(params)
    plain, mirrored = (
        np.array(model(np.array(images))) for images in (dev["image"], np.flip(dev["image"], 2))
    )
    assert not np.allclose(plain, mirrored, atol=1e-3)
    answers = averaging.infer(model, averaging.precompute(model, dev, training=False))["target"]
    np.testing.assert_allclose(answers, (plain + mirrored) / 2, atol=1e-5)
