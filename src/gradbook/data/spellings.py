"""Numbers and dates as people write them. Each function takes a column's distinct values.

The usual spellings are read by Arrow alone, as each step through pandas costs more than a few rows do.
"""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_CURRENCY = r"[$€£¥₹]"
_GAP = "[ \u00a0\u202f\u2009'’]"  # between thousands
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GRAMMAR = {
    mark: rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:\{group}|{_GAP})[0-9]{{3}})+"
    rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:\{mark}[0-9]*)?|\{mark}[0-9]+){_EXPONENT}"
    for mark, group in ((".", ","), (",", "."))
}
_PLAIN = rf"-?[0-9]+(?:\.[0-9]+)?{_EXPONENT}"

_ISO = r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?Z?)?"
_TIME = r"((?:[ T,]+[0-9]{1,2}[:.][0-9]{2}.*)?)$"
_YEAR_FIRST = rf"^([0-9]{{4}})[-/.年] ?([0-9]{{1,2}})[-/.月] ?([0-9]{{1,2}})日?{_TIME}"
_YEAR_LAST = rf"^([0-9]{{1,2}})[-/.] ?([0-9]{{1,2}})[-/.] ?([0-9]{{4}}|[0-9]{{2}}){_TIME}"
_YEAR_MONTH = r"[12][0-9]{3}-[01][0-9]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_NAMED = (
    rf"(?i)^(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}[ -]?{_MONTH}|{_MONTH} {_DAY}),?[ -]?[0-9]{{2}}(?:[0-9]{{2}})?"
    rf"|{_MONTH}[ -][0-9]{{4}}){_TIME}"
)


def read_numbers(cells: pa.Array) -> dict[str, np.ndarray]:
    """What each value means under the decimal marks `.` and `,`; NaN where it is null or no finite number."""
    if _all_match(cells, _PLAIN):
        numbers = _finite(cells)
        thousands = matches(cells, r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$")
        other = np.where(matches(cells, r"\."), np.nan, numbers)
        return {".": numbers, ",": np.where(thousands, np.rint(numbers * thousands * 1000), other)}

    values = pd.Series(cells, dtype="str")
    if values.str.contains("[０-９]").any():
        values = values.str.translate(_FULL_WIDTH)
    bare = values.str.replace("[−–]", "-", regex=True).str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    bare = bare.str.replace(rf"^([-+]?){_CURRENCY}{_GAP}?|{_GAP}?(?:{_CURRENCY}|%)$", r"\1", regex=True)
    bare = bare.str.replace(r"^([0-9.,]+)-$", r"-\1", regex=True)
    percent = values.str.endswith("%").to_numpy(bool)
    readings = {}
    for mark, grammar in _GRAMMAR.items():
        digits = bare.where(bare.str.fullmatch(grammar)).str.replace(rf"[^-0-9eE{mark}]", "", regex=True)
        digits = digits.str.replace(",", ".", regex=False)
        readings[mark] = _finite(
            pa.array(digits.mask(percent & ~digits.str.contains("[eE]"), digits + "e-2"))
        )
    return readings


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which values hold `pattern` somewhere. A null holds nothing."""
    found = pc.match_substring_regex(cells, pattern)
    return (found.fill_null(False) if found.null_count else found).to_numpy(zero_copy_only=False)


def looks_like_date(values: pd.Series) -> np.ndarray:
    patterns = (_YEAR_FIRST, _YEAR_LAST, _YEAR_MONTH, _NAMED)
    return np.any([values.str.fullmatch(pattern).to_numpy(bool) for pattern in patterns], axis=0)


def read_dates(cells: pa.Array) -> dict[str, np.ndarray]:
    """What each value means if `day_first` and if `month_first`; NaT where it is no date."""
    values = pd.Series(cells, dtype="str")
    if _all_match(cells, _ISO):
        return dict.fromkeys(("day_first", "month_first"), _parsed(values, "ISO8601"))

    values = values.str.replace(r"^([12][0-9]{3})([01][0-9])([0-3][0-9])$", r"\1-\2-\3", regex=True)
    serial = pd.to_numeric(values.where(values.str.fullmatch(r"[0-9]{5}(?:\.[0-9]+)?")))  # Excel's day count
    counted = (pd.Timestamp("1899-12-30") + pd.to_timedelta(serial, "D").dt.round("s")).to_numpy(
        "datetime64[us]"
    )
    values = values.where(looks_like_date(values)).str.replace(_YEAR_FIRST, r"\1-\2-\3\4", regex=True)
    year_last = values.str.fullmatch(_YEAR_LAST).to_numpy(bool)
    common = _timestamps(values.mask(year_last))
    readings = {}
    for order, layout in (("day_first", r"\3-\2-\1\4"), ("month_first", r"\3-\1-\2\4")):
        spelt = values[year_last].str.replace(_YEAR_LAST, layout, regex=True)
        spelt = spelt.str.replace(r"^(69|[7-9][0-9])-", r"19\1-", regex=True)  # as POSIX reads two digits
        spelt = spelt.str.replace(r"^([0-9]{2})-", r"20\1-", regex=True)
        readings[order] = np.where(np.isnat(counted), common, counted)
        readings[order][year_last] = _timestamps(spelt)
    return readings


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return pc.match_substring_regex(cells, f"^{pattern}$").false_count == 0


def _finite(digits: pa.Array) -> np.ndarray:
    # Arrow rounds correctly, where pandas' own parser may miss the last bit.
    numbers = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _timestamps(values: pd.Series) -> np.ndarray:
    moments = _parsed(values, "ISO8601")
    # The general parser is slow, and would swap an impossible month with the day.
    impossible = values.str.match(r"[0-9]{4}-(?:1[3-9]|[2-9][0-9])").to_numpy(bool)
    rest = np.isnat(moments) & values.notna().to_numpy() & ~impossible
    with warnings.catch_warnings(action="ignore"):
        moments[rest] = _parsed(values[rest], "mixed")
    return moments


def _parsed(values: pd.Series, layout: str) -> np.ndarray:
    moments = pd.to_datetime(values, format=layout, errors="coerce", utc=True)
    return np.array(moments.dt.tz_localize(None), "datetime64[us]")
