"""BLEU and chrF from sacreBLEU, through each sentence's counts, which add up over any choice of rows."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np


class CorpusScore:
    """`name` is bleu or chrf, from 0 to 100. Call it with the rows to score, which may repeat."""

    def __init__(
        self, name: str, translations: Sequence[str], references: Sequence[str], tokenizer: str
    ) -> None:
        from sacrebleu.metrics import BLEU, CHRF

        self._metric: Any = BLEU(tokenize=tokenizer, force=True) if name == "bleu" else CHRF()
        # The two halves of `corpus_score`, as sacreBLEU's own bootstrap calls them.
        self._counts = np.array(self._metric._extract_corpus_statistics(translations, [references]))

    def __call__(self, rows: np.ndarray | slice = slice(None)) -> float:
        score = self._metric._compute_score_from_stats(self._counts[rows].sum(0).tolist()).score
        return min(float(score), 100.0)  # rounding can overshoot

    def by_sentence(self) -> np.ndarray:
        return np.array([self(slice(row, row + 1)) for row in range(len(self._counts))])


corpus_score = functools.lru_cache(maxsize=8)(CorpusScore)  # a stage asks for each split's several times
