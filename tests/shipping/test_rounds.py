"""The monthly round of docs/shipping.md, through git and DVC themselves."""

import json

import pytest

import gradbook

GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org")


@pytest.mark.slow
def test_three_rounds_promote_and_roll_back_and_a_clone_pulls_the_model(folder_at, orders, tmp_path):
    home, rows = folder_at(tmp_path), orders(1500).drop(columns=["refund", "placed"])
    project, table = folder_at(tmp_path / "shop"), tmp_path / "shop" / "data" / "raw" / "orders.csv"
    table.parent.mkdir(parents=True)
    rows[:600].to_csv(table, index=False)
    settings = [
        "split.stable=true",
        "split.dev=0.3",
        "model.architecture=linear",
        "train.epochs=10",
        "train.learning_rate=0.03",
    ]
    home.run(
        "gradbook",
        "init",
        "shop",
        "--data",
        table,
        "--target",
        "returned",
        *(f"--set={each}" for each in settings),
    )
    project.run("dvc", "remote", "add", "-d", "storage", tmp_path / "storage")

    def round_with(labelled, month):
        labelled.to_csv(table, index=False)
        project.run("dvc", "repro", "evaluate")
        project.run("git", "add", "-A")
        project.run(*GIT, "commit", "-m", month)
        return gradbook.load(project.path / "models").bundle.version

    def verdict():
        return json.loads(project.run("gradbook", "compare", "deployed", "--json").stdout)["verdict"]

    def deploy(revision, name):
        project.run("git", "tag", "-f", "deployed", revision)
        project.run("dvc", "get", ".", "models", "--rev", "deployed", "-o", tmp_path / name)
        return gradbook.load(tmp_path / name).bundle.version

    january = round_with(rows[:600], "January")
    project.run("git", "tag", "deployed")
    february = round_with(rows[:1000], "February")
    assert february != january
    assert verdict() != "worse"
    assert deploy("HEAD", "february") == february

    # In March a slip in the params makes a poor model, and it is promoted against the verdict.
    params = project.path / "params.yaml"
    params.write_text(params.read_text().replace("learning_rate: 0.03", "learning_rate: 1e-9"))
    march = round_with(rows, "March")
    assert verdict() == "worse"
    assert deploy("HEAD", "march") == march
    assert deploy("HEAD~", "restored") == february

    project.run("dvc", "push", "--all-tags", "train")
    home.run("git", "clone", "--branch", "deployed", "shop", "elsewhere")
    folder_at(tmp_path / "elsewhere").run("dvc", "pull", "models")
    answers = gradbook.load(tmp_path / "elsewhere" / "models").predict(rows[1000:])
    assert (answers["prediction"] == rows["returned"][1000:]).mean() > 0.7
