"""Follows a page as a reader would. Every block starts in the same folder, which holds the reader's files.

Commands run in bash, where `gradbook` and a few others are functions that call back into this process, so
that Keras is imported only once.
"""

import contextlib
import os
import re
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

from ruamel.yaml import YAML
from typer.testing import CliRunner

from gradbook.cli.app import build_app
from gradbook.cli.drift import DRIFTED
from gradbook.params import load_params
from gradbook.params.loading import parse_yaml

from .pages import ROOT, Block, blocks
from .scenes import NOT_RUN, TINY, Scene

PRELUDE = """
set -eo pipefail
call_back() {
  env -0 >"$EXCHANGE/environment"
  echo "${PWD@Q} ${*@Q}" >&$CALLS
  read -r status <&$STATUSES
  cat "$EXCHANGE/output"
  return "$status"
}
uv() { [ "$1" = run ] && "${@:2}"; }
pip() { echo "A test installs nothing." >&2; return 1; }
curl() { command curl --silent --fail-with-body --noproxy '*' "$@"; }
for name in gradbook made change; do eval "$name() { call_back $name \\"\\$@\\"; }"; done
"""
STAGES_FOR_DVC = 'dvc() { if [ "$*" = repro ]; then call_back repro; else command dvc "$@"; fi; }'


class Reader:
    def __init__(self, scene: Scene, folder: Path, **variables: Path) -> None:
        """The scene's own commands may use `variables`."""
        self._scene, self._folder, self._exchange = scene, folder / "work", folder
        self._folder.mkdir()
        self._makers = runpy.run_path(str(ROOT / "benchmarks" / "made_up_data.py"))  # with a fresh generator
        self._names: dict[str, object] = {}
        self._servers = contextlib.ExitStack()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        (folder / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
        own = {"HOME": folder, "ROOT": ROOT, "EXCHANGE": folder}
        self._environment = os.environ | {"EDITOR": "edit", "HF_HUB_OFFLINE": "1"}
        self._environment |= {name: str(path) for name, path in (own | variables).items()}

    def follow(self, page: Path) -> None:
        scene = self._scene
        with self._servers, contextlib.chdir(self._folder), self._own_modules():
            self._bash(STAGES_FOR_DVC, *scene.before.splitlines())
            exec(scene.names, self._names)
            for block in map(self._with_stand_ins, blocks(page)):
                if block.language == "console":
                    self._console(block)
                elif block.language == "python":
                    exec(compile("\n" * block.lines_before + block.text, page, "exec"), self._names)
                    if scene.module:
                        Path(scene.module).write_text(block.text, encoding="utf-8")
                elif block.language == "yaml":
                    _merge_into_params(parse_yaml(block.text, page.name))
            if blocks(page, "yaml"):
                self._bash(STAGES_FOR_DVC, *scene.after_yaml.splitlines())

    def _with_stand_ins(self, block: Block) -> Block:
        for shown, used in {"localhost:8000": f"localhost:{self._port}", **self._scene.stand_ins}.items():
            block = replace(block, text=block.text.replace(shown, used))
        return block

    def _console(self, block: Block) -> None:
        commands = block.commands()
        lines = [] if self._scene.real_dvc else [STAGES_FOR_DVC]
        for command, _ in commands:
            for start in NOT_RUN:
                command = re.sub(f"(^|(?<=&& )){start}[^&]*", "true ", command)
            lines.append(re.sub(r" &(?!&)", "", command))  # `serve` returns once it listens
        printed = self._bash(*lines)
        for _, shown in commands:
            assert not shown or _without_numbers(shown[0]) in _without_numbers(printed), printed

    def _bash(self, *commands: str) -> str:
        """What they print. `set -e` alone would overlook a failure on the left of `&&`."""
        checked = (f"{command}\n[ $? = 0 ]" for command in commands if command.strip())
        script = "\n".join([PRELUDE, f"edit() {{ {self._scene.edit}; }}", *checked])
        (calls, to_calls), (from_statuses, statuses) = os.pipe(), os.pipe()
        environment = self._environment | {"CALLS": str(to_calls), "STATUSES": str(from_statuses)}
        with (
            (log := self._exchange / "log").open("w") as output,
            subprocess.Popen(
                ["bash", "-c", script],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=(to_calls, from_statuses),
            ) as bash,
            os.fdopen(calls) as asked,
            os.fdopen(statuses, "w") as answers,
        ):
            os.close(to_calls)
            os.close(from_statuses)
            for line in asked:
                print(self._answer(*shlex.split(line)), file=answers, flush=True)
        printed = log.read_text(encoding="utf-8")
        assert bash.returncode == 0, "\n".join([*commands, printed])
        return printed

    def _answer(self, place: str, name: str, *arguments: str) -> int:
        exported = (self._exchange / "environment").read_text().rstrip("\0").split("\0")
        (self._exchange / "output").write_bytes(b"")
        with contextlib.chdir(place), mock.patch.dict(os.environ, (each.split("=", 1) for each in exported)):
            return getattr(self, f"_{name}")(*arguments) or 0

    def _gradbook(self, command: str, *arguments: str) -> int:
        """An error fails the test even where the page follows it with `||`."""
        if command == "serve":
            return self._serve(*arguments)
        if command == "init":  # the page's own settings come later, and win
            settings = shlex.split(os.path.expandvars(f"{TINY} {self._scene.tiny}"))
            arguments = (*(f"--set={setting}" for setting in settings), *arguments)
        result = CliRunner().invoke(build_app(), [command, *arguments], catch_exceptions=False)
        assert result.exit_code in (0, DRIFTED), result.output
        with (self._exchange / "output").open("ab") as output:
            output.write(result.stdout_bytes)
        return result.exit_code

    def _serve(self, *arguments: str) -> int:
        server = subprocess.Popen(["gradbook", "serve", *arguments, f"--port={self._port}"])
        self._servers.enter_context(server)
        self._servers.callback(server.kill)
        while server.poll() is None:
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", self._port)):
                return 0
            time.sleep(0.2)
        return 1

    def _repro(self) -> None:
        self._gradbook("link")
        for stage in parse_yaml(Path("dvc.yaml").read_bytes(), "dvc.yaml")["stages"]:
            self._gradbook(stage)

    def _made(self, maker: str, count: str, *names: str) -> None:
        """Names for the data, one input and many inputs, as benchmarks/made_up_data.py makes them."""
        made = self._makers[maker](Path(tempfile.mkdtemp(dir=self._exchange)), int(count))
        for path, name in zip(made, names, strict=False):
            if name != "-":
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if path.is_dir() else shutil.copy)(path, name)

    def _change(self, *settings: str) -> None:
        for key, _, value in (setting.partition("=") for setting in settings):
            section, name = key.split(".")
            _merge_into_params({section: {name: parse_yaml(value, key)}})

    @contextlib.contextmanager
    def _own_modules(self):
        """Another test may give a module of its own the same name."""
        with mock.patch.object(sys, "path", list(sys.path)):
            try:
                yield
            finally:
                for path in self._folder.glob("*.py"):
                    sys.modules.pop(path.stem, None)


def _merge_into_params(sections: dict) -> None:
    yaml, path = YAML(), Path("params.yaml")
    document = yaml.load(path)
    for name, keys in sections.items():
        document.setdefault(name, {}).update(keys)
    yaml.dump(document, path)
    load_params(path)


def _without_numbers(text: str) -> str:
    return re.sub(r"\d[\d,.]*", "0", text)
