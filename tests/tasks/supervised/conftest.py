import sys
import textwrap
from types import SimpleNamespace

import pytest

from gradbook.features.schema import Feature, Target
from gradbook.tasks.supervised.task import Classification

FEATURES = {
    "numbers": Feature("numbers", "numbers", (3,), "float32"),
    "categories": Feature("categories", "categories", (2,), "int32", vocabulary=(4, 3)),
    "image": Feature("image", "image", (8, 8, 1), "uint8", mean=(128.0,), variance=(5000.0,)),
    "text": Feature(
        "text", "text", (6,), "int32", vocabulary=(20,), subwords=tuple(f"word{n}" for n in range(20))
    ),
    "audio": Feature("audio", "audio", (12, 5, 1), "float16", mean=(0.0,), variance=(1.0,)),
}
TARGETS = {
    "binary": Target("binary", "class", "state", ("defect", "good")),
    "three": Target("three", "class", "animal", ("cat", "dog", "eel")),
    "labels": Target("labels", "labels", "tags", ("a", "b", "c")),
    "number": Target("number", "number", "price", mean=1000.0, deviation=50.0),
}


@pytest.fixture
def make_task():
    def make(targets, features="numbers"):
        schema = SimpleNamespace(
            features=[FEATURES[name] for name in features.split()],
            targets=[TARGETS[name] for name in targets.split()],
            settings={},
        )
        return Classification(schema)

    return make


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    """Writes the module `mine`, in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda source: (tmp_path / "mine.py").write_text(textwrap.dedent(source))
    sys.modules.pop("mine", None)
