"""The pipeline under DVC itself, in a copy of the checkout and in a user's project."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gradbook.params import load_params
from gradbook.params.loading import dotted_keys, parse_yaml
from gradbook.workflows.dvc_project import create_project, pipeline, refresh_pipeline
from gradbook.workflows.project import Project
from gradbook.workflows.stages import STAGES

ROOT = Path(__file__).parents[2]
PROJECTS = [ROOT, *sorted(path.parent for path in ROOT.glob("pipelines/**/dvc.yaml"))]
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org")
# These decide when a stage runs, and how it ends, but nothing that it writes.
PLUMBING = (
    "__init__.py",
    "errors.py",
    "workflows/__init__.py",
    "workflows/running.py",
    "workflows/stages.py",
)
PLUMBING += ("workflows/dvc_project.py", "workflows/fingerprint.py")


def stale(folder):
    return set(json.loads(folder.run("dvc", "status", "--json").stdout))


@contextlib.contextmanager
def appended(path, text):
    original = path.read_text()
    path.write_text(original + text)
    try:
        yield
    finally:
        path.write_text(original)


@pytest.fixture(scope="module")
def checkout(new_digits):
    folder = new_digits()
    shutil.copytree(ROOT / "src", folder.path / "src")
    create_project(folder.path, folder.params)
    folder.run("dvc", "repro")
    folder.run("git", "add", "-A")
    folder.run(*GIT, "commit", "-m", "baseline")
    return folder


@pytest.mark.parametrize("folder", PROJECTS, ids=lambda folder: folder.name)
def test_committed_pipelines_are_current_and_private(folder):
    values = parse_yaml((folder / "params.yaml").read_bytes(), "")
    committed = parse_yaml((folder / "dvc.yaml").read_bytes(), "")
    assert committed["stages"] == pipeline(Project(folder, load_params(folder / "params.yaml")))["stages"]
    for stage in (STAGES[name] for name in STAGES if name in committed["stages"]):
        for section, _, key in (name.partition(".") for name in stage.params):
            assert key in values[section] if key else section in values
    assert "analytics = false" in (folder / ".dvc" / "config").read_text()
    assert "check_update = false" in (folder / ".dvc" / "config").read_text()


def test_stages_name_only_real_keys():
    named = {key for stage in STAGES.values() for key in (*stage.params, *stage.user_code, *stage.user_paths)}
    assert named <= set(dotted_keys())


def test_a_users_values_never_reach_a_shell_and_the_run_cache_stays_on(new_digits):
    folder = new_digits({"data.source": "files", "data.path": "$(touch x).csv"})
    stages = pipeline(Project(folder.path, folder.params))["stages"]
    assert [stages[name]["cmd"] for name in STAGES] == [f"gradbook {name}" for name in STAGES]
    assert all(isinstance(out, str) for name in STAGES for out in stages[name]["outs"])


def test_a_run_leaves_its_files_and_then_nothing_is_stale(checkout):
    scores = json.loads((checkout.path / "metrics" / "scores.json").read_text())
    assert list(scores) == ["train", "train_dev", "dev"]
    assert scores["dev"]["accuracy"] > 0.4
    timing = json.loads((checkout.path / "reports" / "timing.json").read_text())
    assert timing["examples_per_second"] > 1000 / timing["train_seconds"] > 0
    assert "Running stage" not in checkout.run("dvc", "repro").stdout
    kept = checkout.run("git", "ls-files", "data", "models", "metrics", "reports").stdout.split()
    assert [name for name in kept if not name.endswith(".gitignore")] == [
        "metrics/history.csv",
        "metrics/resamples.json",
        "metrics/scores.json",
    ]


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"evaluate.test": True}, {"evaluate", "report"}),
        ({"train.learning_rate": 0.01}, {"train", "evaluate", "report"}),
        ({"evaluate.metric": "loss"}, {"train", "evaluate", "report"}),
        ({"split.seed": 1}, {"prepare", "report"}),
    ],
)
def test_a_param_makes_stale_only_the_stages_that_use_it(checkout, changes, stages):
    before = dict(checkout.changes)
    try:
        assert stale(checkout.set(changes)) == stages
    finally:
        checkout.changes = before
        checkout.set({})


def test_editing_a_layer_retrains_but_bytecode_does_not(checkout):
    layers = checkout.path / "src" / "gradbook" / "nn" / "layers"
    (layers / "__pycache__").mkdir(exist_ok=True)
    (layers / "__pycache__" / "new.pyc").touch()
    assert stale(checkout) == set()
    with appended(layers / "dropout.py", "# edited\n"):
        assert stale(checkout) == {"train", "evaluate"}


def test_stages_run_the_code_beside_their_dvc_yaml(checkout):
    command = parse_yaml((checkout.path / "dvc.yaml").read_bytes(), "")["stages"]["prepare"]["cmd"]
    with appended(checkout.path / "src/gradbook/workflows/prepare.py", "raise SystemExit('the copy')\n"):
        assert "the copy" in checkout.run(*command.split(), fails=True).stderr


def test_each_stage_lists_the_code_that_it_imports_and_gives_the_same_bytes_again(checkout):
    before = checkout.contents("data", "models", "metrics", "reports")
    script = (
        "import sys, json; from gradbook.workflows.running import run_stage; run_stage(sys.argv[1]);"
        "print(json.dumps({name: getattr(module, '__file__', '') for name, module in sys.modules.items()}))"
    )
    source = checkout.path / "src"
    for stage in STAGES.values():
        printed = checkout.run(
            sys.executable, "-c", script, stage.name, env=os.environ | {"PYTHONPATH": str(source)}
        )
        modules = json.loads(printed.stdout.splitlines()[-1])
        ours = [
            Path(path).relative_to(source / "gradbook")
            for name, path in modules.items()
            if "gradbook." in name
        ]
        assert [path for path in ours if not any(map(path.is_relative_to, stage.code + PLUMBING))] == []
        assert ("keras" in modules) == (stage.name in ("train", "evaluate"))
    after = checkout.contents("data", "models", "metrics", "reports")
    assert {name for name in before if before[name] != after[name]} <= {"reports/timing.json"}


def test_a_stale_dvc_yaml_gains_the_users_modules_and_keeps_their_stages(new_digits):
    folder = new_digits()
    refresh_pipeline(Project(folder.path, folder.params))
    path = folder.path / "dvc.yaml"
    path.write_text(path.read_text().replace("stages:\n", "stages:\n  # mine\n  fetch:\n    cmd: make\n"))
    path.write_text(path.read_text().replace("  train:\n", "  train:\n    frozen: true\n"))
    (folder.path / "nets").mkdir()
    (folder.path / "nets" / "own.py").write_text("import numpy\nfrom . import blocks")
    (folder.path / "nets" / "blocks.py").touch()
    project = Project(folder.path, folder.set({"model.architecture": "nets.own:build"}).params)

    assert refresh_pipeline(project)
    assert not refresh_pipeline(project)
    stages = parse_yaml(path.read_bytes(), "")["stages"]
    assert {"nets/own.py", "nets/blocks.py"} < set(stages["train"]["deps"])
    assert "nets/own.py" not in stages["prepare"]["deps"]
    assert stages["fetch"] == {"cmd": "make"}
    assert stages["train"]["frozen"]
    assert "# mine" in path.read_text()


@pytest.mark.slow
def test_an_experiment_shows_in_every_diff(checkout):
    checkout.run("git", "config", "user.name", "test")
    checkout.run("git", "config", "user.email", "test@example.org")
    try:
        ran = checkout.run("dvc", "exp", "run", "-S", "train.learning_rate=0.02").stdout
        assert [name for name in STAGES if f"Running stage '{name}'" in ran] == [
            "train",
            "evaluate",
            "report",
        ]
        assert "train.learning_rate" in checkout.run("dvc", "params", "diff").stdout
        metrics = json.loads(checkout.run("dvc", "metrics", "diff", "--json").stdout)
        assert list(metrics) == ["metrics/scores.json"]
        assert metrics["metrics/scores.json"]["dev.loss"]["diff"] < 0
        plots = json.loads(checkout.run("dvc", "plots", "diff", "--json").stdout)["data"]
        assert sorted(plots["metrics/history.csv"][0]["revisions"]) == ["HEAD", "workspace"]
    finally:
        checkout.run("git", "reset", "--hard")
        checkout.run("dvc", "checkout", "--force")


@pytest.mark.slow
def test_a_users_project_survives_a_killed_dvc_and_notices_an_upgrade(new_digits, tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "site")
    # Unlike bash, dash stays between DVC and the stage.
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site"), "SHELL": "/bin/sh"}}
    folder = new_digits().pausing()
    create_project(folder.path, folder.params)
    shutil.rmtree(folder.path / ".gradbook")  # as in a fresh clone

    dvc = folder.start("dvc", "repro", stdout=subprocess.DEVNULL, **installed)
    while not list(folder.path.glob(".gradbook/checkpoints/**/fit-0.npz")):
        assert dvc.poll() is None, dvc.stderr.read()
        time.sleep(0.05)
    dvc.kill()
    assert "Stopped." in dvc.communicate(timeout=60)[1]  # by the stage, which outlived it
    (folder.path / "rerun").touch()
    assert "Resuming" in folder.run("dvc", "repro", **installed).stderr
    assert stale(folder) == set()

    with appended(tmp_path / "site" / "gradbook" / "nn" / "optimizers.py", "# upgraded\n"):
        assert stale(folder) == {"train", "evaluate"}
    (tmp_path / "site").rename(tmp_path / "moved")  # the environment is gone, and another takes its place
    assert ".gradbook/installed" in folder.run("dvc", "repro", fails=True).stderr
    folder.run("gradbook", "link")
    assert "Running stage 'train'" not in folder.run("dvc", "repro").stdout
    assert stale(folder) == set()
    assert str(tmp_path) not in (folder.path / "dvc.lock").read_text()
