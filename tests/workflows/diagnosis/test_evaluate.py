import numpy as np
import pytest
from sklearn import metrics

import gradbook
from gradbook.errors import GradbookError


def test_scores_are_the_mean_and_spread_of_the_seeds(finished):
    rows, scores = finished.prepared.rows("dev"), finished.json("metrics/scores.json")
    answers = gradbook.load(finished.path / "models").predict(
        rows.drop(columns=["origin", "source", "label"])
    )
    first, second = (run[0] for run in finished.json("metrics/resamples.json")[1]["runs"])
    assert first == pytest.approx(metrics.accuracy_score(rows["label"], answers["prediction"]))
    assert scores["dev"]["accuracy"] == pytest.approx((first + second) / 2)
    assert scores["dev"]["accuracy_std"] == pytest.approx(abs(first - second) / 2**0.5, abs=1e-6)
    assert list(scores) == ["train", "train_dev", "dev"]


def test_a_rerun_gives_the_same_bytes_whatever_the_test_labels_are(finished, project):
    labels = project.path / "data" / "prepared" / "test" / "target.npy"
    np.save(labels, 1 - np.load(labels))
    project.run("baseline evaluate report")
    outputs = [path for folder in ("metrics", "reports") for path in (finished.path / folder).rglob("*.*")]
    assert len(outputs) > 15
    for path in outputs:
        content = (project.path / path.relative_to(finished.path)).read_bytes()
        assert content == path.read_bytes(), path
        assert str(project.path).encode() not in content


def test_different_models_on_one_test_set_are_counted_across_clones(project, tmp_path):
    project.set({"evaluate.test": True}).run("evaluate evaluate").commit()
    assert "test" in project.json("metrics/scores.json")
    assert "1 model has been scored on this test set" in project.printed
    (project.path / ".gradbook" / "test_scorings_v1.txt").unlink()  # as in a fresh clone
    project.set({"seed": 7, "train.runs": 1}).run("train evaluate")
    assert "2 different models have been scored" in project.printed


def test_constraints_pass_or_fail_and_latency_stays_out_of_kept_files(project):
    limits = {"latency_ms": {"max": 60_000.0}, "size_mb": {"max": 0.001}, "recall": {"min": 0.5}}
    project.set({"evaluate.constraints": limits}).run("evaluate report")
    verdicts = {entry["name"]: entry["passed"] for entry in project.json("reports/constraints.json")}
    assert verdicts == {"latency_ms": True, "size_mb": False, "recall": True}
    assert "FAIL: size_mb" in project.page
    assert "latency_ms" not in (project.path / "reports" / "evaluation" / "summary.json").read_text()


def test_a_misspelt_constraint_is_refused(project):
    with pytest.raises(GradbookError, match='Did you mean "recall"'):
        project.set({"evaluate.constraints": {"recal": {"min": 0.5}}}).run("evaluate")


def test_a_model_from_other_params_is_not_scored(project):
    with pytest.raises(GradbookError, match=r"model\.dropout is not what the model was trained with"):
        project.set({"model.dropout": 0.4}).run("evaluate")


def test_production_data_is_scored_apart_and_its_shift_is_found(new_study, customers):
    study = new_study({"data.production": "field.csv", "split.train_dev": 0.2, "split.production_train": 0.1})
    field = customers(700, seed=1)
    field.assign(x=field["x"] + 3).to_csv(study.path / "field.csv", index=False)
    scores = study.tables(customers=customers(1200)).run().json("metrics/scores.json")
    assert (
        scores["train_main"]["accuracy"]
        > scores["train"]["accuracy"]
        > scores["train_production"]["accuracy"]
    )
    assert study.json("reports/findings.json")[0]["kind"] == "mismatch"


@pytest.mark.slow
def test_the_learning_curve_and_the_folds_reach_the_report(project):
    project.set({"evaluate.learning_curve": [0.02], "split.folds": 2, "train.runs": 1}).run()
    summary, folds = project.json("reports/evaluation/summary.json"), project.json("models/folds.json")
    (point,) = summary["learning_curve"]
    assert point["examples"] == round(0.02 * summary["train_scored"])
    assert point["train"] < summary["rungs"]["train"]["error"]
    assert point["dev"] > summary["rungs"]["dev"]["error"]
    scores = project.json("metrics/scores.json")["cross_validation"]
    assert scores["accuracy"] == pytest.approx(np.mean([fold["accuracy"] for fold in folds]))
    assert "Against training-set size" in project.page
    assert "cross-validation" in project.page
