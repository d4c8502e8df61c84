"""What a column means: inferring its kind, and reading its cells as that kind."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data.limits import MAX_TEXT_CHARACTERS
from gradbook.data.media_files import SUFFIXES
from gradbook.data.naming import words_in
from gradbook.data.sheets import Sheet
from gradbook.data.spellings import looks_like_date, matches, read_dates, read_numbers
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "wahr", "vrai"), 1.0),
    **dict.fromkeys(("false", "no", "n", "f", "0", "falsch", "faux"), 0.0),
}
_NO_VALUE = (
    "-",
    "--",
    "–",
    "—",
    ".",
    "none",
    "nil",
    "n.a.",
    "#null!",
    "#div/0!",
    "#value!",
    "#num!",
    "#ref!",
)
_ID_WORDS = {"id", "uuid", "guid", "idx", "unnamed", "rowid", "rownames"}
_CODE_WORDS = {"id", "zip", "zipcode", "postcode", "postal", "code"}
_COMBINING = "[\u0300-\u036f\u1100-\u11ff\u3099\u309a]"  # accents and jamo that macOS writes apart
_SAMPLE = 2000  # distinct values that decide a kind


class Column:
    """A column's distinct values. Rules and parsers see each value once, however often it occurs."""

    def __init__(self, sheet: Sheet, name: str, data: DataParams) -> None:
        self.sheet, self.name, self.data = sheet, name, data
        cells = sheet.text(name).dictionary_encode()
        self.codes = cells.indices.to_numpy()  # each row's position in `values`
        self._cells, self._lower = cells.dictionary, pc.utf8_lower(cells.dictionary)
        self.counts = np.bincount(self.codes, minlength=len(self._cells))
        self.missing = self._among(["", *data.missing])
        self._readings: dict[str, dict[str, np.ndarray]] = {}

    @cached_property
    def values(self) -> pd.Series:
        return pd.Series(self._cells, dtype="str")

    def infer(self) -> tuple[str, str]:
        """The kind of an input; and, if it is to be left out, the reason."""
        distinct, rows = int((~self.missing).sum()), int(self.counts[~self.missing].sum())
        if not distinct or len(self.values) == 1:
            return "ignore", "constant" if distinct else "empty"
        words, kind = words_in(self.name), self.spelt_as()
        named_as_id = bool(words) and (words[-1] in _ID_WORDS or words[0] in _ID_WORDS or words == ["index"])
        is_whole = kind == "number" and not np.any(self._numbers % 1)
        if is_whole or kind == "category":
            if distinct > 0.3 * rows and distinct > 10 and named_as_id:
                return "identifier", "an identifier"
            if distinct == rows >= 20 and is_whole and self._counts_rows():
                return "identifier", "a row number"
            if distinct > 0.9 * rows and rows >= 20 and not is_whole:
                return "identifier", "different in nearly every row"
            if distinct > 2 and not _CODE_WORDS.isdisjoint(words[-1:]):
                return "category", ""
        if (
            is_whole
            and "date" in words
            and not np.isnat(self.readings("date")["day_first"][self._sample]).any()
        ):
            return "date", ""
        return kind, ""

    def spelt_as(self) -> str:
        """The kind that the values alone suggest."""
        values, counts = self.values.iloc[self._sample], self.counts[self._sample]
        if not len(values):
            return "category"

        def mostly(fits: Any) -> bool:
            # A stray word among numbers is an error to report, whereas 1, 2, 3+ are categories.
            fits = np.asarray(fits, bool)
            return bool(np.average(fits, weights=counts) >= 0.95 or (len(fits) >= 10 and fits.mean() >= 0.9))

        # 0 and 1 alone are read as numbers, since a count may reach 2 later.
        if len(values) <= 8 and values.str.isalpha().any():
            truth = _truths(self._lower.take(self._sample))
            if not np.isnan(truth).any() and (np.ptp(truth) or values.str.len().min() > 1):
                return "boolean"
        numbers = read_numbers(self._cells.take(self._sample))
        if mostly(~np.isnan(list(numbers.values())).all(axis=0)):
            return "category" if self._is_padded_code(values) else "number"
        if mostly(looks_like_date(values)):
            return "date"
        for kind in ("image", "audio"):
            if mostly(values.str.fullmatch(rf"(?i).*\.(?:{SUFFIXES[kind]})")):
                return "category" if values.str.contains("://").any() else kind
        distinct, rows = int((~self.missing).sum()), self.counts[~self.missing].sum()
        # Chinese, Japanese and Thai put no spaces between words.
        unspaced = values.str.count("[\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]") / 2
        words = float((values.str.count(r"\s+") + 1 + unspaced).mean())
        repeats = distinct <= rows / 3 and (distinct <= 50 or words < 5)
        return "text" if words >= 2.5 and not repeats else "category"

    def readings(self, kind: str) -> Mapping[str, np.ndarray]:
        """What each value of a number or date column means under each convention."""
        if kind not in self._readings:  # no cached_property, whose lock in Python 3.11 lets one thread work
            self._readings[kind] = (read_numbers if kind == "number" else read_dates)(
                self._without(self.missing)
            )
        return self._readings[kind]

    def convention_shown(self, kind: str) -> str | None:
        """The decimal mark, or order of day and month, that more of the values fit."""
        fits = {name: int(pd.notna(values).sum()) for name, values in self.readings(kind).items()}
        return max(fits, key=fits.__getitem__) if len(set(fits.values())) > 1 else None

    def ambiguity(self, kind: str) -> int | None:
        """The position of a value that means two things."""
        one, other = self.readings(kind).values()
        differs = (one != other) & pd.notna(one) & pd.notna(other) & ~self.missing
        return int(differs.argmax()) if differs.any() else None

    def read(self, kind: str, convention: str | None = None) -> pd.Series:
        """One value per row, as `Examples.table` holds that kind."""
        if kind in ("number", "date", "boolean"):
            return pd.Series(self._parsed(kind, convention)[self.codes], copy=False)
        cells = self._without(self.missing & ~self._among([""]) if kind == "labels" else self.missing)
        if matches(cells, _COMBINING).any():
            cells = pa.array(pd.Series(cells, dtype="str").str.normalize("NFC"))
        if kind in ("category", "labels"):
            labels = _plain(cells).dictionary_encode()
            codes = labels.indices.fill_null(-1) if labels.null_count else labels.indices
            categories = pd.CategoricalDtype(labels.dictionary.to_pylist())
            return pd.Series(
                pd.Categorical.from_codes(codes.to_numpy()[self.codes], dtype=categories), copy=False
            )
        if kind == "text" and (long := pc.utf8_length(self._cells).to_numpy() > MAX_TEXT_CHARACTERS).any():
            self.refuse(long.argmax(), f"longer than the limit of {MAX_TEXT_CHARACTERS:,} characters.")
        return pd.Series(cells.take(self.codes), dtype="str")

    def is_readable(self, kind: str) -> bool:
        """Whether every value reads as `kind`, in one way only."""
        try:
            shown = self.convention_shown(kind) if kind != "boolean" else "either"
            self._parsed(kind, shown)
        except GradbookError:
            return False
        return bool(shown) or self.ambiguity(kind) is None

    def is_few_codes(self, most: int) -> bool:
        """Whether a column of numbers names classes: few whole values, or two values of any sort."""
        values = np.unique(self._numbers)
        repeats = len(values) <= min(most, self.counts[~self.missing].sum() / 3)
        return len(values) <= 2 or (repeats and not np.any(values % 1))

    def refuse(self, position: Any, problem: str) -> NoReturn:
        row = self.sheet.rows[np.argmax(self.codes == position)]
        value = self.values.iat[position]
        shown = value if len(value) <= 60 else value[:57] + "..."
        raise GradbookError(f'{self.sheet.name}, row {row}: "{self.name}" is "{shown}", {problem}')

    def _parsed(self, kind: str, convention: str | None) -> np.ndarray:
        if kind == "boolean":
            parsed = _truths(self._lower)
        else:
            readings = self.readings(kind)
            parsed = readings[convention or next(iter(readings))].copy()
        wrong = pd.isna(parsed) & ~self.missing
        if wrong.any() and (wrong := wrong & ~self._blank).any():
            plural = {"number": "numbers", "date": "dates", "boolean": "true or false"}[kind]
            others = "the other rows are" if pd.notna(parsed).any() else "that column must hold"
            self.refuse(
                wrong.argmax(),
                f"but {others} {plural}. Correct it, list it in data.missing, or change the column's kind in "
                "data.columns.",
            )
        parsed[self.missing] = None
        return parsed

    def _among(self, markers: Any) -> np.ndarray:
        lower = pa.array([marker.lower() for marker in markers], self._lower.type)
        return pc.is_in(self._lower, lower).to_numpy(zero_copy_only=False)

    def _without(self, gaps: np.ndarray) -> pa.Array:
        return self._cells.take(pa.array(np.arange(len(gaps)), mask=gaps)) if gaps.any() else self._cells

    def _counts_rows(self) -> bool:
        """Whether distinct whole numbers run in order, or fill a range, with few gaps."""
        numbers = self.readings("number")["."][~self.missing]
        density = len(numbers) / (np.ptp(numbers) + 1)
        return bool(density == 1 or (density > 0.5 and np.all(np.diff(numbers) > 0)))

    def _is_padded_code(self, values: pd.Series) -> bool:
        """Such as the postcode 01234; but not a quantity that a program padded, such as an hour."""
        return bool(values.str.fullmatch("[0-9]+").all() and values.str.fullmatch("0[0-9]{3,}").any())

    @cached_property
    def _blank(self) -> np.ndarray:
        """Missing, or a placeholder that could be a category but is no number or date."""
        return self.missing | self._among(_NO_VALUE)

    @cached_property
    def _sample(self) -> np.ndarray:
        known = np.flatnonzero(~self._blank)
        return known[:: max(1, len(known) // _SAMPLE)]

    @property
    def _numbers(self) -> np.ndarray:
        numbers = self.readings("number")[self.convention_shown("number") or "."]
        return numbers[~np.isnan(numbers)]


def _plain(cells: pa.Array) -> pa.Array:
    """`3.0` is `3`: pandas writes whole numbers so in a column that has gaps."""
    return pc.replace_substring_regex(cells, r"^(-?[0-9]+)[.,]0{1,2}$", r"\1")


def _truths(lower: pa.Array) -> np.ndarray:
    """1, 0, or NaN for a value that is neither true nor false."""
    return np.append(list(_TRUTH.values()), np.nan)[
        pc.index_in(_plain(lower), pa.array(_TRUTH, lower.type)).fill_null(-1)
    ]
