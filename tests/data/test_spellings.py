import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradbook.data.spellings import read_dates, read_numbers

quick = settings(derandomize=True, database=None, max_examples=20, deadline=None)


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_floats_come_back_to_the_last_bit_under_either_mark(numbers):
    written = list(map(repr, numbers))
    assert read_numbers(pa.array(written))["."].tolist() == numbers
    assert read_numbers(pa.array([text.replace(".", ",") for text in written]))[","].tolist() == numbers


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("1,234", 1234, 1.234),
        ("0,234", None, 0.234),
        ("1 234,5 €", None, 1234.5),
        ("1'234.5", 1234.5, None),
        ("12,34,567.5", 1234567.5, None),
        ("−3", -3, -3),
        ("+.5", 0.5, None),
        ("7-", -7, -7),
        ("12.5%", 0.125, None),
        ("１４．５", 14.5, None),
        ("1,2,3", None, None),
        ("1e999", None, None),
        ("3-4", None, None),
    ],
)
def test_spellings_of_numbers(text, point, comma):
    readings = read_numbers(pa.array([text]))
    np.testing.assert_equal([readings["."][0], readings[","][0]], np.array([point, comma], float))


@quick
@given(st.dates(datetime.date(1969, 1, 1), datetime.date(2068, 1, 1)))
def test_spellings_of_dates(day):
    shared = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z"]
    layouts = {"day_first": ["%d/%m/%Y", "%d.%m.%y"], "month_first": ["%m/%d/%Y", "%m-%d-%y 12:00 AM"]}
    for order, own in layouts.items():
        readings = read_dates(pa.array([day.strftime(layout) for layout in shared + own]))
        assert (readings[order] == np.datetime64(day)).all()


def test_an_impossible_date_is_not_mended():
    readings = read_dates(pa.array(["2024-13-01", "31/02/2024", "13/01/2024", "soon"]))
    assert np.isnat(readings["month_first"]).all()
    assert np.isnat(readings["day_first"]).tolist() == [True, True, False, True]
