"""Tagging through the stages, on sentences whose names are known only by their spelling and context."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradbook
from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.tagging.learner import WordDropout
from gradbook.tasks.tagging.task import TAGGERS
from gradbook.training.inference import forward

SMALL = {"model.embedding": 16, "model.dropout": 0.1, "train.epochs": 12, "train.learning_rate": 0.02}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A capitalized word is a place after `in`, and otherwise a person, whose name may run on."""
    rng, lines = np.random.default_rng(0), []

    def name():
        return "".join(rng.choice(list("abdeiklmnorstu"), rng.integers(3, 18))).capitalize()

    for _ in range(300):
        words = [(name(), "B-PER"), *([(name(), "I-PER")] if rng.random() < 0.4 else [])]
        words += [(word, "O") for word in rng.choice(["met", "saw", "us", "a", "dog"], rng.integers(1, 5))]
        words += [("in", "O"), (name(), "B-LOC")] if rng.random() < 0.5 else [(name(), "B-PER")]
        lines += [*(f"{word}\t{tag}\n" for word, tag in words), "\n"]
    path = tmp_path_factory.mktemp("names") / "names.conll"
    path.write_text("".join(lines))
    return path


@pytest.fixture(scope="module")
def project(start, data):
    return start(data, SMALL).run()


@pytest.fixture(scope="module")
def predictor(project):
    return gradbook.load(project.path / "models")


def task_of(project):
    return load_task("tagging", project.prepared.summary["preprocessing"])


def test_it_finds_names_that_it_never_saw(project):
    assert (project.params.task, project.params.evaluate.metric) == ("tagging", "span_f1")
    assert project.json("metrics/scores.json")["dev"]["span_f1"] > 0.9
    for text in ("New words", "Spans", "Confusion matrix", "a linear model"):
        assert text in project.page


def test_the_baselines_are_real(project):
    from gradbook.analysis.stored import Stored

    task, dev = task_of(project), project.prepared.arrays("dev")
    study = Stored.read(project.path / "reports" / "baselines", project.prepared.summary["fingerprint"], "")
    answers = task.diagnostics(project.params).baselines(study, dev).values()
    constant, by_word, linear = (task.scores(dev, each, project.params)["accuracy"] for each in answers)
    tags = " ".join(project.prepared.rows("dev")["tag"]).split()
    assert constant == pytest.approx(tags.count("O") / len(tags))
    assert by_word == pytest.approx((tags.count("O") + tags.count("B-PER")) / len(tags))
    assert linear > 0.95
    assert study.arrays["words"]["unseen"].tolist() == [tag != "O" for tag in tags]


def test_each_line_gets_its_line_also_an_empty_or_a_very_long_one(project, tmp_path):
    (tmp_path / "new.txt").write_text(f"Mara saw us in Oslo\n\n{'dog ' * 1000}\n \nLena met Tom\n")
    lines = project.command("predict", tmp_path / "new.txt").splitlines()
    assert lines[:2] == ["Mara/B-PER saw/O us/O in/O Oslo/B-LOC", ""]
    assert [len(line.split()) for line in lines] == [5, 0, 1000, 0, 3]


def test_predict_gives_the_answers_that_were_scored_whatever_the_batch(project, predictor):
    rows = project.prepared.rows("dev")
    answers = predictor.predict(rows)
    right = np.concatenate(answers["prediction"]) == " ".join(rows["tag"]).split()
    assert right.mean() == pytest.approx(project.json("metrics/scores.json")["dev"]["accuracy"])
    for other in ("", "dog " * 70):
        beside = predictor.predict([rows["sentence"][3].split(), other])
        assert beside["confidence"][0] == answers["confidence"][3]
    assert predictor.predict([""])["confidence"].tolist() == [[]]
    with pytest.raises(GradbookError, match="row 2: give a sentence"):
        predictor.predict(["fine", 3])


def test_drift_is_silent_on_dev_and_notices_other_words_and_tags(project, predictor):
    sentences = project.prepared.rows("dev")["sentence"].tolist()
    assert max(shift.size for shift in predictor.drift(sentences).shifts) == 0
    found = predictor.drift(["", *(f"{each} in Oslo in Bern in Graz in Linz" for each in sentences)])
    changes = {shift.signal: shift.change for shift in found.shifts if shift.drifted}
    assert changes["words in the sentence"] == changes["share tagged B-LOC"] == "higher"
    (confidence,) = predictor.predict(sentences[:1])["confidence"]
    doubts = predictor.drift(sentences).to_label.set_index("input")["doubt"]
    assert doubts["input, row 1"] == pytest.approx(1 - min(confidence), abs=1e-3)


@pytest.mark.parametrize("name", ["bilstm", "convolution", "transformer"])
def test_padding_changes_no_logit(project, name):
    task = task_of(project)
    model = task.learner(with_changes(project.params, {"model.architecture": name})).network({"x": [0]})
    short, long = (
        forward(model, task.preprocessing.encode_words([["Ada", "met", "us"]], width), False)["tags"]
        for width in (3, 9)
    )
    assert_allclose(short, long[:, :3], atol=1e-5)


def test_errors_name_the_words(project):
    task, dev = task_of(project), project.prepared.arrays("dev")
    tags, first = np.array(dev["tags"]), project.prepared.rows("dev")["sentence"][2].split()[0]
    tags[2, 0] = task.preprocessing.tags.index("O")
    (case,) = task.diagnostics(project.params).errors(dev, {"tags": tags, "confidence": np.ones(tags.shape)})
    shown = first if len(first) <= 14 else f"{first[:5]}…{first[-8:]}"
    assert (case.row, case.label, case.prediction) == (2, f"{shown}/B-PER", f"{shown}/O")


def test_rare_words_are_dropped_more_often_and_padding_never():
    dropout = WordDropout(1.0, np.array([[2, *[3] * 9, 0]]))
    dropout.seed_generator = keras.random.SeedGenerator(0)
    words = np.asarray(dropout(np.tile(np.int32([2, 3, 0]), (4000, 1))))
    assert_allclose((words == 1).mean(axis=0), [1 / 2, 1 / 10, 0], atol=0.03)


@pytest.mark.parametrize("name", TAGGERS)
def test_every_remedy_is_a_change_that_tagging_accepts(project, name, try_remedies):
    task, params = task_of(project), with_changes(project.params, {"model.architecture": name})
    try_remedies(task, params)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.architecture": "average"}, "is no tagger"),
        ({"model.heads": 2}, "model.heads would be ignored"),
        ({"model.fine_tune": 1}, "model.fine_tune would be ignored"),
        ({"model.units": [8]}, "tagging has no use for it"),
    ],
)
def test_keys_that_would_be_ignored_are_refused(project, changes, message):
    with pytest.raises(GradbookError, match=message):
        task_of(project).validate(with_changes(project.params, changes))


@pytest.mark.slow
def test_training_again_gives_the_same_weights_and_one_batch_can_be_overfitted(project, tmp_path):
    again = project.copy(tmp_path / "again").run("prepare train")
    first, second = (gradbook.load(each.path / "models").model.get_weights() for each in (project, again))
    assert [weight.tobytes() for weight in first] == [weight.tobytes() for weight in second]
    assert "overfits one batch" in again.command("check")
