"""The `data` and `split` sections."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gradbook.params.families import FamilyData
from gradbook.params.section import Section, key

ColumnKind = Literal[
    "number", "category", "boolean", "date", "text", "image", "audio", "labels", "identifier", "ignore"
]
Side = Annotated[int, Field(ge=1, le=4096)]


class SharedData(Section):
    source: Literal["sample", "tfds", "files"] = key("sample", "sample (5,000 MNIST digits), tfds or files")
    sample: Literal["digits", "recall"] = key(
        "digits", "digits, or recall: made-up texts whose class is their first word", rare=True
    )
    path: str | None = key(None, "a file or folder, or the name of a TFDS data set")
    production: str | None = key(
        None, "data like that met in use; dev and test come from it alone", rare=True
    )
    media: str | None = key(None, "the folder with the images or clips that a table names", rare=True)
    manual_dir: str | None = key(None, "a folder with the files that TFDS would download", rare=True)
    target: str | int | list[str | int] | None = key(None, "the column or columns to predict")
    sheet: str | None = key(None, "the worksheet that holds the table", rare=True)
    encoding: str | None = key(None, "such as cp1252 or shift_jis; null detects it", rare=True)
    delimiter: str | None = key(
        None, "what parts the columns; null detects it", min_length=1, max_length=1, rare=True
    )
    header: Annotated[int, Field(ge=1)] | Literal["auto", "none"] = key(
        "auto", "the row that names the columns, none or auto", rare=True
    )
    decimal: Literal[".", ","] | None = key(None, "decimal mark, where a value fits both", rare=True)
    date_order: Literal["day_first", "month_first"] | None = key(
        None, "day_first or month_first, where a date fits both", rare=True
    )
    missing: list[str] = key(
        ["NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "null", "?"],
        "what stands for a missing value, in any case",
        rare=True,
    )
    columns: dict[str | int, ColumnKind] = key(
        {}, "number, category, boolean, date, text, image, audio, labels, identifier or ignore", rare=True
    )
    label_separator: str = key(";", "what parts the labels in a `labels` column", min_length=1, rare=True)
    label_map: dict[str | int, str | int] = key(
        {}, "other spellings of a label, and the one to use", rare=True
    )
    image_size: Side | Annotated[list[Side], Field(min_length=2, max_length=2)] | None = key(
        None, "images are resized to this side, or [height, width]", rare=True
    )
    image_channels: Literal[1, 3] | None = key(None, "1 for grey, 3 for colour", rare=True)
    text_length: int | None = key(None, "subwords kept of each text", ge=1, le=65536, rare=True)
    vocabulary: int = key(30000, "the most subwords to learn", ge=300, le=1_000_000, rare=True)
    sample_rate: int | None = key(None, "audio is resampled to this, in Hz", ge=1000, le=192000, rare=True)
    audio_seconds: float | None = key(None, "clips are cut or padded to this", ge=0.1, le=600, rare=True)

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if self.source != "sample" and not self.path:
            raise ValueError(f"source {self.source} needs a path")
        ignored = {
            "sample": ("path", "manual_dir", "target"),
            "tfds": ("sample",),
            "files": ("manual_dir", "sample"),
        }
        if names := self.changed(*ignored[self.source]):
            raise ValueError(f"source {self.source} does not use {names[0]}; remove it, or change the source")
        return self


class DataParams(FamilyData, SharedData):
    pass


class SplitParams(Section):
    seed: int = key(0, "another value draws another split", ge=0, lt=2**63)
    dev: float = key(0.1, "share that chooses between models", gt=0, lt=1)
    test: float = key(0.1, "share that scores the final model", ge=0, lt=1)
    train_dev: float = key(
        0.05, "share of training data held out, to tell variance from mismatch", ge=0, lt=1
    )
    group: str | int | None = key(None, "a column or file-name pattern whose values stay on one side")
    time: str | int | None = key(None, "a column; the latest rows become dev and test", rare=True)
    folds: int | None = key(None, "cross-validate over this many folds of train and dev", ge=2, rare=True)
    stable: bool = key(False, "new examples never move old ones; shares become approximate", rare=True)
    repeats: Literal["auto", "copies", "natural"] = key(
        "auto", "rows with equal inputs are copies (kept on one side), natural or auto", rare=True
    )
    production_train: float = key(0.2, "share of data.production that joins train", ge=0, lt=1, rare=True)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.dev + self.test >= 1:
            raise ValueError("dev and test leave nothing to train on; together they must be below 1")
        if self.time is not None and self.stable:
            raise ValueError("under time, new rows move old ones into train, so stable must be false")
        if self.time is not None and self.folds:
            raise ValueError("folds would train on the future; use either time or folds")
        return self
