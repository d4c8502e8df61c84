import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

from gradbook.data.sheets import read_sheet
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

CLEAN = """age,income,city,joined,label
31,1433.25,Köln,2022-04-15,yes
57,,São Paulo,2023-10-01,no
49,-2.5,Köln,2023-02-03,yes
20,11689.7,,2022-12-31,no
"""
EXPECTED = pd.DataFrame(
    {
        "age": [31.0, 57.0, 49.0, 20.0],
        "income": [1433.25, np.nan, -2.5, 11689.7],
        "city": ["Köln", "São Paulo", "Köln", None],
        "joined": pd.to_datetime(["2022-04-15", "2023-10-01", "2023-02-03", "2022-12-31"]),
        "label": ["yes", "no", "yes", "no"],
    }
)
EUROPEAN = """age;income;city;joined;label
31;1.433,25;Köln;15.04.2022;yes
57;;São Paulo;01.10.2023;no
49;-2,5;Köln;03.02.2023;yes
20;11.689,7;;31.12.2022;no
"""
AMERICAN = """age,income,city,joined,label
31,"$1,433.25",Köln,4/15/22,yes
57,n/a,São Paulo,10/1/22,no
49,($2.50),Köln,"Feb 3, 2023",yes
20,"$11,689.70",NA,12/31/2022,no
""".replace("10/1/22", "10/1/23")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def saved(method, **options):
    file = io.BytesIO()
    getattr(EXPECTED, method)(file, **options)
    return file.getvalue()


def assert_expected(examples):
    assert list(examples.inputs.values()) == ["number", "number", "category", "date"]
    for name, (_, expected) in zip(examples.table, EXPECTED.items(), strict=True):
        found = examples.column(name).astype(expected.dtype)
        pd.testing.assert_series_equal(found, expected, check_names=False, check_exact=True)


FILES = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "european.csv": EUROPEAN,
    "american.csv": AMERICAN,
    "marked.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "wide.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed.csv": CLEAN.replace("ö", "o\u0308"),
    "titled.csv": "Customers, 2023\n\n" + CLEAN,
    "padded_title.csv": "Customers,,,,\nExported,2024-01-01,,,\n,,,,\n" + CLEAN,
    "blank_rows.csv": HEADER + "\n".join(ROWS) + ",,,,\n \n",
    "spaces.csv": CLEAN.replace(",,", ",?,").replace(",", " , "),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "units.csv": HEADER + "years,EUR,,,\n" + "".join(ROWS),
    "footer.csv": CLEAN + "Total,13120.45,,,\n\nSource: the ledger\n",
    "joined.csv": HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]),
    "headless.data": "".join(ROWS),
    "aligned.dat": CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("São Paulo", '"São Paulo"'),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "typed.parquet": saved("to_parquet"),
    "typed.xlsx": saved("to_excel", index=False, startrow=2, startcol=1),
    "typed.jsonl": saved("to_json", orient="records", lines=True, date_format="iso"),
    "typed.jsonl.gz": gzip.compress(saved("to_json", orient="records", lines=True, date_format="iso")),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, name):
    assert_expected(read(name, FILES[name], data__target=-1))


@pytest.mark.parametrize("name", ["titled.csv", "units.csv", "footer.csv", "joined.csv"])
def test_skipped_rows_are_reported(read, name):
    assert [note["kind"] for note in read(name, FILES[name]).notes] == ["skipped_rows"]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    examples = read("t.csv", "Title\n\n" + HEADER + ROWS[0] + "\n" + "".join(ROWS[1:]))
    assert examples.origins().tolist() == [f"t.csv, row {row}" for row in (4, 6, 7, 8)]


def test_quoted_values_keep_their_delimiters_quotes_and_line_breaks(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b'a,b\r\n"x, y","say ""hi"""\r\n"one\r\ntwo","{""k"": [1, 2]}"\r\n')
    sheet = read_sheet(path, "t.csv", DataParams())
    assert sheet.text("a").to_pylist() == ["x, y", "one\r\ntwo"]
    assert sheet.text("b").to_pylist() == ['say "hi"', '{"k": [1, 2]}']


def test_a_stray_quote_in_a_tsv_swallows_no_rows(read):
    examples = read("t.tsv", 'text\tlabel\n"so good it hurts\t1\nnot bad at all\t0\nit is "fine" I say\t1\n')
    assert examples.column("text").tolist() == ['"so good it hurts', "not bad at all", 'it is "fine" I say']


