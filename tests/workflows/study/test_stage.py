import contextlib
import json
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gradbook.errors import GradbookError
from gradbook.params import load_params
from gradbook.params.loading import parse_yaml, with_changes
from gradbook.params.writing import params_text
from gradbook.tasks.task import Task
from gradbook.training.trainer import DivergedError
from gradbook.workflows.dvc_project import create_project
from gradbook.workflows.project import Project
from gradbook.workflows.running import run_stage
from gradbook.workflows.study import runs, tuning
from gradbook.workflows.study.arms import arms_of
from gradbook.workflows.study.data import ArmData

ROOT = Path(__file__).parents[3]
ARMS = {
    "<tuned> & $": {"study.tune": {"train.learning_rate": {"choices": [1e-6, 0.02]}}},
    "still": {"model.initializer_scale": 0, "model.normalization": "none"},
    "wild": {"train.optimizer": "sgd", "train.learning_rate": 1e30, "model.normalization": "none"},
    "=guess": {"study.baseline": "majority", "train.examples": 100},
}
STUDY = {
    "arms": ARMS,
    "seeds": 2,
    "expect": [
        {"arm": "<tuned> & $", "beats": ["still", "wild", "=guess"]},
        {"arm": "still", "beats": "<tuned> & $"},
        {"arm": "still", "above": 0.5, "measure": "zeros"},
    ],
    "show": ["curves", "activations", "gradients"],
}


def run(folder):
    with contextlib.chdir(folder.path):
        run_stage("study")
    return json.loads((folder.path / "reports/study/results.json").read_bytes())


@pytest.fixture(scope="module")
def finished(new_digits):
    folder = new_digits({"train.precision": "float32", "study": STUDY})
    return folder, run(folder)


@pytest.fixture
def copied(finished, new_digits):
    folder = new_digits(finished[0].changes)
    shutil.copytree(finished[0].path / ".gradbook", folder.path / ".gradbook")
    return folder


def test_each_expectation_gets_its_verdict_and_diverging_is_a_result(finished):
    _, results = finished
    assert [each["verdict"] for each in results["verdicts"]] == ["holds", "holds", "holds", "fails", "holds"]
    tuned, still, wild, guess = results["arms"]
    assert tuned["chosen"] == [{"train.learning_rate": 0.02}]
    assert (wild["diverged"], wild["measures"]) == (2, {})
    assert still["measures"]["accuracy"]["mean"] == guess["measures"]["accuracy"]["mean"] == 0.1  # stratified
    assert still["parameters"] == 784 * 16 + 16 + 16 * 10 + 10


def test_names_stay_text_in_the_figure_and_the_table(finished):
    reports = finished[0].path / "reports" / "study"
    assert "<tuned> & $" in ElementTree.parse(reports / "figure.svg").getroot().itertext()
    assert "\n'=guess," in (reports / "table.csv").read_text()


def test_a_new_arm_trains_alone_and_scores_as_the_pipeline_would(finished, copied, monkeypatch):
    trained, fit = [], runs.fit_runs
    monkeypatch.setattr(runs, "fit_runs", lambda params, *rest: trained.append(params) or fit(params, *rest))
    run(copied)
    assert (trained, copied.contents("reports")) == ([], finished[0].contents("reports"))

    results = run(copied.set({"study": STUDY | {"arms": ARMS | {"usual": {}}, "show": []}}))
    assert [(each.seed, each.train.runs, each.train.learning_rate) for each in trained] == [(0, 2, 0.003)]
    with contextlib.chdir(copied.set({"seed": 1}).path):
        run_stage("train")
        run_stage("evaluate")
    scores = json.loads((copied.path / "metrics" / "scores.json").read_bytes())
    assert results["arms"][-1]["measures"]["accuracy"]["seeds"][1] == scores["dev"]["accuracy"]


def test_no_arm_trains_while_another_is_at_fault_and_none_can_read_test(copied, monkeypatch):
    monkeypatch.setattr(runs, "fit_runs", None)
    with pytest.raises(GradbookError, match=r'in the arm "noisy", augment\.noise would be ignored'):
        run(copied.set({"study": {"arms": {"new": {"train.epochs": 1}, "noisy": {"augment.noise": 0.1}}}}))
    assert {path.name for path in copied.path.glob(".gradbook/study/*/data/prepared/*/")} == {"train", "dev"}


