import numpy as np
import pytest
from PIL import Image

from gradbook.data.translation_pairs import read_translation_pairs
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes

NOISE = np.random.default_rng(0).integers(60, size=(16, 16), dtype="uint8")
SKETCH = np.tri(16, dtype="uint8") * 190


def read(root, files, side=None):
    for pattern, pixels in files.items():
        for number in range(3):
            (path := root / pattern.format(number)).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path)
    data = {"source": "files", "path": str(root), "input_side": side}
    return read_translation_pairs(with_changes(Params(), {"task": "image_translation", "data": data}))


@pytest.mark.parametrize(
    ("left", "right", "side"),
    [(NOISE, SKETCH, "right"), (SKETCH, NOISE, "left"), (SKETCH + NOISE, SKETCH, "left")],
)
def test_the_input_is_on_the_left_unless_the_right_is_a_drawing(tmp_path, left, right, side):
    assert read(tmp_path, {"{}.png": np.hstack([left, right])}).settings["input_side"] == side


@pytest.mark.parametrize(
    ("inputs", "targets"),
    [("{}A", "{}B"), ("noisy/{}", "clean/{}"), ("{}/sketches", "{}/photos")],
)
def test_two_folders_are_paired_within_each_split(tmp_path, inputs, targets):
    files = {
        f"{folder.format(split)}/{{}}.png": pixels
        for folder, pixels in ((inputs, SKETCH), (targets, NOISE))
        for split in ("train", "val")
    }
    for side in (None, read(tmp_path, files).settings["input_side"]):  # as `init` writes it down
        examples = read(tmp_path, files, side)
        found = zip(examples.items("image"), examples.place("partner"), examples.place("split"), strict=True)
        assert {(image.parent, target.parent, split) for image, target, split in found} == {
            (tmp_path / inputs.format(name), tmp_path / targets.format(name), split)
            for name, split in (("train", "train"), ("val", "dev"))
        }


def test_single_images_are_not_cut_in_half_unasked(tmp_path):
    with pytest.raises(GradbookError, match="does not look like two images"):
        read(tmp_path, {"{}.png": NOISE})
