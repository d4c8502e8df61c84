import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from gradbook.errors import GradbookError
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.workflows.project import Project
from gradbook.workflows.report import load_diagnosis


def findings(study):
    """By kind, in order. Every `next` must be a change that the task accepts."""
    found, task = (
        study.json("reports/findings.json"),
        load_task(study.params.task, study.prepared.summary["preprocessing"]),
    )
    for finding in found:
        task.validate(with_changes(study.params, finding["next"]))
    return {
        kind: next(each for each in found if each["kind"] == kind)
        for kind in (each["kind"] for each in found)
    }


def test_a_healthy_run_raises_no_alarm_and_says_what_it_assumed(finished):
    assert findings(finished).keys().isdisjoint({"leak", "mismatch", "label_noise", "unstable", "bias"})
    assert "evaluate.human_error is not set" in finished.page
    assert "&lt;b&gt;region&lt;/b&gt; is north" in finished.page  # the slice where labels are blurred


def test_the_page_loads_nothing_and_keeps_the_users_text_as_text(finished):
    assert "&lt;script&gt;" in finished.page
    assert not re.search(r"<script|<img src=x|<b>region|https?://|url\(", finished.page)
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="(.*?)"', finished.page))


def test_errors_csv_lists_the_real_errors_with_no_formula(finished):
    errors = pd.read_csv(finished.path / "reports" / "errors.csv")
    accuracy = finished.json("metrics/resamples.json")[1]["runs"][0][0]
    assert len(errors) == round((1 - accuracy) * len(finished.prepared.rows("dev")))
    assert (errors["label"] != errors["prediction"]).all()
    assert "'=SUM(A1)" in set(errors["<b>region</b>"])


def test_tagged_causes_get_their_ceilings(project):
    errors = pd.read_csv(project.path / "reports" / "errors.csv", dtype=str)[:11]
    errors["cause"] = ["Blurry"] * 5 + ["blurry; <i>typo</i>"] + ["other"] * 4 + ["gone"]
    errors.loc[10, "id"] = "x0"
    errors.to_csv(project.path / "tags.csv", index=False, sep=";")
    project.set({"evaluate.error_tags": "tags.csv"}).run("report")
    assert "<td>blurry</td><td>6</td><td>60.0%</td>" in project.page
    assert "<td>&lt;i&gt;typo&lt;/i&gt;</td><td>1</td><td>10.0%</td>" in project.page
    assert "1 tagged examples are no longer errors" in project.page


def test_human_error_sets_the_bottom_of_the_ladder(project):
    assert next(iter(findings(project.set({"evaluate.human_error": 0.0}).run("report")))) == "bias"
    with pytest.raises(GradbookError, match=r"write 0\.05"):
        project.set({"evaluate.human_error": 5.0}).run("report")


def test_the_kept_epoch_is_the_one_that_early_stopping_keeps(finished):
    history = {"loss": [4, 3, 2, 1], "val_accuracy": [0.8, 0.9, 0.9, np.nan], "val_loss": [1, 3, 2, 0]}
    diagnosis = replace(
        load_diagnosis(Project(finished.path, finished.params)),
        params=with_changes(finished.params, {"train.patience": 5}),
        history={name: np.array(values) for name, values in history.items()},
    )
    assert diagnosis.kept_epoch == 3


def test_the_errors_that_a_threshold_accepts_are_not_taken_for_overfitting(finished):
    history = {"loss": [1.0, 1.0], "accuracy": [0.999, 0.999], "val_accuracy": [0.9, 0.8]}
    diagnosis = replace(
        load_diagnosis(Project(finished.path, finished.params)),
        params=with_changes(
            finished.params, {"train.patience": 5, "model.min_recall": 0.9, "evaluate.human_error": 0.0}
        ),
        history={name: np.array(values) for name, values in history.items()},
    )
    assert diagnosis.ladder.last_epoch_error == diagnosis.ladder.rungs["train"].error


def test_outputs_of_other_data_are_refused(project):
    with pytest.raises(GradbookError, match="reports/evaluation is missing, or is of other data"):
        project.set({"split.seed": 1}).run("prepare report")


