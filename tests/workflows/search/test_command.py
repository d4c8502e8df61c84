"""`gradbook search` with real training."""

import os
import subprocess

import optuna
import pandas as pd
import pytest

from gradbook.cli.search import search
from gradbook.workflows.project import Project
from gradbook.workflows.running import run_stage
from gradbook.workflows.search.storage import VARIABLE

RATE = "train.learning_rate"
QUICK = {"search.finalists": 1, "search.seeds": 2, "search.method": "random"}


def table(project, name="trials.csv"):
    (path,) = project.scratch.glob(f"search/*/{name}")
    return pd.read_csv(path)


def finished_jobs(database):
    """By Optuna's own reading of the database."""
    storage = optuna.storages.RDBStorage(f"sqlite:///{database}", skip_table_creation=True)
    names = optuna.get_all_study_names(storage)
    attempts = [each for name in names for each in optuna.load_study(study_name=name, storage=storage).trials]
    return [each.user_attrs for each in attempts if each.state.name in ("COMPLETE", "PRUNED")]


def test_the_applied_winner_trains_to_the_score_that_the_search_saw(project, capsys):
    ranges = {RATE: {"choices": [0.05, 1e30]}}
    here = project(QUICK | {RATE: 1e-06, "search.trials": 4, "search.ranges": ranges})
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run([*git, *command], check=True)
    before = (here.root / "params.yaml").read_text()

    search()
    assert "It is better than the current params" in capsys.readouterr().out
    assert (here.root / "params.yaml").read_text() == before
    assert {path.name for path in here.root.iterdir()} == {".git", ".gradbook", "params.yaml", "rows.csv"}
    rows, history = table(here), table(here, "history.csv")
    assert set(rows.outcome[rows[RATE] == 1e30]) == {"diverged"}
    assert set(rows.commit) == {subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()}

    search(apply=True)
    assert table(here).equals(rows)  # the seconds too, so nothing trained again
    assert (here.root / "params.yaml").read_text() == before.replace("rate: 1e-06", "rate: 0.05 ")

    run_stage("prepare")
    run_stage("train")
    winner = rows[rows[RATE] == 0.05].iloc[0]
    searched = history[(history.trial == winner.trial) & (history.phase == "search")]
    trained = pd.read_csv(Project.here().metrics / "history.csv")
    assert searched.val_loss.tolist() == pytest.approx(trained.val_loss.tolist(), rel=1e-6)
    assert winner.accuracy == pytest.approx(trained.val_accuracy.max())


@pytest.mark.slow
def test_kill_9_takes_the_workers_along_and_loses_no_finished_trial(project):
    here = project(QUICK | {"search.trials": 6, "search.workers": 2})
    database = here.scratch / "search" / "trials.db"
    with subprocess.Popen(["gradbook", "search"], stderr=subprocess.PIPE, text=True) as first:
        lines = (line for line in first.stderr if line.startswith("Trial "))
        next(lines), next(lines)
        first.kill()
        first.stderr.read()  # ends only when every worker has, and orphans would finish the search
    kept = finished_jobs(database)
    assert 2 <= len(kept) < 6

    subprocess.run(["gradbook", "search"], check=True)
    jobs = finished_jobs(database)
    assert all(job in jobs for job in kept)
    assert len({job["job"] for job in jobs}) == len(jobs) == 6 + 2


@pytest.mark.slow
def test_two_clones_share_one_search_through_a_database(project, tmp_path):
    database = tmp_path / "shared.db"
    optuna.storages.RDBStorage(f"sqlite:///{database}")
    clones = [project(QUICK | {"search.trials": 6}, name) for name in ("one", "two")]
    options = {"env": os.environ | {VARIABLE: f"sqlite:///{database}"}, "stdout": subprocess.PIPE}
    searches = [subprocess.Popen(["gradbook", "search"], cwd=clone.root, **options) for clone in clones]
    one, two = (each.communicate(timeout=300)[0] for each in searches)
    assert b"6 trials" in one
    assert one == two
    jobs = finished_jobs(database)
    assert len({job["job"] for job in jobs}) == len(jobs) == 6 + 2
    assert len({job["owner"] for job in jobs}) == 2
