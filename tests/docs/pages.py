"""The code blocks of the README, the manual and the recipes."""

import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EVERY_PAGE = sorted({*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("pipelines/*/README.md")})
FENCED = re.compile(r"^( *)```(?P<language>\w*)\n(?P<text>.*?)^\1```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    lines_before: int

    def commands(self) -> list[tuple[str, list[str]]]:
        """Each command of a console block, and the lines shown as its output."""
        commands, lines = [], self.text.splitlines(keepends=True)
        while lines:
            line = lines.pop(0)
            if not line.startswith("$ "):
                assert commands, f"No prompt before: {line}"
                commands[-1][1].append(line.strip())
                continue
            command = line.removeprefix("$ ")
            while command.endswith("\\\n") or _complaint(command):
                assert lines, _complaint(command)
                command += lines.pop(0)
            commands.append((command, []))
        return commands


def blocks(page: Path, *languages: str) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(found["language"], textwrap.dedent(found["text"]), text.count("\n", 0, found.start("text")))
        for found in FENCED.finditer(text)
        if found["language"] in languages or not languages
    ]


def _complaint(command: str) -> str:
    """What bash, without running it, finds wrong or unfinished."""
    return subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True).stderr