def test_baseline_report_and_compare_never_import_keras(project):
    code = """
import sys
from gradbook.cli import compare, stages
stages.baseline(), stages.report(), compare.compare()
assert {"keras", "tensorflow"}.isdisjoint(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=project.commit().path, check=True, capture_output=True)


def test_a_telling_column_and_copied_rows_are_leaks(new_study, customers):
    table = customers(900)
    table["refunded"] = np.where(table["label"] == "stays", "no", "yes")
    study = new_study().tables(train=table[:650], dev=table[600:]).run()
    column, copies, *_ = study.json("reports/findings.json")
    assert (column["kind"], column["next"]) == ("leak", {"data.columns": {"refunded": "ignore"}})
    assert copies["kind"] == "leak"
    assert "Left out 50 examples" in copies["evidence"]


def test_flipped_labels_come_first_and_top_the_ranking(new_study, customers):
    table = customers(2000)
    flipped = np.random.default_rng(5).random(2000) < 0.2
    table["label"] = np.where((table["x"] + table["y"] > 0) ^ flipped, "yes", "no")
    study = new_study().tables(customers=table).run()
    assert next(iter(findings(study))) == "label_noise"
    origins = pd.read_csv(study.path / "reports" / "doubtful_labels.csv")["origin"][:200]
    assert flipped[origins.str.rpartition(" ")[2].astype(int) - 2].mean() > 0.95


def test_too_small_a_regression_is_bias_and_the_advice_cures_it(new_study, customers):
    table = customers(1200)
    study = new_study({"task": "regression", "model.units": [1]})
    found = findings(study.tables(homes=table.assign(label=1000 * table["x"] * table["y"])).run())
    assert next(iter(found)) == "bias"
    assert "boosted trees" in found["baseline_wins"]["evidence"]
    before = study.json("metrics/scores.json")["dev"]["rmse"]
    assert (
        study.set(found["bias"]["next"]).run("train evaluate").json("metrics/scores.json")["dev"]["rmse"]
        < before / 2
    )


def test_too_high_a_rate_comes_first(project):
    found = findings(project.set({"train.learning_rate": 3.0, "train.runs": 1}).run("train evaluate report"))
    assert next(iter(found)) == "unstable"
    assert found["unstable"]["next"]["train.learning_rate"] < 0.05


def test_text_with_several_targets_and_missing_labels_is_reported(new_study):
    rng, words = np.random.default_rng(0), ["late", "broken", "kind", "cheap", "the", "parcel", "was", "and"]
    texts = pd.Series([" ".join(rng.choice(words, 9)) for _ in range(400)])
    tags = [";".join(word for word in words[:3] if word in text) or "none" for text in texts]
    table = pd.DataFrame(
        {"text": texts, "tags": tags, "mood": np.where(texts.str.contains("kind"), "good", "bad")}
    )
    table["stars"] = (texts.str.count("kind") + rng.normal(size=400)).mask(rng.random(400) < 0.2)
    columns = {"text": "text", "tags": "labels", "stars": "number"}
    changes = {
        "data.target": ["tags", "mood", "stars"],
        "data.columns": columns,
        "model.architecture": "auto",
    }
    study = new_study(changes | {"train.epochs": 1, "train.learning_rate": 0.001}).tables(reviews=table).run()
    assert "baseline_wins" in findings(study)
    assert re.findall("Where the errors fall: (.*?)<", study.page) == ["tags", "mood", "stars"]
    errors = pd.read_csv(study.path / "reports" / "errors.csv")
    assert set(errors["target"]) == {"tags", "mood", "stars"}
    assert set(errors["text"]) <= set(texts)


@pytest.mark.slow
def test_a_handful_of_clips_is_too_small_a_dev_set_and_shows_spectrograms(new_study):
    study = new_study(
        {"data.target": None, "model.architecture": "auto", "train.epochs": 1, "split.dev": 0.3}
    )
    for number, clip in enumerate(np.random.default_rng(0).normal(0, 0.1, (30, 2000))):
        (folder := study.path / "raw" / "abc"[number % 3]).mkdir(exist_ok=True)
        soundfile.write(folder / f"{number}.wav", clip, 8000)
    assert "small_dev_set" in findings(study.run())
    assert "data:image/png" in study.page
