"""What the names of files, folders and columns say about their content."""

import re
from collections.abc import Iterable, Sequence

from gradbook.errors import GradbookError, suggestion

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation", "devset", "valset"), "dev"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
_UNLABELLED_WORDS = {"unlabelled", "unlabeled", "unsup", "unsupervised"}


def words_in(name: str) -> list[str]:
    """`customerID`, `customer_id` and `Customer Id` all give customer, id."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def split_named(name: str) -> str:
    """train, dev or test for a name such as `adult.test.gz` or `x_val`; otherwise empty."""
    return next((_SPLIT_WORDS[word] for word in reversed(words_in(name)) if word in _SPLIT_WORDS), "")


def splits_named(names: Iterable[str]) -> dict[str, str]:
    """The split of each file that is to be read.

    Beside dev or test, a file that names no split is train, unless another is: then it is left out.
    """
    splits = {name: split_named(name) for name in names}
    if len(set(splits.values())) == 1:
        return dict.fromkeys(splits, "")  # a lone test.csv is still all the data
    if "train" not in splits.values():
        return {name: split or "train" for name, split in splits.items()}
    return {name: split for name, split in splits.items() if split}


def says_unlabelled(name: str) -> bool:
    """For a name such as `unlabelled`, `x_unlabeled` or `unsup.csv`."""
    return not _UNLABELLED_WORDS.isdisjoint(words_in(name))


def tidy_name(name: str) -> str:
    """A column's name as it is compared: spreadsheets and people change case and spacing."""
    return " ".join(name.replace("_", " ").split()).casefold()


def find_column(wanted: str | int, names: Sequence[str], key: str) -> str:
    """The column that a name, or a number from 1 (or from -1 at the end), stands for in the params `key`."""
    if str(wanted) in names:
        return str(wanted)
    if re.fullmatch(r"-?\d+", str(wanted)):
        if not 1 <= abs(number := int(wanted)) <= len(names):
            raise GradbookError(
                f"{key} is {number}, but columns count from 1 to {len(names)}; -1 is the last."
            )
        return names[number - (number > 0)]
    alike = [name for name in names if tidy_name(name) == tidy_name(str(wanted))]
    if len(alike) != 1:
        raise GradbookError(f'{key} names "{wanted}", which is no column. {suggestion(str(wanted), names)}')
    return alike[0]
