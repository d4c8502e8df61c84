import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gradbook.errors import GradbookError
from gradbook.features.by_column import ByColumn

PEOPLE = pd.DataFrame(
    {
        "age": [20, 30, 40, 50, None],
        "city": ["Oslo", "Lima", "Oslo", "Lima", "Oslo"],
        "member": [True, False, True, True, False],
        "joined": pd.to_datetime(["2020-01-05", "2021-03-01", "2022-07-20", "2020-11-11", "2023-01-30"]),
    }
)


def assert_same(found, expected):
    assert {name: array.tobytes() for name, array in found.items()} == {
        name: array.tobytes() for name, array in expected.items() if name != "target"
    }


def test_numbers_are_standardized_and_a_gap_becomes_the_median_with_a_flag(fit):
    numbers = fit(PEOPLE[["age"]]).encode_raw({"age": [20, None, 1e9]})["numbers"]
    np.testing.assert_allclose(numbers, [[-15 / 125**0.5, 0], [0, 1], [10, 0]], rtol=1e-6)


def test_a_skewed_column_is_evened_out_and_keeps_its_order(fit):
    values = np.sort(np.random.default_rng(0).lognormal(0, 2, 500))
    encoded = fit(pd.DataFrame({"x": values})).encode(fit.examples)["numbers"][:, 0]
    assert stats.skew(values) > 5
    assert stats.skew(encoded) < 2
    assert (np.diff(encoded) >= 0).all()
    np.testing.assert_allclose([encoded.mean(), encoded.std()], [0, 1], atol=1e-5)


def test_dates_give_a_trend_and_the_cycles_that_train_covers(fit):
    preprocessing = fit(PEOPLE[["joined"]])
    first, week_later, year_later = preprocessing.encode_raw(
        {"joined": ["2021-06-01", "2021-06-08", "2022-06-01"]}
    )["numbers"]
    assert preprocessing.features[0].columns == ("joined",) * 5  # no time of day
    assert first[0] < week_later[0] < year_later[0]
    np.testing.assert_allclose(first[1:3], year_later[1:3], atol=0.01)
    np.testing.assert_allclose(first[3:], week_later[3:], atol=1e-6)


def test_unseen_and_missing_categories_are_zero(fit, caplog):
    preprocessing = fit(PEOPLE[["age", "city"]])
    encoded = preprocessing.encode_raw(
        pd.DataFrame({"age": 1, "city": ["Oslo", " LIMA", "Ｌima.", "Rome", None]})
    )
    assert encoded["categories"][:, 0].tolist() == [1, 2, 2, 0, 0]
    preprocessing.encode_raw({"age": 1, "city": "Rome"})
    assert '"Rome"' in caplog.text


def test_missing_targets_are_marked_in_each_kind(fit):
    frame = pd.DataFrame(
        {"x": [1, 2, 3], "label": ["b", None, "a"], "tags": ["p;q", "", "NA"], "size": [1.0, 3.0, None]}
    )
    preprocessing = fit(frame, target=["label", "tags", "size"], columns={"tags": "labels", "size": "number"})
    arrays = preprocessing.encode(fit.examples)
    assert arrays["target"].tolist() == [1, -1, 0]
    assert arrays["target_2"].tolist() == [[1, 1], [0, 0], [-1, -1]]
    np.testing.assert_equal(arrays["target_3"], [1, 3, np.nan])
    assert (preprocessing.targets[2].mean, preprocessing.targets[2].deviation) == (2, 1)


def test_every_form_of_raw_input_gives_the_bytes_of_training(fit):
    preprocessing = fit(PEOPLE)
    expected = preprocessing.encode(fit.examples)
    shuffled = PEOPLE[PEOPLE.columns[::-1]].assign(extra="x").rename(columns=str.upper)
    shuffled.to_csv("european.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    PEOPLE.to_csv("headless.csv", header=False, index=False)
    PEOPLE[:2].to_parquet("first.parquet")
    PEOPLE[2:].to_excel("rest.xlsx", index=False)
    forms = [PEOPLE, shuffled, PEOPLE.to_dict("records"), PEOPLE.to_numpy(), PEOPLE.to_numpy().tolist()]
    for raw in [*forms, "train.csv", "european.csv", "headless.csv", ["first.parquet", "rest.xlsx"]]:
        assert_same(preprocessing.encode_raw(raw), expected)
    for row in range(len(PEOPLE)):
        alone = {name: array[row : row + 1] for name, array in expected.items()}
        assert_same(preprocessing.encode_raw(PEOPLE.iloc[row]), alone)


def test_a_frame_s_columns_may_have_any_pandas_type(fit):
    preprocessing = fit(PEOPLE)
    frame = PEOPLE.assign(
        age=PEOPLE["age"].astype("Int64"),
        city=PEOPLE["city"].astype("category"),
        member=pd.arrays.SparseArray(PEOPLE["member"]),
        band=pd.cut(PEOPLE["age"], 2),
        month=PEOPLE["joined"].dt.to_period("M"),
        phase=1j,
    )
    assert_same(preprocessing.encode_raw(frame), preprocessing.encode(fit.examples))


def test_bands_cut_by_pandas_are_the_categories_that_its_file_holds(fit):
    frame = pd.DataFrame({"band": pd.cut([1, 2, 2, 8, 9, np.nan], [0, 5, 10])})
    assert fit(frame, columns={"band": "category"}).encode_raw(frame)["categories"][:, 0].tolist() == [
        1,
        1,
        1,
        2,
        2,
        0,
    ]


def test_a_number_that_stands_for_a_gap_does_so_in_a_frame_too(fit):
    preprocessing = fit(PEOPLE[["age"]], missing=["-999"])
    assert preprocessing.encode_raw({"age": [-999.0, 20]})["numbers"][:, 1].tolist() == [1, 0]


def test_a_model_trained_without_a_header_keeps_the_first_row(fit, tmp_path):
    preprocessing = fit(PEOPLE[["city", "member"]], header=False, target=-1)
    (tmp_path / "new.csv").write_text("Lima,True\nOslo,False\n")
    assert preprocessing.encode_raw("new.csv")["categories"][:, 0].tolist() == [2, 1]
    (tmp_path / "new.csv").write_text(",True\n")
    assert preprocessing.encode_raw("new.csv")["categories"].tolist() == [[0]]


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (PEOPLE.rename(columns={"city": "cty"}), 'lacks the column "city". Did you mean "cty"'),
        (PEOPLE.assign(age="old"), 'row 1: "age" is "old"'),
        (PEOPLE.assign(joined="01/02/2024"), "day or the month"),
        (PEOPLE.assign(age=np.inf), 'row 1: "age" is "inf"'),
        (PEOPLE[:0], "no rows"),
        (np.zeros((2, 7)), "7 columns"),
        ("absent.csv", "does not exist"),
    ],
)
def test_unfit_raw_input_is_refused(fit, raw, message):
    with pytest.raises(GradbookError, match=message):
        fit(PEOPLE).encode_raw(raw)


def test_another_format_version_is_refused(fit):
    with pytest.raises(GradbookError, match="format 99"):
        ByColumn.from_json(fit(PEOPLE).to_json() | {"format_version": 99})
