"""Samples of public data sets with one known fault planted in each, for `diagnosis.py`."""

import io
import tarfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

FLIPPED = 0.2
SMALL_CONVNET = {"model.architecture": "convnet", "model.channels": [16, 32], "model.units": [64]}


@dataclass(frozen=True)
class Sample:
    """`label` is the target. Images are kept apart from the table, row for row."""

    table: pd.DataFrame  # with the columns `label` and `split`
    images: np.ndarray | None = None
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def is_dev(self) -> np.ndarray:
        return (self.table["split"] == "dev").to_numpy()

    def take(self, rows: np.ndarray) -> "Sample":
        images = None if self.images is None else self.images[rows]
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True), images=images)

    def with_params(self, changes: dict[str, Any]) -> "Sample":
        return replace(self, params=self.params | changes)

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        parts = {
            "train": self.take(np.flatnonzero(~self.is_dev)),
            "dev": self.take(np.flatnonzero(self.is_dev)),
        }
        if self.images is None:
            for split, part in parts.items():
                part.table.drop(columns="split").to_csv(folder / f"{split}.csv", index=False)
            return folder
        arrays = {f"x_{split}": part.images for split, part in parts.items()}
        arrays |= {f"y_{split}": part.table["label"].to_numpy(int) for split, part in parts.items()}
        np.savez(folder / "images.npz", **arrays)
        return folder / "images.npz"


def _mnist(data: Path) -> Sample:
    with np.load(data / "mnist" / "mnist.npz") as arrays:
        params = SMALL_CONVNET | {"train.epochs": 6, "augment.shift": 1}
        return Sample(pd.DataFrame({"label": arrays["y_train"]}), arrays["x_train"], params)


def _cifar(data: Path) -> Sample:
    with tarfile.open(data / "cifar10_jpeg" / "cifar10_jpeg.tar") as archive:
        files = [member for member in archive if member.name.endswith(".jpg")]
        images = [np.asarray(Image.open(io.BytesIO(archive.extractfile(file).read()))) for file in files]
    labels = pd.factorize(pd.Series([Path(file.name).parent.name for file in files]))[0]
    params = SMALL_CONVNET | {"train.epochs": 8, "augment.flip": True}
    return Sample(pd.DataFrame({"label": labels}), np.stack(images), params)


def _adult(data: Path) -> Sample:
    names = ["age", "work", "weight", "school", "years", "marriage", "job", "family", "race", "sex"]
    names += ["gain", "loss", "hours", "country", "label"]
    table = pd.read_csv(data / "adult" / "adult.data.gz", names=names, skipinitialspace=True)
    return Sample(table, params={"data.target": "label", "model.units": [64, 64]})


def _housing(data: Path) -> Sample:
    table = pd.read_csv(data / "california_housing" / "housing.csv")
    params = {"task": "regression", "data.target": "label", "model.units": [64, 64]}
    return Sample(table.rename(columns={"median_house_value": "label"}), params=params)


def _sst2(data: Path) -> Sample:
    texts = [
        (data / "sst2" / f"stsa.binary.{split}").read_text("utf-8") for split in ("train", "dev", "test")
    ]
    rows = [line.split(" ", 1) for text in texts for line in text.splitlines()]
    return Sample(pd.DataFrame(rows, columns=["label", "text"]), params={"data.target": "label"})


READERS = {"mnist": _mnist, "cifar10": _cifar, "adult": _adult, "housing": _housing, "sst2": _sst2}
TRAIN_ROWS = {"mnist": 4000, "cifar10": 4000, "adult": 8000, "housing": 6000, "sst2": 7000}


@cache
def whole(data: Path, name: str) -> Sample:
    return READERS[name](data)


def draw(
    data: Path, name: str, rng: np.random.Generator, dev: int = 2000, train: int | None = None
) -> Sample:
    everything = whole(data, name)
    sample = everything.take(rng.permutation(len(everything.table))[: dev + (train or TRAIN_ROWS[name])])
    return replace(
        sample, table=sample.table.assign(split=np.where(sample.table.index < dev, "dev", "train"))
    )


def healthy(sample: Sample, rng: np.random.Generator) -> Sample:
    return sample


def small_model(sample: Sample, rng: np.random.Generator) -> Sample:
    if sample.images is not None:
        return sample.with_params({"model.channels": [2, 2], "model.units": [3]})
    if "text" in sample.table:  # a bag of words fits two classes at any width, unless it has few words
        return sample.with_params({"model.embedding": 1, "data.vocabulary": 300})
    return sample.with_params({"model.architecture": "mlp", "model.units": [1], "model.embedding": None})


