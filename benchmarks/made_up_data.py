"""Made-up data for each task, of any size, laid out as users lay it out.

Each maker writes `count` examples below `folder`, and returns the paths of the data, one input, and many.
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from PIL import Image, ImageDraw

Made = tuple[Path, Path, Path]
COLOURS = ("red", "green", "blue")
_random = np.random.default_rng(0)
WORDS = ["".join(_random.choice(list("aeioubdgklmnprst"), _random.integers(2, 9))) for _ in range(5000)]


def table(folder: Path, count: int) -> Made:
    numbers = _random.lognormal(size=(count, 8)).round(3)
    frame = pd.DataFrame(numbers).add_prefix("number_").assign(shop=_random.choice(WORDS[:40], count))
    frame["label"] = np.log(numbers[:, 0]) + _random.normal(size=count) > 0
    frame.to_csv(folder / "all.csv", index=False)
    frame[:1].to_csv(folder / "one.csv", index=False)
    return folder / "all.csv", folder / "one.csv", folder / "all.csv"


def _sentences(count: int) -> list[list[str]]:
    ranks = (_random.zipf(1.3, (count, 20)) - 1) % len(WORDS)
    return [
        [WORDS[rank] for rank in row[:length]]
        for row, length in zip(ranks, _random.integers(4, 21, count), strict=True)
    ]


def _lines(folder: Path, sentences: list[list[str]]) -> tuple[Path, Path]:
    for name, some in (("one.txt", sentences[:1]), ("many.txt", sentences)):
        (folder / name).write_text("".join(" ".join(words) + "\n" for words in some))
    return folder / "one.txt", folder / "many.txt"


def texts(folder: Path, count: int) -> Made:
    sentences = _sentences(count)
    frame = pd.DataFrame(
        {"text": map(" ".join, sentences), "label": [WORDS[3] in each for each in sentences]}
    )
    frame.to_csv(folder / "all.csv", index=False)
    frame[:1].to_csv(folder / "one.csv", index=False)
    return folder / "all.csv", folder / "one.csv", folder / "all.csv"


def corpus(folder: Path, count: int) -> Made:
    one, many = _lines(folder, _sentences(count))
    return many, one, many


def vocabulary(folder: Path, count: int) -> Made:
    (folder / "asked").mkdir()
    asked = [[WORDS[at % 50]] for at in range(count // 10)]
    return corpus(folder, count)[0], *_lines(folder / "asked", asked)


def tagged(folder: Path, count: int) -> Made:
    sentences = _sentences(count)
    blocks = ("".join(f"{word}\tTAG{len(word) % 4}\n" for word in words) for words in sentences)
    (folder / "tagged.tsv").write_text("\n".join(blocks))
    return folder / "tagged.tsv", *_lines(folder, sentences)


def translated(folder: Path, count: int) -> Made:
    sentences = _sentences(count)
    (folder / "pairs.tsv").write_text(
        "".join(f"{' '.join(each)}\t{' '.join(each)[::-1]}\n" for each in sentences)
    )
    return folder / "pairs.tsv", *_lines(folder, sentences[: count // 10])


def clips(folder: Path, count: int) -> Made:
    for at in range(count):
        path = folder / f"pitch_{at % 3}" / f"{at}.wav"
        path.parent.mkdir(exist_ok=True)
        tone = np.sin(np.arange(_random.integers(4000, 8000)) * 0.1 * (1 + at % 3))
        soundfile.write(path, 0.3 * tone + _random.normal(0, 0.1, len(tone)), 8000)
    return folder, path, folder


def _scene(kind: int, side: int) -> tuple[Image.Image, Image.Image, list[int]]:
    """A coloured box on noise, its mask, and its corner and size."""
    picture = Image.fromarray(_random.integers(90, 160, (side, side, 3), dtype=np.uint8))
    x, y, width, height = (_random.random(4) * side / 3 + side / 8).astype(int).tolist()
    mask = Image.new("L", picture.size)
    for image, fill in ((picture, COLOURS[kind % 3]), (mask, 1 + kind % 3)):
        ImageDraw.Draw(image).rectangle([x, y, x + width, y + height], fill)
    return picture, mask, [x, y, width, height]


def _saved(image: Image.Image, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    image.save(path)
    return path


def images(folder: Path, count: int, classes: int = 3) -> Made:
    for at in range(count):
        path = _saved(_scene(at % classes, 32)[0], folder / f"class_{at % classes}" / f"{at}.png")
    return folder, path, folder


def identities(folder: Path, count: int) -> Made:
    return images(folder, count, classes=count // 10)


def boxes(folder: Path, count: int) -> Made:
    coco: dict[str, list] = {"images": [], "annotations": []}
    for at in range(count):
        picture, _, box = _scene(at, 96)
        path = _saved(picture, folder / "images" / f"{at}.jpg")
        coco["images"].append({"id": at, "file_name": path.name, "width": 96, "height": 96})
        coco["annotations"].append({"id": at, "image_id": at, "category_id": at % 3, "bbox": box})
    coco["categories"] = [{"id": at, "name": name} for at, name in enumerate(COLOURS)]
    (folder / "boxes.json").write_text(json.dumps(coco))
    return folder, path, folder / "images"


def masks(folder: Path, count: int) -> Made:
    for at in range(count):
        picture, mask, _ = _scene(at, 64)
        path = _saved(picture, folder / "images" / f"{at}.jpg")
        _saved(mask, folder / "masks" / f"{at}.png")
    return folder, path, folder / "images"


def pairs(folder: Path, count: int) -> Made:
    for at in range(count):
        picture, mask, _ = _scene(at, 32)
        path = _saved(mask.point(lambda value: 80 * value), folder / "input" / f"{at}.png")
        _saved(picture, folder / "target" / f"{at}.png")
    return folder, path, folder / "input"


Maker = Callable[[Path, int], Made]
