"""Telling from their names which files hold the same sentences in different languages.

Two files are aligned if their paths differ in one word, which names the side: `train.de` and `train.en`,
`src-val.txt` and `tgt-val.txt`, or `de/test.txt` and `en/test.txt`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gradbook.data.naming import split_named
from gradbook.errors import GradbookError, suggestion

SOURCE_WORDS = ("source", "src", "input", "inputs")
TARGET_WORDS = ("target", "tgt", "trg", "output", "outputs", "translation", "ref", "reference")

Group = dict[str, str]
"""The name of each side's file."""


@dataclass(frozen=True)
class Aligned:
    source: str
    target: str
    files: dict[str, str]  # the target's, by the source's


def find_aligned(names: Sequence[str], source: str | None, target: str | None) -> Aligned | None:
    """`names` are paths below one folder. `source` and `target` are the sides that the user named."""
    named = {side.casefold() for side in (source, target) if side}
    families = _families(names)
    if not families:
        return None
    sides = max(
        families, key=lambda sides: (len(named & sides), _look_like_sides(sides), len(families[sides]))
    )
    groups = [group for other in families if len(other & sides) > 1 for group in families[other]]
    found = sorted({side for group in groups for side in group})
    source, target = choose_sides(_in_written_order(found, names), source, target)
    return Aligned(source, target, {g[source]: g[target] for g in groups if {source, target} <= g.keys()})


def choose_sides(sides: Sequence[str], source: str | None, target: str | None) -> tuple[str, str]:
    """What the user named, else what is called source or target, else the first sides that are left."""

    def settled(given: str | None, key: str) -> str | None:
        found = next((side for side in sides if given and side.casefold() == given.casefold()), None)
        if given and not found:
            raise GradbookError(
                f'{key} is "{given}", which is no side of the data. {suggestion(given, sides)}'
            )
        return found

    source, target = settled(source, "data.translate_from"), settled(target, "data.target")
    if source and source == target:
        raise GradbookError(f'data.translate_from and data.target are both "{source}". Change one of them.')

    def called(words: Collection[str], taken: str | None) -> str | None:
        return next((side for side in sides if side.casefold() in words and side != taken), None)

    source = source or called(SOURCE_WORDS, target)
    target = target or called(TARGET_WORDS, source)
    others = (side for side in sides if side not in (source, target))
    return source or next(others), target or next(others)


def _families(names: Sequence[str]) -> dict[frozenset[str], list[Group]]:
    """Groups of files that differ in one word, by the set of those words."""
    groups: dict[tuple[str, ...], Group] = defaultdict(dict)
    for name in names:
        words = re.split(r"[./_\- ]", name.casefold().removesuffix(".gz"))
        for at, word in enumerate(words):
            if word.isalpha() and not split_named(word) and word not in ("txt", "md"):
                groups[(*words[:at], "*", *words[at + 1 :])].setdefault(word, name)
    families = defaultdict(list)
    for group in groups.values():
        if len(group) > 1:
            families[frozenset(group)].append(group)
    return families


def _look_like_sides(words: Collection[str]) -> int:
    return min(sum(len(word) <= 3 or word in SOURCE_WORDS + TARGET_WORDS for word in words), 2)


def _in_written_order(sides: list[str], names: Sequence[str]) -> list[str]:
    """Files such as `train.fr-en.en` say which side comes first."""
    written = (pair for name in names for pair in re.findall(r"(?=\b([a-z]+)-([a-z]+)\b)", name.casefold()))
    first = next((pair for pair in written if len({*pair} & {*sides}) == 2), ())
    return [*first, *(side for side in sides if side not in first)]
