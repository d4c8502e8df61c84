"""`gradbook drift`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

DRIFTED = 3  # 1 and 2 are errors


def drift(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="New data, as `predict` takes it.")
    ],
    model: Annotated[Path, typer.Option(metavar="DIR", help="A project's models folder.")] = Path("models"),
    count: Annotated[int, typer.Option(metavar="N", min=0, help="Examples to list for labelling.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print every signal, as JSON.")] = False,
) -> None:
    """Compare new, unlabelled data with dev. The exit status is 3 if it has drifted, and 0 if not."""
    import gradbook

    found = gradbook.load(model).drift(inputs)
    listed = found.to_label.head(count)
    if as_json:
        counts = {"drifted": found.drifted, "examples": found.examples, "dev_examples": found.dev_examples}
        lists = {"shifts": list(map(asdict, found.shifts)), "to_label": listed.to_dict("records")}
        print(json.dumps(counts | lists, indent=2, ensure_ascii=False))
    else:
        print(*found.lines(), sep="\n")
        if count:
            print(f"\nMost worth labelling:\n{listed.to_string(index=False)}")
    raise typer.Exit(DRIFTED if found.drifted else 0)