@pytest.mark.parametrize(
    ("key", "choices", "message"),
    [
        ("data.image_size", [8, 16], "changes the prepared data"),
        ("study.label_noise", [0, 0.5], "no part of training"),
        ("seed", [1, 2], "luck"),
        ("model.dropout", [0.1, 2], "cannot be 2"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_arm_trains(copied, monkeypatch, key, choices, message):
    monkeypatch.setattr(runs, "fit_runs", None)
    arms = {"new": {"train.epochs": 1}, "tuned": {"study.tune": {key: {"choices": choices}}}}
    with pytest.raises(GradbookError, match=f'arm "tuned".*{message}'):
        run(copied.set({"study": {"arms": arms}}))


def test_arms_may_not_differ_in_what_the_metric_means(copied, monkeypatch):
    monkeypatch.setattr(Task, "scoring_keys", lambda *_: frozenset({"model.dropout"}))
    with pytest.raises(GradbookError, match=r'arm "b", model\.dropout changes what the metric means'):
        run(copied.set({"study": {"arms": {"a": {}, "b": {"model.dropout": 0.4}}}}))


def test_layers_that_a_task_does_not_measure_are_refused_by_name(copied, monkeypatch):
    monkeypatch.setattr("gradbook.workflows.study.measures.learner_health", lambda *_: [])
    with pytest.raises(GradbookError, match="activations and gradients from study"):
        run(copied)


def test_the_keys_own_type_decides_whether_tuned_values_are_whole(finished):
    tune = {"train.l2": {"low": 0, "high": 1}, "train.epochs": {"low": 1, "high": 3}}
    (arm,) = arms_of(with_changes(finished[0].params, {"study": {"arms": {"a": {}}, "tune": tune}}))
    ranges = tuning.tuned_ranges(arm, ArmData(Project(finished[0].path, arm.params), arm.params))
    drawn = tuning.random_settings(ranges, 30, seed=0)
    assert {each["train.epochs"] for each in drawn} == {1, 2, 3}
    assert len({each["train.l2"] for each in drawn}) > 20


def test_what_the_old_code_trained_is_not_kept_as_the_result_of_an_edit(copied, monkeypatch):
    (own := copied.path / "edited.py").write_text("from keras.callbacks import Callback\n")

    def fit_and_edit(*_):
        own.write_text(own.read_text() + "# edited\n")
        raise DivergedError

    monkeypatch.setattr(runs, "fit_runs", fit_and_edit)
    study = {"arms": {"first": {}, "second": {"model.dropout": 0.4}}, "seeds": 1}
    with pytest.raises(GradbookError, match='arm "second", the training code changed'):
        run(copied.set({"study": study, "train.callbacks": ["edited:Callback"]}))


@pytest.mark.slow
def test_a_killed_study_carries_on_to_the_same_bytes(new_digits):
    study = {"arms": {"plain": {"train.callbacks": []}, "paused": {"model.dropout": 0.3}}, "seeds": 2}
    whole, killed = (new_digits({"study": study}).pausing() for _ in range(2))
    process = killed.start("gradbook", "study")
    while not list(killed.path.glob(".gradbook/study/checkpoints/**/fit-1.npz")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    process.kill()
    process.communicate()
    assert not (killed.path / "reports").exists()
    kept = {path: path.stat().st_mtime_ns for path in killed.path.glob(".gradbook/study/*.npz")}
    assert len(kept) == 2

    for folder in (whole, killed):
        (folder.path / "rerun").touch()
    assert "Resuming: seed 0 had finished" in killed.run("gradbook", "study").stderr
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    whole.run("gradbook", "study")
    assert killed.contents("reports") == whole.contents("reports")


@pytest.mark.slow
def test_a_study_added_to_a_project_runs_in_the_next_repro_and_leaves_with_its_section(new_digits):
    folder = new_digits()
    create_project(folder.path, folder.params)
    folder.run("dvc", "repro")
    study = {"arms": {"plain": {"model.dropout": 0.0}, "dropout": {"model.dropout": 0.3}}, "seeds": 1}
    first = folder.set({"study": study}).run("dvc", "repro")
    assert "dropout beats plain" in first.stdout
    assert "Running stage 'train'" not in first.stdout

    written, kept = folder.contents("reports/study"), sorted(folder.path.glob(".gradbook/study/*.npz"))
    times = [path.stat().st_mtime_ns for path in kept]
    assert "Running stage 'study'" in folder.run("dvc", "repro").stdout
    assert (folder.contents("reports/study"), [path.stat().st_mtime_ns for path in kept]) == (written, times)
    assert folder.run("dvc", "status", "--json").stdout.strip() == "{}"

    folder.set({"study": None}).run("gradbook", "link")
    assert "study" not in parse_yaml((folder.path / "dvc.yaml").read_bytes(), "")["stages"]


@pytest.mark.slow
def test_every_arm_of_the_studies_on_sample_data_is_valid(tmp_path):
    checked = 0
    for path in sorted(ROOT.glob("pipelines/studies/*/params.yaml")):
        if (params := load_params(path)).data.source == "sample":
            for arm in arms_of(params):
                data = ArmData(Project(tmp_path, params), arm.params)
                data.task.validate(arm.params)
                tuning.tuned_ranges(arm, data)
                checked += 1
    assert checked > 70


@pytest.mark.slow
@pytest.mark.parametrize("name", ["04_loss", "18_search"])
def test_a_tiny_version_of_a_study_runs(name, tmp_path):
    tiny = {"train.epochs": 1, "train.examples": 200, "study.seeds": 1, "study.trials": 2}
    params = with_changes(load_params(ROOT / "pipelines" / "studies" / name / "params.yaml"), tiny)
    arms = dict(list(params.study.arms.items())[-2:])
    params = with_changes(params, {"study.arms": arms, "study.expect": [], "study.tune": {}})
    (tmp_path / "params.yaml").write_text(params_text(params), encoding="utf-8")
    with contextlib.chdir(tmp_path):
        run_stage("study")
    results = json.loads((tmp_path / "reports/study/results.json").read_bytes())
    assert all(arm["measures"]["accuracy"]["mean"] > 0 for arm in results["arms"])
    assert len(results["verdicts"]) == len(results["arms"]) / 2
