import gzip
import os
import socket
from pathlib import Path

import numpy as np
import pytest

from gradbook.errors import GradbookError

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


@pytest.fixture
def tfds(tmp_path, monkeypatch):
    """Real TFDS, with an empty store and no network."""
    import tensorflow_datasets

    def refuse(*_):
        pytest.fail("reached for the network")

    monkeypatch.setattr("tensorflow_datasets.core.constants.DATA_DIR", str(tmp_path / "store"))
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return tensorflow_datasets


def test_images_of_mixed_sizes_and_text_come_with_their_splits_and_class_names(read, tfds):
    from gradbook.features.by_column import ByColumn

    class Swatches(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(),
                "caption": tfds.features.Text(),
                "file_name": tfds.features.Text(),
                "label": tfds.features.ClassLabel(names=["light", "dark"]),
            }
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, manager):
            shades = {"train": [250, 10, 20], "validation": [240], "extra": [1], "unsupervised": [2]}
            return {name: self._generate_examples(values) for name, values in shades.items()}

        def _generate_examples(self, shades):
            for shade in shades:
                image = np.full((4 + shade % 7, 9, 3), shade, np.uint8)
                yield (
                    shade,
                    {"image": image, "caption": f"né {shade}", "file_name": "", "label": int(shade < 99)},
                )

    examples = read("swatches", data__source="tfds", data__image_size=4)
    assert examples.inputs == {"caption": "text", "image": "image"}
    assert examples.classes == {"label": ("light", "dark")}
    assert examples.notes[0]["kind"] == "skipped_split"
    assert examples.table["caption"][examples.unlabelled].tolist() == ["né 2"]
    assert len(read("swatches", needs_labels=False, data__source="tfds")) == 5
    arrays = ByColumn.fit(examples, read.params).encode(examples)
    rows = zip(
        examples.column("caption"),
        arrays["image"][:, 0, 0, 0],
        arrays["target"],
        examples.place("split"),
        strict=True,
    )
    assert set(rows) == {
        ("né 250", 250, 0, "train"),
        ("né 10", 10, 1, "train"),
        ("né 20", 20, 1, "train"),
        ("né 240", 240, 0, "dev"),
    }


def test_a_file_missing_from_manual_dir_is_an_error_and_never_a_download(read, tfds):
    with pytest.raises(GradbookError, match=r"manual_dir .* lacks .*ubyte\.gz"):
        read("fashion_mnist", data__source="tfds", data__manual_dir="empty")


@pytest.mark.real_data
def test_fashion_mnist_prepares_offline_from_its_original_files(read, tfds):
    examples = read("fashion_mnist", data__source="tfds", data__manual_dir=str(FASHION))
    original = np.frombuffer(
        gzip.decompress((FASHION / "t10k-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16
    )
    test = examples.take((examples.place("split") == "test").to_numpy())
    assert len(examples) == 70_000
    assert sorted(map(bytes, test.items("image"))) == sorted(map(bytes, original.reshape(-1, 784)))
    assert test.column("label").value_counts().tolist() == [1000] * 10
