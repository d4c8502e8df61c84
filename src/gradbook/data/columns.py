"""What a column means: inferring its kind, and reading its cells as that kind."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from gradbook.data.limits import MAX_TEXT_CHARACTERS
from gradbook.data.media_files import SUFFIXES, list_files
from gradbook.data.naming import words_in
from gradbook.data.sheets import Sheet
from gradbook.data.spellings import looks_like_date, read_dates, read_numbers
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
_SAMPLE = 2000  # distinct values that decide a kind


class Column:
    """A column's distinct values. Rules and parsers see each value once, however often it occurs."""

    def __init__(self, sheet: Sheet, name: str, data: DataParams) -> None:
        self.sheet, self.name, self.data = sheet, name, data
        cells = sheet.text(name).cast(pa.large_string()).combine_chunks().dictionary_encode()
        self.codes = cells.indices.to_numpy()  # each row's position in `values`
        self.values = pd.Series(cells.dictionary.to_pandas(), dtype="str")
        self.counts = np.bincount(self.codes, minlength=len(self.values))
        self.missing = self._among(["", *data.missing])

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
            truth = _plain(values).str.lower().map(_TRUTH)
            if truth.notna().all() and (truth.nunique() == 2 or values.str.len().min() > 1):
                return "boolean"
        if mostly(np.any([~np.isnan(numbers) for numbers in read_numbers(values).values()], axis=0)):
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
        return self._number_readings if kind == "number" else self._date_readings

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
            return pd.Series(self._parsed(kind, convention)[self.codes])
        missing = self.missing & (self.values != "").to_numpy() if kind == "labels" else self.missing
        values = (
            self.values.mask(missing).str.normalize("NFC") if self._has_accents else self.values.mask(missing)
        )
        if kind in ("category", "labels"):
            codes, labels = _plain(values).factorize()
            return pd.Series(pd.Categorical.from_codes(codes[self.codes], labels))
        if kind == "text" and (lengths := values.str.len()).max() > MAX_TEXT_CHARACTERS:
            self.refuse(lengths.argmax(), f"longer than the limit of {MAX_TEXT_CHARACTERS:,} characters.")
        return values.take(self.codes).reset_index(drop=True)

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

    def files(self) -> np.ndarray:
        """The file that each row names, or None. Paths start at the table, at `data.media`, or here."""
        bases = [self.sheet.folder, *([Path(self.data.media)] if self.data.media else []), Path()]
        found = np.full(len(self.values), None)
        for at, value in self.values[~self.missing].items():
            path = Path(value.replace("\\", "/"))
            matches = next(([base / path] for base in bases if (base / path).is_file()), None)
            tail = tuple(part for part in path.parts if part != "..")
            matches = matches or [
                file
                for file in self._files_by_name.get(path.name, [])
                if file.resolve().parts[-len(tail) :] == tail
            ]
            if len(matches) != 1:
                problem = f"{len(matches)} files have that name" if matches else "there is no such file"
                self.refuse(at, f"but {problem}. Give its path from the table's folder, or set data.media.")
            found[at] = matches[0]
        return found[self.codes]

    def refuse(self, position: Any, problem: str) -> NoReturn:
        row = self.sheet.rows[np.argmax(self.codes == position)]
        value = self.values.iat[position]
        shown = value if len(value) <= 60 else value[:57] + "..."
        raise GradbookError(f'{self.sheet.name}, row {row}: "{self.name}" is "{shown}", {problem}')

    def _parsed(self, kind: str, convention: str | None) -> np.ndarray:
        if kind == "boolean":
            parsed = _plain(self.values).str.lower().map(_TRUTH).to_numpy(np.float64, copy=True)
        else:
            readings = self.readings(kind)
            parsed = readings[convention or next(iter(readings))].copy()
        if (wrong := pd.isna(parsed) & ~self._blank).any():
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
        return self._lower.isin([marker.lower() for marker in markers]).to_numpy(bool)

    @cached_property
    def _lower(self) -> pd.Series:
        return self.values.str.lower()

    def _counts_rows(self) -> bool:
        """Whether distinct whole numbers run in order, or fill a range, with few gaps."""
        numbers = self._number_readings["."][~self.missing]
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

    @cached_property
    def _numbers(self) -> np.ndarray:
        numbers = self._number_readings[self.convention_shown("number") or "."]
        return numbers[~np.isnan(numbers)]

    @cached_property
    def _number_readings(self) -> dict[str, np.ndarray]:
        readings = read_numbers(self.values.mask(self.missing, "0"))
        return {mark: np.where(self.missing, np.nan, numbers) for mark, numbers in readings.items()}

    @cached_property
    def _date_readings(self) -> dict[str, np.ndarray]:
        return read_dates(self.values)

    @cached_property
    def _has_accents(self) -> bool:
        return bool(self.values.str.contains("[\u0300-\u036f\u1100-\u11ff\u3099\u309a]").any())

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        """Tables often give only the end of a path, for a file in some folder beside them."""
        files: dict[str, list[Path]] = {}
        for path in list_files(Path(self.data.media or self.sheet.folder)):
            files.setdefault(path.name, []).append(path)
        return files


def _plain(values: pd.Series) -> pd.Series:
    """`3.0` is `3`: pandas writes whole numbers so in a column that has gaps."""
    return values.str.replace(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", regex=True)