def little_data(sample: Sample, rng: np.random.Generator) -> Sample:
    kept = np.r_[np.flatnonzero(sample.is_dev), np.flatnonzero(~sample.is_dev)[:300]]
    bare = {"augment.shift": 0, "augment.flip": False, "model.dropout": 0.0, "train.weight_decay": 0.0}
    return sample.take(kept).with_params(
        bare | {"train.epochs": 40, "train.batch_size": 32, "train.patience": None}
    )


def shifted_dev(sample: Sample, rng: np.random.Generator) -> Sample:
    """Another camera, other units of measurement, or careless typing."""
    dev, table = sample.is_dev, sample.table.copy()
    if sample.images is not None:
        images = sample.images.copy()
        seen = 0.5 * np.roll(images[dev], 2, axis=2) + 60 + rng.normal(0, 25, images[dev].shape)
        images[dev] = seen.clip(0, 255)
        return replace(sample, images=images)
    if "text" in table:
        table.loc[dev, "text"] = [
            " ".join(
                "".join(rng.permutation(list(word))) if rng.random() < 0.5 else word for word in text.split()
            )
            for text in table.loc[dev, "text"]
        ]
    for column in ("median_income", "population", "age", "hours", "years"):
        if column in table:
            table[column] = table[column] * np.where(dev, 1.5, 1)
    return replace(sample, table=table)


def copied_dev(sample: Sample, rng: np.random.Generator) -> Sample:
    count = len(sample.table)
    copied = sample.take(np.r_[np.arange(count), np.flatnonzero(sample.is_dev)[::5]])
    copied.table.loc[count:, "split"] = "train"
    return copied


def nearly_copied_dev(sample: Sample, rng: np.random.Generator) -> Sample:
    """The copies are saved again as JPEG, lose a word, or have one number changed a little."""
    count, copied = len(sample.table), copied_dev(sample, rng)
    if copied.images is not None:
        for image in copied.images[count:]:
            Image.fromarray(image).save(saved := io.BytesIO(), "jpeg", quality=50)
            image[:] = Image.open(saved)
    elif "text" in copied.table:
        copied.table.loc[count:, "text"] = copied.table.loc[count:, "text"].str.partition(" ")[2] + " "
    else:
        copied.table.loc[count:, "weight" if "weight" in copied.table else "total_rooms"] += 1
    return copied


def leaking_column(sample: Sample, rng: np.random.Generator) -> Sample | None:
    """A column that is filled in once the answer is known, with a few slips."""
    if sample.images is not None:
        return None
    labels = sample.table["label"]
    if labels.dtype.kind == "f":
        column = (0.012 * labels * rng.normal(1, 0.08, len(labels))).round()
    else:
        column = pd.Series(pd.factorize(labels)[0] ^ (rng.random(len(labels)) < 0.03)).map(
            {0: "open", 1: "closed"}
        )
    return replace(sample, table=sample.table.assign(outcome=column))


def flipped_labels(sample: Sample, rng: np.random.Generator, dev_too: bool = True) -> Sample:
    """A class becomes any other class, and a number becomes another row's."""
    labels = sample.table["label"].to_numpy()
    if labels.dtype.kind == "f":
        others = rng.permutation(labels)
    else:
        classes, codes = np.unique(labels, return_inverse=True)
        others = classes[(codes + rng.integers(1, len(classes), len(codes))) % len(classes)]
    flipped = (rng.random(len(labels)) < FLIPPED) & (dev_too | ~sample.is_dev)
    return replace(sample, table=sample.table.assign(label=np.where(flipped, others, labels)))


def flipped_in_train(sample: Sample, rng: np.random.Generator) -> Sample:
    return flipped_labels(sample, rng, dev_too=False)


def high_rate(sample: Sample, rng: np.random.Generator) -> Sample:
    return sample.with_params({"train.learning_rate": float(rng.choice([0.5, 1.0, 3.0]))})


FAULTS = {
    healthy: None,
    small_model: "bias",
    little_data: "variance",
    shifted_dev: "mismatch",
    copied_dev: "leak",
    nearly_copied_dev: "leak",
    leaking_column: "leak",
    flipped_labels: "label_noise",
    flipped_in_train: "label_noise",
    high_rate: "unstable",
}
"""Each fault, and the finding that should come first."""
