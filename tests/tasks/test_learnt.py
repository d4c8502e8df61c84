import numpy as np
import pytest
from PIL import Image

from gradbook.analysis.data_findings import shared_examples
from gradbook.errors import GradbookError
from gradbook.tasks import load_task
from gradbook.tasks.learnt import write_learnt

IMAGES = np.random.default_rng(0).integers(256, size=(100, 6, 6), dtype=np.uint8)
CLASSES = np.arange(100) % 2


def images_in(project, *splits):
    return {bytes(image) for split in splits for image in project.prepared.arrays(split)["image"]}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "d.npz"
    np.savez(path, x=IMAGES, y=CLASSES)
    return path


@pytest.fixture(scope="module")
def earlier(start, archive):
    settings = {"model.architecture": "linear", "train.epochs": 1, "augment.shift": 0}
    return start(archive, settings).run("prepare train")


def test_the_same_split_loses_nothing(start, archive, earlier):
    later = start(archive, {"model.pretrained": str(earlier.path / "models")}).run("prepare")
    assert later.prepared.summary["splits"] == earlier.prepared.summary["splits"]
    assert not list(shared_examples(later.prepared))


def test_what_the_earlier_model_learnt_is_never_scored_even_from_other_files(start, earlier, tmp_path):
    for at, image in enumerate(IMAGES):
        (tmp_path / f"d/{CLASSES[at]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"d/{CLASSES[at]}/{at}.png")
    held_out, learnt = (
        images_in(start(tmp_path / "d").run("prepare"), "dev", "test"),
        images_in(earlier, "train"),
    )
    assert held_out & learnt
    later = start(tmp_path / "d", {"model.pretrained": str(earlier.path / "models")}).run("prepare")
    assert images_in(later, "dev", "test") == held_out - learnt
    assert [finding.kind for finding in shared_examples(later.prepared)] == ["leak"]

    task = load_task("classification", later.prepared.summary["preprocessing"])
    write_learnt(tmp_path, task, later.params.model, later.prepared.arrays("train"))
    assert len(np.load(tmp_path / "learnt.npz")["hashes"]) == len(learnt | images_in(later, "train"))


def test_a_dev_set_that_was_all_learnt_is_refused(start, earlier, tmp_path):
    train = earlier.prepared.arrays("train")
    np.savez(tmp_path / "d.npz", x=train["image"], y=train["target"])
    with pytest.raises(GradbookError, match="trained on the labels of every image in dev"):
        start(tmp_path / "d.npz", {"model.pretrained": str(earlier.path / "models")})
