"""Writes this format's archive: a tiny model of each kind, an input, and what the model made of it.

    python tests/stored/store.py

Run it once for each new version of the bundle's format. The archives of released versions never change.
"""

import contextlib
import json
import runpy
import shutil
import tempfile
from pathlib import Path

import numpy as np

import gradbook
from gradbook.cli.app import build_app
from gradbook.shipping.bundle import FORMAT_VERSION

HERE = Path(__file__).parent
TINY = "train.epochs=2 train.device=cpu train.precision=float32 model.pretrained=null"
TEXT = "model.embedding=8 model.depth=1 data.vocabulary=300"
CASES = {  # the task, what makes its data, how many examples, and settings
    "table": ("classification", "table", 200, "data.target=label model.members=2 model.units=[4]"),
    "number": ("regression", "table", 200, "data.target=number_1 model.architecture=mlp model.units=[4]"),
    "images": ("classification", "images", 60, "model.architecture=resnet model.channels=[4]"),
    "text": ("classification", "texts", 100, "data.target=label model.architecture=gru " + TEXT),
    "audio": ("classification", "clips", 30, "model.channels=[4]"),
    "detection": ("detection", "boxes", 24, "data.image_size=64 model.channels=[4,4,4,4,4]"),
    "segmentation": ("segmentation", "masks", 24, "data.image_size=32 model.channels=[4,4]"),
    "verification": ("verification", "identities", 200, "data.image_size=16 model.channels=[4,4]"),
    "tagging": ("tagging", "tagged", 60, TEXT),
    "translation": ("translation", "translated", 40, TEXT + " model.heads=2"),
    "language_model": ("language_model", "corpus", 100, TEXT + " model.heads=2"),
    "word_embedding": ("word_embedding", "vocabulary", 500, "model.embedding=4"),
    "generation": ("generation", "images", 60, "data.image_size=16 model.channels=[4,4]"),
    "image_translation": ("image_translation", "pairs", 24, "model.channels=[4,4]"),
    "autoencoding": ("autoencoding", "table", 200, "model.units=[4]"),
    "pretraining": ("pretraining", "images", 60, "model.architecture=convnet model.channels=[4]"),
}


def answers(folder: Path) -> dict:
    """All that the model in `folder` says of its input, as plain JSON."""
    model, (path,) = gradbook.load(folder / "models"), folder.glob("input.*")
    offers, said = model.bundle.task.offers, {"weights": [float(w.sum()) for w in model.model.get_weights()]}
    if "predict" in offers:
        said["predict"] = model.predict(path).drop(columns="doubtful", errors="ignore").to_dict("list")
    if "sample" in offers:
        said["sample"] = model.sample(1)
    if "drift" in offers:
        said["drift"] = sorted(shift.signal for shift in model.drift([path] * 20).shifts)
    if "identify" in offers:
        said["identify"] = model.gallery(folder / "gallery.npz").identify(path)["prediction"].tolist()
    return json.loads(json.dumps(said, default=_plain))


def _plain(value):
    """An image stands for itself by its mean."""
    return np.mean(value).item() if np.ndim(value) > 1 else value.tolist()


def _make_compressible(path: Path) -> None:
    """Large kernels repeat their first values, which keeps the archive small."""
    import keras

    from gradbook.shipping.keras_file import save_model

    model = keras.saving.load_model(path)
    model.set_weights([np.resize(weight.ravel()[:509], weight.shape) for weight in model.get_weights()])
    save_model(model, path)


def store(folder: Path, task: str, maker: str, count: int, settings: str) -> None:
    makers = runpy.run_path(str(HERE.parents[1] / "benchmarks" / "made_up_data.py"))
    with tempfile.TemporaryDirectory() as raw, tempfile.TemporaryDirectory() as project:
        data, one, _ = makers[maker](Path(raw), count)
        options = [f"--set={each}" for each in f"{TINY} {settings}".split()]
        with contextlib.chdir(project):
            for command in (
                ["init", ".", "--data", str(data), "--task", task, *options],
                ["prepare"],
                ["train"],
            ):
                build_app()(command, standalone_mode=False)
        unused = shutil.ignore_patterns("endings.npz", "snapshots.npz")  # by predicting
        shutil.copytree(Path(project, "models"), folder / "models", ignore=unused)
        shutil.copy(one, given := folder / f"input{one.suffix}")
    for path in folder.glob("models/*.keras"):
        _make_compressible(path)
    if task == "verification":
        gradbook.load(folder / "models").gallery(folder / "gallery.npz").enroll(given, name="badge 1")
    (folder / "answers.json").write_text(json.dumps(answers(folder)))


if __name__ == "__main__":
    archive = HERE / f"version_{FORMAT_VERSION}"
    if archive.with_suffix(".tar.xz").exists():
        raise SystemExit(f"{archive.name} is stored already.")
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in CASES.items():
            store(Path(scratch, name), *case)
        shutil.make_archive(str(archive), "xztar", scratch)
