"""Parting a text into stretches that share no character, not even as context.

Dev and test are its end. Train-dev is stretches within the rest, so it is like train, as dev may not be.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gradbook.data.corpus import places_of_lines
from gradbook.data.examples import Examples, Note
from gradbook.data.hashing import hash_values
from gradbook.data.prepared import SPLITS
from gradbook.data.splits import Split, Splits
from gradbook.errors import GradbookError
from gradbook.features.characters import UNKNOWN
from gradbook.params import Params
from gradbook.params.data import SplitParams
from gradbook.tasks.language_model.passages import Passages

TRAIN_DEV_STRETCHES = 20
SHORTEST_STRETCH = 1000  # each starts without context, which would show in the loss of shorter ones
REACH = 200  # how far a cut moves to fall after a line, or else a word


@dataclass(frozen=True)
class Stretch:
    text: str
    line: int  # its first, counting through all the files

    def parted(self, cuts: list[float]) -> list["Stretch"]:
        """Cut near these rising positions."""
        edges = [0, *(_tidy_cut(self.text, round(cut)) for cut in cuts), len(self.text)]
        parts, line = [], self.line
        for start, stop in zip(np.maximum.accumulate(edges), np.maximum.accumulate(edges)[1:], strict=False):
            parts.append(Stretch(self.text[start:stop], line))
            line += parts[-1].text.count("\n")
        return parts


def split_text(files: Examples, params: Params) -> Splits:
    """The vocabulary is fitted here, since it decides where passages end. It is left in train's settings."""
    given = files.place("split").to_numpy()
    files = files.take(np.argsort(np.select([given == "dev", given == "test"], [1, 2], 0), kind="stable"))
    stretches, origins = _stretches(files, params.split)
    for name in ("train", "dev"):
        if not any(stretch.text for stretch in stretches[name]):
            raise GradbookError(f"No text is left for {name}. Add text, or change split.dev and split.test.")
    passages = Passages.of_texts([stretch.text for stretch in stretches["train"]], params.data)
    parts = {name: _cut(stretches[name], passages, files, origins[name]) for name in SPLITS}

    notes = list(files.notes)
    for name, part in parts.items() if passages.unit == "character" else ():
        if count := int((passages.encode(part.examples)["target"] == UNKNOWN).sum()):
            text = f"{count:,} character(s) of {name} are not in the vocabulary, and are scored as unknown."
            notes.append(Note(kind="unknown_characters", text=text, count=count))
    return Splits(parts, tuple(notes), natural_repeats=False)


def _stretches(files: Examples, split: SplitParams) -> tuple[dict[str, list[Stretch]], dict[str, str]]:
    given, texts = files.place("split").astype("str").replace("", "train"), files.column("text")
    stretches, line = {}, 0
    for name in ("train", "dev", "test"):
        stretches[name] = [Stretch("".join(texts[given == name]), line)]
        line += stretches[name][0].text.count("\n")
    shares = {name: getattr(split, name) for name in ("dev", "test") if not stretches[name][0].text}
    origins = dict.fromkeys(("dev", "test"), "supplied with the data")
    origins |= dict.fromkeys(shares, f"carved from the end of {'the text' if len(shares) == 2 else 'train'}")
    origins |= {"train": "what was not set aside", "train_dev": "carved from train, in stretches"}

    (whole,) = stretches["train"]
    cuts = len(whole.text) * (1 - np.cumsum([*shares.values()][::-1])[::-1])
    rest, *ends = whole.parted(cuts.tolist())
    stretches |= {name: [end] for name, end in zip(shares, ends, strict=True)}

    held = split.train_dev * len(rest.text)
    count = int(np.clip(held // SHORTEST_STRETCH, 1, TRAIN_DEV_STRETCHES)) if held else 0
    slack = np.random.default_rng(split.seed).random(count) * (1 - split.train_dev)
    edges = (np.arange(count) + slack)[:, None] + [0, split.train_dev]  # in even shares of the text
    parts = rest.parted((edges.ravel() * len(rest.text) / max(count, 1)).tolist())
    return stretches | {"train": parts[::2], "train_dev": parts[1::2]}, origins


def _tidy_cut(text: str, at: int) -> int:
    if not 0 < at < len(text):
        return at
    ahead = text[at - 1 : at - 1 + min(REACH, (len(text) - at) // 10 + 1)]
    found = re.search("\n", ahead) or re.search(r"\s", ahead)
    return at + found.start() if found else at


def _cut(stretches: list[Stretch], passages: Passages, files: Examples, origin: str) -> Split:
    rows, texts, lines = [], [], []
    for stretch in stretches:
        rows.append(passages.cut([passages.ids(stretch.text)]))
        own = [passages.vocabulary.decode(ids) for ids in passages.arrays(rows[-1])["target"]]
        texts += own
        lines += (stretch.line + np.cumsum([0, *(text.count("\n") for text in own)])[:-1]).tolist()
    examples = Examples(
        pd.DataFrame({"text": pd.Series(texts, dtype="str")}),
        dict(passages.inputs),
        places_of_lines(files, np.array(lines, int)),
        media={"passage": np.concatenate([passages.cut([]), *rows])},
        settings={"passages": passages},
    )
    hashes = hash_values(examples.column("text"))
    return Split(examples, origin, {"example_hash": hashes}, hashes)
