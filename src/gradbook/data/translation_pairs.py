"""Pairs of an input image and a target image: side by side in one file, or in two files of one name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from gradbook.data.examples import Examples
from gradbook.data.image_pairs import list_images, marked, pair_examples, paired
from gradbook.data.images import decode_image
from gradbook.data.naming import split_named, words_in
from gradbook.errors import GradbookError
from gradbook.params import Params

HALVES = ("left", "right")
_INPUT_WORDS = {"a", "x", "in", "input", "inputs", "source", "src", "before", "noisy", "blurry", "lr", "low"}
_TARGET_WORDS = {"b", "y", "out", "output", "outputs", "target", "targets", "after", "clean", "hr", "gt"}
_SAMPLE = 16


def read_translation_pairs(params: Params) -> Examples:
    """`settings["input_side"]` is `data.input_side`, as given or inferred."""
    root, files, images = list_images(params)
    side = params.data.input_side
    if side is None or side in HALVES:
        kinds = _kinds(root, images)
        if len(kinds) == 2:  # the folders may well be called left and right
            side = side or _input_folder(root, kinds)
        elif len(kinds) > 2 and side is None:
            raise GradbookError(
                f"{root} has images in {len(kinds)} kinds of folder, so the inputs cannot be told from the "
                "targets. Set data.input_side to a part of the inputs' paths, or to left or right."
            )
        else:
            examples = pair_examples(root, files, dict(zip(images, images, strict=True)), params)
            return replace(examples, settings={"input_side": _input_half(images, side), "halved": True})
    inputs, targets = marked(root, images, side, "data.input_side")
    pairs, notes = paired(root, inputs, targets, "target")
    examples = pair_examples(root, files, pairs, params).with_notes(*notes)
    return replace(examples, settings={"input_side": side, "halved": False})


def halves(image: Image.Image, first: str) -> list[Image.Image]:
    """The half that `first` names, then the other."""
    half = image.width // 2
    both = [image.crop((left, 0, left + half, image.height)) for left in (0, image.width - half)]
    return both if first == "left" else both[::-1]


def _kinds(root: Path, images: Sequence[Path]) -> dict[tuple[str, ...], list[Path]]:
    """Images by the words of their folders, those of splits aside: trainA and test/A are of one kind."""
    kinds = defaultdict(list)
    for path in images:
        words = words_in(path.parent.relative_to(root).as_posix())
        kinds[tuple(word for word in words if not split_named(word))].append(path)
    return {words: paths for words, paths in kinds.items() if len(paths) > 1}  # not a stray preview


def _input_folder(root: Path, kinds: dict[tuple[str, ...], list[Path]]) -> str:
    """A part of the inputs' paths. Their folder's name decides, or else their looks, or else the alphabet."""
    first, second = sorted(kinds)
    lean = [len(_INPUT_WORDS & set(words)) - len(_TARGET_WORDS & set(words)) for words in (first, second)]
    if lean[0] == lean[1]:
        sides = (kinds[words][:_SAMPLE] for words in (first, second))
        lean[1] += _second_is_drawn(
            [[decode_image(p, 128) for p in pair] for pair in zip(*sides, strict=False)]
        )
    own, other = (kinds[words] for words in ((second, first) if lean[1] > lean[0] else (first, second)))
    folders, others = (
        {f"/{p.parent.relative_to(root).as_posix()}/" for p in paths} for paths in (own, other)
    )
    for name in reversed(min(folders).strip("/").split("/")):
        for text in (f"/{name}/", *(f"{name[cut:]}/" for cut in range(len(name)))):  # trainA/, ..., A/
            if all(text in f for f in folders) and not any(text.casefold() in f.casefold() for f in others):
                return text
    raise GradbookError(
        f"Which are the inputs: {own[0].parent} or {other[0].parent}? Set data.input_side to a part of "
        "their paths that the targets' lack."
    )


def _input_half(images: Sequence[Path], given: str | None) -> str:
    if given:
        return given
    sample = {path: decode_image(path, 128) for path in images[:_SAMPLE]}
    for path, image in sample.items():
        if image.width < 1.5 * image.height:
            raise GradbookError(
                f"{path} does not look like two images side by side. If it is, set data.input_side to left "
                "or right. Otherwise put inputs and targets in two folders, under the same names."
            )
    return "right" if _second_is_drawn([halves(image, "left") for image in sample.values()]) else "left"


def _second_is_drawn(pairs: Sequence[Sequence[Image.Image]]) -> bool:
    """Whether it is a sketch or a map of the first: far plainer, yet not merely the first without noise."""
    grey = np.array([[image.convert("L").resize((96, 96), 0) for image in pair] for pair in pairs], float)
    first, second = (np.abs(np.diff(grey)) > 3).mean(axis=(0, 2, 3))
    centred = grey - grey.mean(axis=(2, 3), keepdims=True)
    correlation = (centred[:, 0] * centred[:, 1]).mean() / max(centred.std(axis=(0, 2, 3)).prod(), 1e-9)
    return bool(second < 0.7 * first and correlation < 0.5)
