"""How BLEU should cut a language into words."""

import re
from collections.abc import Sequence

import numpy as np

_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff]")
# Thai, Lao, Tibetan, Myanmar, Khmer and kana, which are written without spaces between words
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff]")
_OWN_PUNCTUATION = re.compile("[\u060c\u061f\u06d4\u0589\u0964\u1362]")  # which 13a leaves stuck to words


def suitable_tokenizer(translations: Sequence[str]) -> str:
    """The sacreBLEU tokenizer for this language. Japanese gets characters, which need no dictionary."""
    sample = translations[:2000]
    text = "".join(sample)
    letters = max(sum(map(str.isalpha, text)), 1)
    if len(_UNSPACED.findall(text)) > 0.15 * letters:
        return "char"
    if len(_HAN.findall(text)) > 0.3 * letters:
        return "zh"
    # BLEU is 0 without a run of four words, as in a list of names or any other script without spaces.
    if np.quantile([len(line.split()) for line in sample], 0.9) < 4:
        return "char"
    return "intl" if len(_OWN_PUNCTUATION.findall(text)) > 0.2 * len(sample) else "13a"
