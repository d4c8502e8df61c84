"""A network for text: a bag of subwords and pairs of subwords.

Trained from scratch on thousands of texts, it does as well as convolutions or recurrence, in seconds.
"""

from typing import Any

from gradbook.networks.parts import Parts
from gradbook.nn.layers import NgramBag

WIDTH = 8
BUCKETS_PER_SUBWORD = 16


def ngrams(tokens: Any, parts: Parts, vocabulary: int, outputs: int) -> Any:
    width = parts.model.embedding or min(max(WIDTH, outputs), 64)  # narrower would limit the logits' rank
    buckets = min(BUCKETS_PER_SUBWORD * vocabulary, 2**23 // width)
    x = NgramBag(vocabulary, buckets, width, parts.model.dropout)(tokens)
    for units in parts.model.units or ():
        x = parts.dropout(parts.dense(x, units))
    return x
