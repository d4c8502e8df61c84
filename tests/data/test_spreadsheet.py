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
