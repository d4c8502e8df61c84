"""Sentences as cells of a table, and as pieces short enough for one row of an array."""

from collections.abc import Sequence
from typing import TypeVar

SENTENCE = "sentence"  # the input's column
LONGEST = 256  # words in a piece, unless data.text_length says otherwise
SUBWORDS_PER_WORD = 4  # the room that a pretrained encoder is given

Item = TypeVar("Item")


def as_cell(words: Sequence[str]) -> str:
    """Words or tags, with a space between them. One that holds a space, as `10 000` may, gets a hard one."""
    return " ".join(word.replace(" ", "\N{NO-BREAK SPACE}") for word in words)


def from_cell(cell: str) -> list[str]:
    return [word.replace("\N{NO-BREAK SPACE}", " ") for word in cell.split(" ")] if cell else []


def pieces_of(items: Sequence[Item], longest: int) -> list[Sequence[Item]]:
    """As few as will do, and of like lengths, so that no word is left without its context."""
    count = -(-len(items) // longest)
    return [items[len(items) * at // count : len(items) * (at + 1) // count] for at in range(count)]
