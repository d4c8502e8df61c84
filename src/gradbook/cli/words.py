"""`gradbook neighbours` and `gradbook analogy`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

Count = Annotated[int, typer.Option(metavar="N", help="How many words to list.")]
Model = Annotated[
    Path, typer.Option(metavar="PATH", help="A project's models folder, or a text file of word vectors.")
]


def neighbours(
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    count: Count = 10,
    model: Model = Path("models"),
) -> None:
    """List the words whose vectors are nearest."""
    from gradbook.tasks.word_embedding.space import WordVectors

    space = WordVectors.read(model)
    rows = [(word, *found) for word in words for found in space.neighbours(word, count)]
    _print(rows, ["word", "neighbour", "similarity"])


def analogy(a: str, b: str, c: str, count: Count = 10, model: Model = Path("models")) -> None:
    """Complete "A is to B as C is to ...", such as: man king woman."""
    from gradbook.tasks.word_embedding.space import WordVectors

    _print(WordVectors.read(model).analogy(a, b, c, count), ["word", "similarity"])


def _print(rows: list, columns: list[str]) -> None:
    import pandas as pd

    from gradbook.data.spreadsheet import csv_text

    sys.stdout.buffer.write(csv_text(pd.DataFrame(rows, columns=columns).round(4)).encode())
