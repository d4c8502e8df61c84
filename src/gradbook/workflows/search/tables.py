"""Trials as text and as CSV files."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from gradbook.data.spreadsheet import csv_text
from gradbook.params.writing import params_text
from gradbook.workflows.search.ledger import Result
from gradbook.workflows.search.plan import Plan


def described(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={_cell(value)}" for key, value in values.items())


def write_tables(folder: Path, plan: Plan, trials: list[Result], reruns: list[Result]) -> None:
    """trials.csv has a row per trial and seed, history.csv one per epoch, and params.yaml the other keys."""
    runs, epochs = [], []
    for phase, results in (("search", trials), ("rerun", reruns)):
        for result in results:
            for index, seed in enumerate(result.seeds):
                run = {"trial": result.trial, "phase": phase, "seed": seed}
                history = result.histories[index] if index < len(result.histories) else []
                epochs += [run | {"epoch": epoch} | logs for epoch, logs in enumerate(history, 1)]
                runs.append(
                    run
                    | {
                        "outcome": result.outcome,
                        plan.metric: result.scores[index] if result.scores else None,
                    }
                    | {key: _cell(value) for key, value in result.values.items()}
                    | {"epochs": len(history), "seconds": round(result.seconds / len(result.seeds), 2)}
                    | {"commit": result.commit, "note": result.note}
                )
    folder.mkdir(exist_ok=True)
    for name, rows in (("trials.csv", runs), ("history.csv", epochs)):
        (folder / name).write_text(csv_text(pd.DataFrame(rows)), encoding="utf-8")
    (folder / "params.yaml").write_text(params_text(plan.params), encoding="utf-8")


def finalists_table(plan: Plan, trials: list[Result], reruns: list[Result]) -> str:
    """A column per finalist, since keys are long and finalists few."""

    def score(result: Result) -> str:
        return f"{result.score:.5g}" if result.outcome == "complete" else result.outcome

    columns = {
        f"trial {rerun.trial}" if rerun.trial else "current": {
            **{key: _cell(value) for key, value in rerun.values.items()},
            f"dev {plan.metric} in the search": score(trials[rerun.trial]),
            f"dev {plan.metric} on {len(rerun.seeds)} fresh seeds": score(rerun),
        }
        for rerun in reruns
    }
    return pd.DataFrame(columns).to_string()


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