def test_a_named_encoding_serves_legacy_files_and_still_lets_unicode_through(read):
    content = "city,label\nМосква,a\nТверь,b\n"
    for encoding in ("cp1251", "utf-8"):
        examples = read("t.csv", content.encode(encoding), data__encoding="cp1251")
        assert examples.column("city").tolist() == ["Москва", "Тверь"]


@pytest.mark.parametrize(
    ("cells", "key", "choices"),
    [
        (["1,234", "5,678"], "decimal", {".": 1234.0, ",": 1.234}),
        (["1.234", "5.678"], "decimal", {".": 1.234, ",": 1234.0}),
        (
            ["01/02/2024", "03/04/2024"],
            "date_order",
            {"day_first": pd.Timestamp("2024-02-01"), "month_first": pd.Timestamp("2024-01-02")},
        ),
    ],
)
def test_an_ambiguous_value_is_named_and_settled_by_a_key(read, cells, key, choices):
    content = f"x;label\n{cells[0]};a\n{cells[1]};b\n"
    with pytest.raises(GradbookError, match=f'row 2: "x" is "{cells[0]}".*data.{key}'):
        read("t.csv", content)
    for choice, value in choices.items():
        assert read("t.csv", content, **{f"data__{key}": choice}).column("x")[0] == value


def test_another_column_settles_an_ambiguous_one(read):
    examples = read("t.csv", "x;y;label\n1,234;0,5;a\n5,678;2,25;b\n", data__target="label")
    assert examples.column("x").tolist() == [1.234, 5.678]


@pytest.mark.parametrize(
    ("cells", "numbers"), [(["3.750", "4.125"], [3750, 4125]), ([3.751, 4.125], [3.751, 4.125])]
)
def test_a_worksheet_s_texts_follow_its_decimal_commas_and_its_numbers_do_not(read, tmp_path, cells, numbers):
    pd.DataFrame({"x": cells, "z": ["0,5", "2,25"], "label": ["a", "b"]}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    assert read("t.xlsx").column("x").tolist() == numbers


def numbered(rows):
    return "age,label\n" + "".join(f"{20 + at % 17},{'ab'[at % 2]}\n" for at in range(rows))


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (numbered(40) + "forty,a\n", {}, 't.csv, row 42: "age" is "forty", but the other rows are numbers'),
        (numbered(40) + "inf,a\n", {}, 'row 42: "age" is "inf"'),
        (numbered(40) + "1,a,2\n", {}, "row 42: has 3 values, but the table has 2"),
        (HEADER + '1,2,"x,2020-01-01,no\n' + "".join(ROWS), {}, "from row 2, as a quote is never closed"),
        ("", {}, "is empty"),
        (HEADER, {}, "no rows"),
        (CLEAN, {"data__target": "lable"}, 'Did you mean "label"'),
        (CLEAN, {"data__target": 0}, "count from 1 to 5"),
        (CLEAN.replace("label", "left"), {}, "Which column .* --target"),
        (CLEAN.replace(",no", ",yes"), {}, 'only the value "yes"'),
        (CLEAN, {"task": "regression"}, 'row 2: "label" is "yes"'),
        (CLEAN, {"data__image_size": 32}, "image_size would do nothing"),
        (CLEAN, {"data__sheet": "a"}, "sheet would do nothing"),
        (CLEAN, {"data__label_map": {"yess": "ja"}}, 'Did you mean "yes"'),
        (CLEAN, {"split__production_train": 0.5}, "without data.production"),
        (CLEAN, {"split__group": "city"}, r"row 5: split.group \(city\) finds no value"),
        (",".join(["x"] * 25_001), {}, "limit of 25,000 columns"),
        ("x,label\nsome few words,a\n" + "w " * 500_001 + ",b\n", {}, "row 3.*limit of 1,000,000"),
        (
            "x,label\n" + "".join(f"{at % 7},{at}.5\n" for at in range(99)),
            {"task": "classification"},
            "regression",
        ),
    ],
    ids=range(19),
)
def test_bad_input_is_refused_by_name(read, content, keys, message):
    with pytest.raises(GradbookError, match=message):
        read("t.csv", content, **keys)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.jsonl", "t.csv.gz", "t.npz"])
def test_a_damaged_file_is_named(read, name):
    with pytest.raises(GradbookError, match=name):
        read(name, "this is something else\n")


