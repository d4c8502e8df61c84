import numpy as np
import pandas as pd
import pytest
from PIL import Image

QUICK = {"train.epochs": 3, "train.patience": None, "split.dev": 0.3, "split.train_dev": 0.0}


def _orders(rows, seed=0):
    random = np.random.default_rng(seed)
    price, region = random.lognormal(5, 1.5, rows).round(2), random.choice(["north", "south", "007"], rows)
    return pd.DataFrame(
        {
            "price": price,
            "age (years)": np.where(random.random(rows) < 0.1, np.nan, random.normal(40, 10, rows).round(1)),
            "member": random.random(rows) < 0.4,
            "region": region,
            "placed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "returned": np.where(np.log(price) + random.normal(size=rows) > 5, "yes", "no"),
            "refund": (3000 + 20 * np.log(price) + 50 * (region == "north")).round(2),
        }
    )


def _shapes(count, seed=0):
    """Noisy pictures with a bright bar, upright or lying."""
    random = np.random.default_rng(seed)
    pictures, upright = random.integers(60, 140, (count, 12, 12, 3)), np.arange(count) % 2 == 0
    pictures[upright, :, 5:7] += 100
    pictures[~upright, 5:7] += 100
    return pictures.astype("uint8"), np.where(upright, "upright", "lying")


@pytest.fixture(scope="session")
def orders():
    return _orders


@pytest.fixture(scope="session")
def shapes():
    return _shapes


@pytest.fixture(scope="session")
def shop(start, tmp_path_factory):
    """A table with every kind of column, and two targets."""
    path = tmp_path_factory.mktemp("shop") / "orders.csv"
    _orders(600).to_csv(path, index=False)
    settings = {"data.target": ["returned", "refund"], "model.members": 2, "model.units": [16]}
    return start(path, QUICK | settings).run("prepare train evaluate")


@pytest.fixture(scope="session")
def bars(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bars")
    for number, (picture, label) in enumerate(zip(*_shapes(200), strict=True)):
        (folder / label).mkdir(exist_ok=True)
        Image.fromarray(picture).save(folder / label / f"{number}.png")
    network = {"model.architecture": "convnet", "model.channels": [8], "model.activation": "gelu"}
    flips = {"augment.flip": True, "model.average_flips": True}
    return start(folder, QUICK | network | flips).run("prepare train")


@pytest.fixture(scope="session")
def reviews(start, tmp_path_factory):
    """`reviews(architecture)`, trained once."""
    random, path, made = np.random.default_rng(0), tmp_path_factory.mktemp("reviews") / "reviews.csv", {}
    texts = [
        " ".join(random.choice(["a", "dull", "fine", "film", "plot", "the"], random.integers(4, 12)))
        for _ in range(150)
    ]
    pd.DataFrame({"text": texts, "mood": ["fine" in text for text in texts]}).to_csv(path, index=False)

    def project(architecture):
        if architecture not in made:
            settings = {"data.target": "mood", "data.columns": {"text": "text"}, "model.embedding": 8}
            made[architecture] = start(path, QUICK | settings | {"model.architecture": architecture})
            made[architecture].run("prepare train")
        return made[architecture]

    return project
