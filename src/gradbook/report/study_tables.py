"""A study's results as rows of words and numbers, for the terminal, a CSV file and the manual."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from gradbook.analysis.findings import show_number
from gradbook.data.spreadsheet import csv_text

FORMAT_VERSION = 1
Results = Mapping[str, Any]
"""The content of reports/study/results.json."""


def measure_names(results: Results) -> list[str]:
    return list(dict.fromkeys([results["metric"], *(each["measure"] for each in results["verdicts"])]))


def arm_rows(results: Results) -> list[list[str]]:
    """A header, and then each arm. A column that says nothing is left out."""
    columns = {"arm": [arm["name"] for arm in results["arms"]]}
    for name in measure_names(results):
        found = [arm["measures"].get(name) for arm in results["arms"]]
        columns[name] = [_with_margin(each["mean"], each["interval"]) if each else "" for each in found]
    if len({arm["parameters"] for arm in results["arms"]} - {None}) > 1:
        columns["parameters"] = [
            f"{arm['parameters']:,}" if arm["parameters"] else "" for arm in results["arms"]
        ]
    for key in dict.fromkeys(key for arm in results["arms"] for chosen in arm["chosen"] for key in chosen):
        columns[key] = [
            ", ".join(str(each[key]) for each in arm["chosen"] if key in each) for arm in results["arms"]
        ]
    columns["diverged"] = [
        f"{arm['diverged']} of {results['seeds']}" * bool(arm["diverged"]) for arm in results["arms"]
    ]
    return [
        list(row)
        for row in zip(*([name, *cells] for name, cells in columns.items() if any(cells)), strict=True)
    ]


def verdict_rows(results: Results) -> list[list[str]]:
    rows = [["expected", "difference", "verdict"]]
    for each in results["verdicts"]:
        verb = each["relation"] if each["relation"] in ("beats", "matches") else f"is {each['relation']}"
        margin = (
            f" {'within' if each['relation'] == 'matches' else 'by'} {each['by']:g}" if each["by"] else ""
        )
        other = each["other"] if isinstance(each["other"], str) else f"{each['other']:g}"
        difference = (
            _with_margin(each["difference"], each["interval"], "+") if each["interval"] else "diverged"
        )
        rows.append([f"{each['measure']}: {each['arm']} {verb} {other}{margin}", difference, each["verdict"]])
    return rows


def setting_line(results: Results) -> str:
    return (
        f"Means of {results['seeds']} seed{'s' * (results['seeds'] > 1)} with 95% margins, on "
        f"{results['dev_examples']:,} dev examples. Trained on {results['hardware']}."
    )


def terminal_lines(results: Results) -> Iterator[str]:
    for rows in (arm_rows(results), verdict_rows(results)):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        if len(rows) > 1:
            yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
            yield ""
    yield setting_line(results)
    yield "The table and the figure are in reports/study."


def csv_table(results: Results) -> str:
    rows = []
    for arm in results["arms"]:
        row = {"arm": arm["name"], "parameters": arm["parameters"], "diverged": arm["diverged"]}
        for name, each in arm["measures"].items():
            row |= {
                name: each["mean"],
                f"{name}_low": each["interval"][0],
                f"{name}_high": each["interval"][1],
            }
        rows.append(row)
    return csv_text(pd.DataFrame(rows).astype({"parameters": "Int64"}))


def _with_margin(value: float | None, interval: list[float | None], sign: str = "") -> str:
    if value is None or interval[1] is None:
        return "undefined"
    plus = sign if value > 0 else ""
    return f"{plus}{show_number(float(f'{value:.3g}'))} ± {show_number(float(f'{interval[1] - value:.2g}'))}"