def test_kinds_are_inferred_and_what_is_left_out_is_said(read):
    random, count = np.random.default_rng(0), 60
    columns = {
        "row": (np.arange(count), "identifier"),
        "customerID": (random.permutation(10_000)[:count], "identifier"),
        "token": ([f"{value:x}" for value in random.integers(2**40, size=count)], "identifier"),
        "country": (["NZ"] * count, "ignore"),
        "price": (random.permutation(10_000)[:count], "number"),
        "share": ([f"{value}%" for value in random.integers(100, size=count)], "number"),
        "area": (random.choice(["01234", "90210", "02134"], count), "category"),
        "store_id": (random.integers(5, size=count), "category"),
        "children": (random.choice(["0", "1", "2", "3+"], count), "category"),
        "plan": (random.choice(["pay as you go", "two year contract"], count), "category"),
        "member": (random.choice(["Yes", "no", "NO"], count), "boolean"),
        "seen": ([f"2024-01-{at % 28 + 1:02}T10:00:00+02:00" for at in range(count)], "date"),
        "review": ([f"it was visit number {at}" for at in range(count)], "text"),
        "评论": ([f"这家店的服务很好{at}" for at in range(count)], "text"),
        "label": (random.choice(["a", "b"], count), "category"),
    }
    content = pd.DataFrame({name: values for name, (values, _) in columns.items()}).to_csv(index=False)
    examples = read("t.csv", content)
    assert examples.settings["columns"] == {name: kind for name, (_, kind) in columns.items()}
    assert examples.column("seen")[0] == pd.Timestamp("2024-01-01 08:00")
    (note,) = examples.notes
    assert all(name in note["text"] for name in ("row", "customerID", "token", "country"))


def test_a_given_kind_wins(read):
    examples = read("t.csv", CLEAN, data__columns={"age": "category", 2: "ignore", "city": "text"})
    assert examples.inputs == {"age": "category", "city": "text", "joined": "date"}


def test_only_rows_without_any_target_are_left_out(read):
    examples = read(
        "t.csv", "x,kind,size\n1,a,\n2,,1.5\n3,NA,\n4,b,2.5\n5,a,7\n", data__target=["kind", "size"]
    )
    assert examples.targets == {"kind": "class", "size": "number"}
    assert examples.column("x").tolist() == [1, 2, 4, 5]
    assert examples.notes[0]["text"].endswith("t.csv, row 4.")


def test_lists_of_labels_are_found_in_text_and_in_json(read):
    lists = [["a", "b"], ["b"], [], ["c", "a"], ["b", "c"]]
    piped = "x,label\n" + "".join(f"{at},{' | '.join(labels)}\n" for at, labels in enumerate(lists))
    lines = "".join(json.dumps({"x": at, "label": labels}) + "\n" for at, labels in enumerate(lists))
    for examples in (read("t.csv", piped), read("t.jsonl", lines)):
        assert (examples.targets, examples.classes) == ({"label": "labels"}, {"label": ("a", "b", "c")})
        assert len(examples) == 5  # an empty list is an answer, not a gap


def test_numbered_classes_are_in_numerical_order(read):
    content = "x,label\n" + "".join(
        f"{at % 5},{label}\n" for at, label in enumerate(["10", "2.0", "-1", "2"] * 3)
    )
    assert read("t.csv", content).classes == {"label": ("-1", "2", "10")}


def test_files_of_a_folder_keep_their_splits_in_any_column_order(read, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/train.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "d/val.csv").write_text("LABEL;Joined;city;income;age\nno;2020-01-31;Köln;0,5;7\n", "utf-8")
    (tmp_path / "d/test.csv").write_text("age,income,city,joined\n1,2,x,2020-01-01\n")
    (tmp_path / "d/sample_submission.csv").write_text("id,label\n1,no\n")
    examples = read("d")
    assert examples.place("split").tolist() == ["train"] * 4 + ["dev"]
    assert examples.table.iloc[4].tolist() == [7, 0.5, "Köln", pd.Timestamp("2020-01-31"), "no"]
    assert [note["kind"] for note in examples.notes] == ["unlabelled", "skipped_files"]


def test_a_column_can_give_the_split(read):
    examples = read("t.csv", "x,split,label\n1,train,a\n2,valid,b\n3,test,a\n")
    assert examples.place("split").tolist() == ["train", "dev", "test"]
    assert list(examples.inputs) == ["x"]
