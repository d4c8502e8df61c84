"""After new labels have changed dev, for the tasks whose models are each scored in their own terms."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from gradbook.errors import GradbookError
from gradbook.params import load_params
from gradbook.workflows import rescoring
from gradbook.workflows.project import Layout, Project
from gradbook.workflows.revisions import Revision

MAKERS = Path(__file__).parents[2] / "benchmarks" / "made_up_data.py"
SMALL_TEXT = {"model.embedding": 16, "model.depth": 1}
CASES = {
    "detection": ("boxes", 40, {"data.image_size": 64, "model.channels": [4, 4, 8, 8, 8]}),
    "segmentation": ("masks", 40, {"model.channels": [4, 8]}),
    "verification": ("identities", 200, {"data.image_size": 16}),
    "tagging": ("tagged", 100, SMALL_TEXT),
    "translation": ("translated", 60, SMALL_TEXT | {"evaluate.metric": "chrf"}),
}
STABLE = {"train.epochs": 1, "model.pretrained": None, "split.stable": True, "split.dev": 0.4}


def made(maker, count, folder):
    folder.mkdir()
    return runpy.run_path(str(MAKERS))[maker](folder, count)[0]


def rescored(old, new, monkeypatch):
    """Two folders stand for two revisions."""
    monkeypatch.setattr(rescoring, "_fetch", lambda revision, *_: Layout(revision.root))
    revisions = Revision(old.path, "last month", None), Revision(new.path, "today", None)
    monkeypatch.chdir(new.path)
    return rescoring.rescore(
        Project(new.path, load_params(Path("params.yaml"))), revisions, "Dev has changed"
    )


@pytest.mark.slow
@pytest.mark.parametrize("task", CASES)
def test_each_model_gets_the_score_that_evaluate_would_give_it(task, start, tmp_path, monkeypatch):
    maker, count, settings = CASES[task]
    old, new = (
        start(made(maker, size, tmp_path / name), STABLE | settings | {"task": task}).run(
            "prepare train evaluate"
        )
        for name, size in (("old", count), ("new", 2 * count))
    )
    metric = new.json("metrics/resamples.json")[1]["name"]
    (before, after), examples, left_out = rescored(old, new, monkeypatch)
    assert [score.name for score in before] == [score.name for score in after] == [metric]
    assert (examples, left_out) == (len(new.prepared.arrays("dev")["example_hash"]), 0)
    assert after[0].per_seed == pytest.approx([new.json("metrics/scores.json")["dev"][metric]], rel=1e-5)
    assert np.isfinite(before[0].per_seed).all()

    # On the earlier dev, with today's model as the other side, the earlier model gets its own score back.
    (_, again), _, _ = rescored(new, old, monkeypatch)
    assert again[0].per_seed == pytest.approx([old.json("metrics/scores.json")["dev"][metric]], rel=1e-5)


@pytest.mark.slow
def test_what_an_earlier_model_learnt_is_left_out_and_other_classes_are_refused(start, tmp_path, monkeypatch):
    data, settings = made("tagged", 100, tmp_path / "data"), STABLE | SMALL_TEXT | {"task": "tagging"}
    old = start(data, settings).run("prepare train evaluate")
    new = start(data, settings | {"split.seed": 1}).run("prepare train evaluate")
    learnt = set(old.prepared.arrays("train")["example_hash"])
    dev = new.prepared.arrays("dev")["example_hash"]
    assert rescored(old, new, monkeypatch)[2] == len(learnt.intersection(dev)) > 0

    renamed = shutil.copy(data, tmp_path / "renamed.tsv")
    renamed.write_text(data.read_text().replace("TAG0", "NOUN"))
    with pytest.raises(GradbookError, match='Only one of the models knows the class "NOUN"'):
        rescored(old, start(renamed, settings).run("prepare train evaluate"), monkeypatch)
