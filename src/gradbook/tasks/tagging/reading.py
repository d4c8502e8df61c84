"""Tagged sentences, from a file or a folder of them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gradbook.data.examples import Examples, Note, make_places
from gradbook.data.lines import text_lines
from gradbook.data.media_files import media_kind, skipped_note
from gradbook.data.naming import split_named, splits_named
from gradbook.data.pretrained import pretrained_kind
from gradbook.data.reading import with_groups
from gradbook.data.text_encoders import read_config
from gradbook.data.text_files import files_at, is_paperwork
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.tasks.tagging.columns import OWN_SUFFIXES, TABLE_SUFFIXES, parse_columns, suffixes_of
from gradbook.tasks.tagging.sentences import (
    LONGEST,
    SENTENCE,
    SUBWORDS_PER_WORD,
    as_cell,
    from_cell,
    pieces_of,
)

MOST_TAGS = 2000
_ALWAYS_TAGGED = ("upos", "xpos", "deprel")  # in these fields of CoNLL-U, `_` is a gap rather than "none"


def holds_tagged_files(path: Path) -> bool:
    folders = [path, *(each for each in path.glob("*/") if split_named(each.name))] if path.is_dir() else []
    files = [file for folder in folders for file in folder.iterdir()] if folders else [path]
    return any(suffixes_of(file) & OWN_SUFFIXES and not file.name.startswith(".") for file in files)


def read_sentences(params: Params) -> Examples:
    """A row for each sentence, or for each piece of a very long one. A missing tag is empty."""
    data, longest = params.data, _longest_piece(params)
    if data.source != "files":
        raise GradbookError("params.yaml: tagging reads CoNLL-U or column files. Set data.source to files.")
    if isinstance(data.target, list):
        raise GradbookError("params.yaml: tagging learns one column of tags. Name only one in data.target.")
    root = Path(str(data.path))
    files, notes = _find_files(root)

    rows, target, untagged, cut = [], "", 0, 0
    for path, name, split in files:
        file = parse_columns(path, text_lines(path, data.encoding))
        if not file.sentences:
            raise GradbookError(f"{path} holds no words.")
        position = file.tag_column(data.target, path)
        target = target or (file.names[position] if file.is_conllu else "tag")
        gap = "_" if file.is_conllu and file.names[position] in _ALWAYS_TAGGED else ""
        for lines in file.sentences:
            cut += len(lines) > longest
            for piece in pieces_of(lines, longest):
                words, tags = (
                    [file.cells[line][at] for line in piece] for at in (file.word_column, position)
                )
                tags = ["" if tag == gap else tag for tag in tags]
                untagged += not any(tags)
                if any(tags):
                    rows.append((as_cell(words), as_cell(tags), name, piece[0] + 1, split, len(piece)))
    notes += _notes(untagged, cut, longest)

    table = pd.DataFrame(rows, columns=[SENTENCE, target, "file", "row", "split", "length"])
    classes = tuple(sorted({tag for cell in table[target] for tag in from_cell(cell)} - {""}))
    if not 2 <= len(classes) <= MOST_TAGS:
        raise GradbookError(
            f'{root} has {len(classes):,} different tags in the column "{data.target or target}", but '
            f"tagging takes from 2 to {MOST_TAGS:,}. Name the column of tags in data.target."
        )
    if len(classes) > max(2 * table[SENTENCE].map(from_cell).explode().nunique(), 20):
        raise GradbookError(
            f"{root} has far more different tags than words. Put the words in the first column."
        )
    examples = Examples(
        table[[SENTENCE, target]],
        {SENTENCE: "text"},
        make_places(table["file"], table["row"], table["split"]),
        targets={target: "labels"},  # so that a carved split gets its share of each rare tag
        classes={target: classes},
        settings={"label_separator": " ", "width": int(table["length"].max()), "longest": longest},
        notes=tuple(notes),
    )
    return with_groups(examples, params.split)


def repeated_share(examples: Examples) -> float:
    """The share of a supplied dev's or test's words that lie in sentences which another split has."""
    sentences, splits = examples.column(SENTENCE), examples.place("split").astype("str")
    words = sentences.str.count(" ") + 1
    repeated = words * (splits.groupby(sentences).transform("nunique") > 1)
    shares = repeated.groupby(splits).sum() / words.groupby(splits).sum()
    return float(max(shares.get("dev", 0), shares.get("test", 0)))


def _longest_piece(params: Params) -> int:
    longest = params.data.text_length or LONGEST
    if params.model.pretrained and pretrained_kind(params.model, ["text"]) == "encoder":
        return min(longest, len(read_config(params.model).positions) // SUBWORDS_PER_WORD)
    return longest


def _find_files(root: Path) -> tuple[list[tuple[Path, str, str]], list[Note]]:
    """Each file to read, with its name and its split."""
    if root.is_file():
        return [(root, root.name, "")], []
    found = {path.relative_to(root).as_posix(): path for path in files_at(root, "data.path")}
    # CoNLL-2002 and 2003 call dev testa, and test testb.
    spelt = {name.replace("testa", "dev").replace("testb", "test"): name for name in found}
    own = [name for name in spelt if suffixes_of(Path(name)) & OWN_SUFFIXES]
    splits = splits_named(own or filter(_may_be_tagged, spelt))
    if not splits:
        raise GradbookError(f"{root} holds no CoNLL-U files, and no text files of words and their tags.")
    files = [(found[spelt[name]], spelt[name], split) for name, split in splits.items()]
    return files, skipped_note(set(found.values()) - {path for path, *_ in files}, "beside the data")


def _may_be_tagged(name: str) -> bool:
    path = Path(name.lower().removesuffix(".gz"))
    is_text = path.suffix in (".txt", *TABLE_SUFFIXES) or (split_named(name) and not media_kind(path))
    return bool(is_text) and not is_paperwork(name)


def _notes(untagged: int, cut: int, longest: int) -> Iterator[Note]:
    if untagged:
        yield Note(
            kind="no_label", text=f"Left out {untagged:,} sentences that have no tags.", count=untagged
        )
    if cut:
        text = f"Split {cut:,} sentences into pieces of at most {longest} words (data.text_length)."
        yield Note(kind="split_sentences", text=text, count=cut)
