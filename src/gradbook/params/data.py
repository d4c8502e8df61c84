"""The `data` and `split` sections."""

from typing import Literal

from gradbook.params.section import Section, key


class DataParams(Section):
    source: Literal["sample", "tfds", "files"] = key("sample", "sample (5,000 MNIST digits), tfds or files")
    path: str | None = key(None, "a file or folder, or the name of a TFDS data set")
    target: str | int | list[str | int] | None = key(None, "the column or columns to predict")


class SplitParams(Section):
    seed: int = key(0, "another value draws another split", ge=0)
    dev: float = key(0.1, "share that chooses between models", gt=0, lt=1)
    test: float = key(0.1, "share that scores the final model", ge=0, lt=1)
    train_dev: float = key(
        0.05, "share of training data held out, to tell variance from mismatch", ge=0, lt=1
    )
    group: str | None = key(None, "a column or file-name pattern whose values stay on one side")
