import contextlib
import json
import shutil

import pytest
from typer.testing import CliRunner

from gradbook.cli.app import build_app
from gradbook.data.prepared import Prepared
from gradbook.params import load_params
from gradbook.params.loading import with_changes
from gradbook.params.writing import params_text


class Project:
    """Driven through the command line, but in this process, so that Keras is imported only once."""

    def __init__(self, path):
        self.path = path

    def command(self, *arguments):
        """What it printed. A user's mistake is raised as a GradbookError."""
        with contextlib.chdir(self.path):
            result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def run(self, stages="prepare baseline train evaluate report"):
        self.printed = "".join(self.command(stage) for stage in stages.split())
        return self

    def set(self, changes):
        text = params_text(with_changes(self.params, changes))
        (self.path / "params.yaml").write_text(text, encoding="utf-8")
        return self

    def copy(self, path):
        return Project(shutil.copytree(self.path, path, symlinks=True))

    def json(self, path):
        return json.loads((self.path / path).read_bytes())

    @property
    def params(self):
        return load_params(self.path / "params.yaml")

    @property
    def prepared(self):
        return Prepared(self.path / "data" / "prepared")

    @property
    def page(self):
        return (self.path / "reports" / "index.html").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """`start(data, {"task": ..., "train.epochs": 2})` runs `gradbook init`, less git and DVC."""

    def start(data, settings=None):
        project = Project(tmp_path_factory.mktemp("project"))
        settings = {"train.device": "cpu", "train.precision": "float32"} | (settings or {})
        options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]

        def write_params(folder, params):
            (folder / "params.yaml").write_text(params_text(params), encoding="utf-8")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("gradbook.workflows.init.create_project", write_params)
            project.printed = project.command("init", ".", "--data", data, *options)
        return project

    return start
