import numpy as np
import pytest
from PIL import Image

SMALL = {
    "task": "verification",
    "model.architecture": "mlp",
    "model.units": [32],
    "model.embedding": 8,
    "augment.distortion": 0.0,
    "train.epochs": 20,
    "train.learning_rate": 0.02,
}


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    """An identity is a faint pattern, under a strong light from a side of its own in each photo."""
    root, rng = tmp_path_factory.mktemp("people"), np.random.default_rng(0)
    ramps = np.stack(np.meshgrid(*[np.linspace(-1, 1, 8)] * 2))
    for person in range(40):
        (root / f"p{person}").mkdir()
        face = 128 + 14 * rng.normal(size=(4, 4)).repeat(2, 0).repeat(2, 1)
        for photo in range(6):
            pixels = face + np.tensordot(rng.uniform(-45, 45, 2), ramps, 1) + rng.normal(size=(8, 8)) * 4
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(root / f"p{person}" / f"{photo}.png")
    return root


@pytest.fixture(scope="session")
def start_small(start, people):
    return lambda settings=None: start(people, SMALL | (settings or {}))


@pytest.fixture(scope="session")
def verifier(start_small):
    return start_small().run()
