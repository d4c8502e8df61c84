"""Three taggers that need no network: one tag for all, one for each word, and a linear model."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.stored import Stored
from gradbook.data.hashing import mix
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.tasks.tagging.preprocessing import real_words
from gradbook.tasks.tagging.scores import answers_from

NAMES = {"constant": "the commonest tag", "by_word": "each word's commonest tag", "linear": "a linear model"}
MOST_WORDS = 300_000
MOST_WORK = 6_000_000  # words times tags, for the linear model, which fits each tag by itself
BUCKETS = 2**17
JUDGED_WORDS = 20_000

Tagger = Callable[["_Words"], np.ndarray]


class _Words:
    """The words of some sentences in one list, each known by a hash of its spelling."""

    def __init__(self, arrays: Arrays) -> None:
        self.real, self.truth = real_words(arrays), np.asarray(arrays["tags"])
        self.tags, self.letters = self.truth[self.real], np.asarray(arrays["letters"])[self.real]
        self.keys = _hashed(self.letters)

    def clues(self) -> sparse.csr_array:
        """The word, its first and last letters, and the same of its neighbours, hashed into columns."""
        ends = (self.letters > 0).sum(axis=1, keepdims=True) - 1
        backwards = np.take_along_axis(self.letters, np.maximum(ends - np.arange(1, 5), 0), axis=1)
        prefixes = [_hashed(self.letters[:, 1 : count + 1]) for count in (1, 2, 3)]
        suffixes = [_hashed(backwards[:, :count]) for count in (1, 2, 3, 4)]
        clues = [self.keys, *prefixes, *suffixes]
        for offset in (-2, -1, 1, 2):
            near = (self.keys, prefixes[0], suffixes[2]) if abs(offset) == 1 else (self.keys,)
            clues += [self._shifted(clue, offset) for clue in near]
        columns = np.stack([mix(clue, at) % BUCKETS for at, clue in enumerate(clues)], axis=1).astype(
            np.int32
        )
        starts = np.arange(0, columns.size + 1, len(clues), dtype=np.int32)
        values = np.ones(columns.size, np.float32)
        return sparse.csr_array((values, columns.ravel(), starts), (len(columns), BUCKETS))

    def _shifted(self, values: np.ndarray, offset: int) -> np.ndarray:
        """Those of the word `offset` places on, or 0 outside the sentence."""
        sentences = np.nonzero(self.real)[0]
        places = np.arange(len(values)) + offset
        inside = (places >= 0) & (places < len(values)) & (np.roll(sentences, -offset) == sentences)
        return np.where(inside, np.roll(values, -offset), np.uint64(0))


def study_tags(prepared: Prepared, count: int) -> Stored:
    """The baselines' answers on dev, its `unseen` words, and the linear model's opinion of held-out tags."""
    train, dev = _sampled(prepared.arrays("train"), MOST_WORDS), _Words(prepared.arrays("dev"))
    shares = np.bincount(train.tags[train.tags >= 0], minlength=count) + 0.5
    shares /= shares.sum()
    linear = _linear(_sampled(prepared.arrays("train"), min(MOST_WORDS, MOST_WORK // count)), shares)
    logits = {
        "constant": np.tile(np.log(shares), (len(dev.tags), 1)),
        "by_word": _by_word(train, dev, shares),
        "linear": linear(dev),
    }
    arrays: dict[str, Arrays] = {
        name: answers_from(each, dev.real, dev.truth) for name, each in logits.items()
    }

    unseen = np.ones(len(dev.tags), bool)
    everything = prepared.arrays("train")
    for start in range(0, count_rows(everything), 10_000):
        unseen &= ~np.isin(dev.keys, _Words(take_rows(everything, slice(start, start + 10_000))).keys)
    arrays["words"] = {"unseen": unseen}
    for split in {"train_dev", "dev"}.intersection(prepared.splits):
        words = _sampled(prepared.arrays(split), JUDGED_WORDS)
        arrays[f"opinion_{split}"] = {"truth": words.tags, "logits": linear(words).astype(np.float32)}
    return Stored(prepared.summary["fingerprint"], {}, arrays)


def _sampled(arrays: Arrays, words: int) -> _Words:
    """Whole sentences, with about this many words at most."""
    per_sentence = real_words(take_rows(arrays, slice(1000))).sum(axis=1).mean()
    return _Words(take_rows(arrays, fixed_sample(count_rows(arrays), max(int(words / per_sentence), 1))))


def _by_word(train: _Words, dev: _Words, shares: np.ndarray) -> np.ndarray:
    """A new word is taken for one of those that train has only once."""
    known = train.tags >= 0
    keys, rows = np.unique(train.keys[known], return_inverse=True)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, train.tags[known])), (len(keys), len(shares)))
    rare = counts[counts.sum(axis=1) == 1].sum(axis=0) + shares
    places = np.searchsorted(keys, dev.keys).clip(max=len(keys) - 1)
    return np.log(counts[places].toarray() * (keys[places] == dev.keys)[:, None] + 0.5 * rare / rare.sum())


def _linear(train: _Words, shares: np.ndarray) -> Tagger:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import SGDClassifier

    known = train.tags >= 0
    if len(np.unique(train.tags[known])) < 2:
        return lambda words: np.tile(np.log(shares), (len(words.tags), 1))
    model = SGDClassifier(
        "log_loss", alpha=1e-7, learning_rate="constant", eta0=0.15, max_iter=5, tol=None, random_state=0
    )
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        model.fit(train.clues()[known], train.tags[known])

    def logits(words: _Words) -> np.ndarray:
        margins = model.decision_function(words.clues())
        margins = np.stack([-margins, margins], axis=1) if margins.ndim == 1 else margins
        result = np.full((len(margins), len(shares)), np.log(shares.min()))  # for tags that it never met
        result[:, model.classes_] = special.log_expit(margins)
        return result

    return logits


def _hashed(letters: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(letters), np.uint64)
    for column in letters.T:
        keys = mix(keys, column)
    return keys
