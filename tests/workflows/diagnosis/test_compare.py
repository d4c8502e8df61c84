import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gradbook
from gradbook.cli.compare import Gate, compare
from gradbook.errors import GradbookError
from gradbook.tasks.task import Task
from gradbook.workflows.dvc_project import create_project


def outcome(study, *revisions):
    return json.loads(study.call(compare, *revisions, as_json=True))


def test_a_fresh_clone_tells_a_real_change_and_gates_on_it(project):
    before = project.commit().json("metrics/scores.json")["dev"]
    project.set({"train.learning_rate": 1e-6, "train.runs": 1}).run("train evaluate").commit()
    after = project.json("metrics/scores.json")["dev"]
    for folder in ("models", "data", "reports"):
        shutil.rmtree(project.path / folder)

    result = outcome(project, "HEAD~1", "HEAD")
    assert (result["verdict"], result["loss"]["verdict"]) == ("worse", "worse")
    assert result["difference"] == pytest.approx(after["accuracy"] - before["accuracy"], abs=1e-6)
    assert result["interval"][0] < result["difference"] < result["interval"][1] < 0
    assert result["params"]["train.learning_rate"] == {"old": 0.02, "new": 1e-6}
    assert "assumed" in result["notes"][0]
    assert "Verdict: better" in project.call(compare, "HEAD", "HEAD~1", fail_unless=Gate.better)
    with pytest.raises(SystemExit, match="the verdict is worse"):
        project.call(compare, "HEAD~1", fail_unless=Gate.not_worse)


def test_another_seed_is_noise_and_a_change_of_precision_is_noted(project):
    project.commit().set({"seed": 5, "train.precision": "bfloat16"}).run("train evaluate")
    printed = project.call(compare, fail_unless=Gate.not_worse)
    assert "seed: 0 -> 5" in printed
    assert "The precision changed from float32 to bfloat16" in printed
    assert printed.endswith("Verdict: noise\n")
    with pytest.raises(SystemExit, match="the verdict is noise"):
        project.call(compare, fail_unless=Gate.better)


def test_a_broken_constraint_closes_the_gate(project):
    project.commit().set({"evaluate.constraints": {"accuracy": {"min": 0.999}}}).run("evaluate")
    with pytest.raises(SystemExit, match="breaks a constraint"):
        project.call(compare, fail_unless=Gate.not_worse)


def test_mistakes_are_explained(project):
    with pytest.raises(GradbookError, match="no commit to compare with"):
        outcome(project)
    with pytest.raises(GradbookError, match='"--help" is no git revision'):
        outcome(project.commit(), "--help")
    with pytest.raises(GradbookError, match=r"train\.epochs is not what the model was trained with"):
        outcome(project.set({"train.epochs": 9}))


def test_scores_from_different_dev_sets_are_never_compared(project):
    project.commit().set({"split.seed": 1, "train.runs": 1}).run("prepare train evaluate")
    with pytest.raises(GradbookError, match=r"Dev has changed.*DVC has no copy"):
        outcome(project)


@pytest.mark.slow
def test_after_new_labels_the_old_model_is_scored_on_what_it_never_saw(project, customers, tmp_path):
    def dvc(*arguments):
        command = [sys.executable, "-m", "dvc", *arguments]
        return subprocess.run(command, cwd=project.path, check=True, capture_output=True, text=True).stdout

    project.git("init", str(tmp_path))  # so the project is nested, as a recipe is
    for key, value in (("user.name", "test"), ("user.email", "test@example.com")):
        project.git("config", key, value)
    create_project(project.path, project.set({"train.runs": 1}).run().params)
    dvc("commit", "--force")
    project.git("add", ".")
    project.git("commit", "-m", "a run")
    shutil.copytree(project.path / "models", tmp_path / "old")
    seen = project.prepared.rows("train")

    # A new class that sorts first, and the columns in another order.
    added = customers(600, seed=3).assign(label=lambda rows: rows["label"].mask(rows["z"] > 0.5, "!new"))
    table = pd.concat([customers(1500), added])
    project.tables(customers=table[table.columns[::-1]]).run("prepare train evaluate")
    result = outcome(project)
    dvc("exp", "save", "--name", "more-labels")
    assert outcome(project, "HEAD", "more-labels")["interval"] == result["interval"]

    dev, inputs = project.prepared.rows("dev"), ["x", "y", "z", "<b>region</b>"]
    unseen = dev[~pd.MultiIndex.from_frame(dev[inputs]).isin(pd.MultiIndex.from_frame(seen[inputs]))]
    assert result["dev_examples"] == len(unseen) < len(dev)
    for side, models in (("old", tmp_path / "old"), ("new", project.path / "models")):
        answers = gradbook.load(models).predict(unseen[inputs])["prediction"]
        assert result[side] == pytest.approx(np.mean(answers.to_numpy() == unseen["label"].to_numpy()))
    assert "resamples" not in dvc("metrics", "diff")


def test_scores_by_two_yardsticks_are_never_compared(project, monkeypatch):
    monkeypatch.setattr(Task, "scoring_keys", lambda self, params: {"model.dropout"})
    project.run("evaluate").commit().set({"model.dropout": 0.3, "train.runs": 1}).run("train evaluate")
    with pytest.raises(GradbookError, match=r"model\.dropout differs, which changes what accuracy means"):
        outcome(project)
