"""docs/studies.md, from the committed results: `python -m gradbook.report.study_manual`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gradbook.report.study_tables import Results, arm_rows, setting_line, verdict_rows

STUDIES = Path("pipelines/studies")
_INTRODUCTION = """\
# The course's claims, as experiments

Each claim is a [study](ablations.md) under `pipelines/studies/`. An expectation holds, or fails, only if the
whole 95% interval of the difference says so. Unless a study says otherwise, it uses the 5,000 sample digits
and downloads nothing. At so small a scale some claims do not show, and the tables say which.
This page is generated from the results in each study's `reports/study/`.
"""


def studies_manual(root: Path) -> str:
    folders = sorted(path.parent for path in (root / STUDIES).glob("*/params.yaml"))
    results = {each: json.loads((each / "reports/study/results.json").read_bytes()) for each in folders}
    overview = [["study", "claim", "outcome"]]
    overview += [
        [f"[{_title(each)}](#{_anchor(each)})", found["claim"], _outcome(found)]
        for each, found in results.items()
    ]
    sections = (line for folder, found in results.items() for line in _section(folder, found))
    return "\n".join([_INTRODUCTION, _table(overview), *sections])


def _section(folder: Path, results: Results) -> Iterator[str]:
    place, notes = (STUDIES / folder.name).as_posix(), folder / "README.md"
    yield f"## {_title(folder)}\n\n{results['claim']}\n"
    yield f"![The measures of each arm](../{place}/reports/study/figure.svg)\n"
    yield _table(arm_rows(results))
    yield _table(verdict_rows(results))
    yield f"{setting_line(results)}\n"
    if notes.is_file():
        yield notes.read_text(encoding="utf-8")
    yield f"```console\n$ cd {place} && uv run dvc repro\n```\n"


def _title(folder: Path) -> str:
    number, _, name = folder.name.partition("_")
    return f"{int(number)}. {name.replace('_', ' ').capitalize()}"


def _anchor(folder: Path) -> str:
    return _title(folder).lower().replace(".", "").replace(" ", "-")


def _outcome(results: Results) -> str:
    counts = Counter(each["verdict"] for each in results["verdicts"])
    return ", ".join(f"{name}: {counts[name]}" for name in ("holds", "fails", "cannot tell") if counts[name])


def _table(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""])


if __name__ == "__main__":
    print(studies_manual(Path.cwd()), end="")
