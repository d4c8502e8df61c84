"""From English number words to Chinese numerals in reverse order: a script without spaces."""

import numpy as np
import pytest
import sacrebleu

import gradbook
from gradbook.data.prepared import take_rows
from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task

WORDS, NUMERALS = ["one", "two", "three", "four", "five", "six"], "一二三四五六"
SMALL = {"model.embedding": 32, "model.depth": 1, "model.dropout": 0.0, "train.batch_size": 32}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("numbers"), np.random.default_rng(0)
    rows = list(dict.fromkeys(tuple(rng.integers(6, size=rng.integers(3, 6))) for _ in range(1100)))
    for split, part in (("val", rows[:60]), ("train", rows[60:])):
        english = [" ".join(WORDS[at] for at in row) + "." for row in part]
        chinese = ["，".join(NUMERALS[at] for at in row[::-1]) + "。" for row in part]
        for side, lines in (("en", english), ("zh", chinese)):
            (folder / f"{split}.{side}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def project(start, data):
    settings = {"train.epochs": 14, "train.learning_rate": 0.01, "split.test": 0.0}
    return start(data, SMALL | settings).run()


@pytest.fixture(scope="module")
def predictor(project):
    return gradbook.load(project.path / "models")


@pytest.fixture(scope="module")
def task(project):
    return load_task("translation", project.prepared.summary["preprocessing"])


def test_init_recognizes_the_task_and_its_direction(project):
    params = project.params
    assert (params.task, params.data.translate_from, params.data.target) == ("translation", "en", "zh")


def test_it_learns_and_scores_as_sacrebleu_scores_what_predict_prints(project, data):
    lines = project.command("predict", data / "val.en").splitlines()
    references, dev = (
        [(data / "val.zh").read_text("utf-8").splitlines()],
        project.json("metrics/scores.json")["dev"],
    )
    assert dev["bleu"] == pytest.approx(sacrebleu.corpus_bleu(lines, references, tokenize="zh").score)
    assert dev["chrf"] == pytest.approx(sacrebleu.corpus_chrf(lines, references).score)
    assert dev["bleu"] > 70


def test_empty_and_very_long_lines_keep_the_answers_aligned(predictor):
    first, second = "one two three.", "six five four four."
    lines = [first, "", f"{first} {second} " * 40, "  ", "one " * 500, "x" * 500, second]
    answers = predictor.predict(lines)["prediction"].tolist()
    assert len(answers) == len(lines)
    assert answers[1] == answers[3] == ""
    assert answers[2] == (answers[0] + answers[6]) * 40
    assert len(answers[4]) > 100
    assert predictor.predict(second)["prediction"].tolist() == answers[6:]


def test_batching_and_padding_change_no_output(project, predictor):
    learner, dev = predictor.bundle.learner, project.prepared.arrays("dev")
    whole = learner.infer(predictor.model, dev)
    rows = np.array([41, 3, 17])
    padded = {side: np.pad(dev[side][rows], ((0, 0), (0, 9))) for side in ("source", "target")}
    for name, found in learner.infer(predictor.model, padded).items():
        np.testing.assert_array_equal(found, whole[name][rows])


def test_cached_greedy_search_agrees_with_whole_passes(project, predictor):
    dev = take_rows(project.prepared.arrays("dev"), slice(8))
    found = predictor.bundle.learner.monitor(predictor.model, dev)["translation"]
    likeliest = np.argmax(predictor.model({"source": dev["source"], "target": found}), -1)
    np.testing.assert_array_equal(likeliest[found > 0], found[found > 0])


def test_the_loss_is_per_real_token(project, predictor):
    dev = project.prepared.arrays("dev")
    logits = np.asarray(predictor.model({side: np.array(dev[side]) for side in ("source", "target")}), float)
    losses = np.log(np.exp(logits).sum(-1)) - np.take_along_axis(logits, dev["target"][..., None], -1)[..., 0]
    assert project.json("metrics/scores.json")["dev"]["loss"] == pytest.approx(
        losses[dev["target"] > 0].mean(), 1e-4
    )


def test_drift_is_silent_on_dev_and_notices_unfamiliar_words(predictor, data):
    lines = (data / "val.en").read_text("utf-8").splitlines()
    assert max(shift.size for shift in predictor.drift(lines).shifts) == 0
    found = predictor.drift([line[::-1] for line in lines])
    assert {"characters in a subword": "lower", "confidence in the translation": "lower"}.items() <= {
        shift.signal: shift.change for shift in found.shifts if shift.drifted
    }.items()
    doubts = predictor.drift([*lines, "zebra quartz"]).to_label.set_index("input")["doubt"]
    assert doubts["input, row 61"] > doubts.median()


def test_the_report_has_baselines_and_attention_maps(project):
    assert "the most similar training pair" in project.page
    assert project.page.count('<th class="turned">(end)</th>') == 4
    assert not {"label_noise", "baseline_wins"} & {
        found["kind"] for found in project.json("reports/findings.json")
    }


def test_every_remedy_is_a_valid_change(project, task):
    for architecture in ("transformer", "encoder_decoder"):
        params = with_changes(project.params, {"model.architecture": architecture})
        remedies = task.diagnostics(params).remedies
        for _, changes in (remedies.for_bias(), remedies.for_variance(), remedies.for_high_rate()):
            assert changes
            task.validate(with_changes(params, changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.architecture": "atention"}, "attention"),
        ({"model.architecture": "attention", "model.heads": 2}, "model.heads would be ignored"),
        ({"model.heads": 5}, "must divide"),
        ({"model.units": [8, 8]}, "a list of one"),
        ({"augment.flip": True}, "augment.flip"),
        ({"evaluate.metric": "accuracy"}, "no score of translation"),
    ],
)
def test_keys_that_do_not_apply_are_refused(project, task, changes, message):
    with pytest.raises(GradbookError, match=message):
        task.validate(with_changes(project.params, changes))


def test_a_reference_is_scored_whole_though_its_ids_are_cut(start, data):
    project = start(data, {"data.text_length": 3}).run("prepare")
    task, dev = (
        load_task("translation", project.prepared.summary["preprocessing"]),
        project.prepared.arrays("dev"),
    )
    assert sorted(task.references(dev)) == sorted((data / "val.zh").read_text("utf-8").splitlines())
    assert task.scores(dev, {"translation": dev["target"]}, project.params)["chrf"] < 60


@pytest.mark.slow
def test_files_that_slipped_apart_are_reported_and_the_plain_network_runs(start, data, tmp_path):
    for side, lost in (("en", -1), ("zh", 390)):
        lines = (data / f"train.{side}").read_text("utf-8").splitlines()
        del lines[lost]
        (tmp_path / f"train.{side}").write_text("\n".join(lines), "utf-8")
    project = start(tmp_path, SMALL | {"model.architecture": "encoder_decoder", "train.epochs": 1}).run()
    (found,) = (found for found in project.json("reports/findings.json") if found["kind"] == "label_noise")
    assert "train.en, from about row 400" in found["evidence"]
    assert "<h2>Attention</h2>" not in project.page


@pytest.mark.slow
def test_additive_attention_passes_check_and_trains_to_the_same_weights_twice(start, data):
    settings = {"model.architecture": "attention", "train.epochs": 1, "train.learning_rate": 0.01}
    project = start(data, SMALL | settings | {"model.dropout": 0.1})
    assert "overfits one batch" in project.command("check")
    first = gradbook.load(project.run().path / "models").model.get_weights()
    assert "<h2>Attention</h2>" in project.page
    np.testing.assert_equal(gradbook.load(project.run("train").path / "models").model.get_weights(), first)
