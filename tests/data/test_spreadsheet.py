import csv
import io

import pandas as pd

from gradbook.data.spreadsheet import csv_text


def test_text_never_becomes_a_formula_and_numbers_keep_their_spelling():
    cells = [
        "=1+1",
        "+cmd|x",
        "-2+3",
        "@SUM(A1)",
        " =A1",
        "-1",
        "+1.5e3",
        "-",
        "a=b",
        "x\r=1",
        'say "hi",\nthen',
    ]
    table = pd.DataFrame({"=heading": cells, "number": -0.1})
    heading, *rows = csv.reader(io.StringIO(csv_text(table), newline=""))
    assert heading == ["'=heading", "number"]
    assert [row[0] for row in rows] == [f"'{cell}" for cell in cells[:5]] + [
        cell.replace("\r", "\n") for cell in cells[5:]
    ]
    assert {row[1] for row in rows} == {"-0.1"}


def test_floats_come_back_to_the_last_bit_and_gaps_stay_empty():
    numbers = [0.1 + 0.2, 1e-300, -3.0, None]
    text = csv_text(pd.DataFrame({"x": numbers, "n": pd.array([1, None, -2, 3], "Int64")}))
    rows = list(csv.reader(io.StringIO(text)))[1:]
    assert [float(x) if x else None for x, _ in rows] == numbers
    assert [n for _, n in rows] == ["1", "", "-2", "3"]
    assert csv_text(pd.DataFrame({"x": ["a", None]})) == 'x\na\n""\n'  # a blank line would be no row
