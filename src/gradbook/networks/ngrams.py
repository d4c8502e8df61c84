"""A network for text: a bag of subwords, their pairs and their pieces.

Thousands of texts are too few to learn word order from, and a bag trains in seconds.
"""

from typing import Any

from gradbook.features.schema import Feature
from gradbook.networks.parts import Parts
from gradbook.nn.layers import NgramBag

WIDTH = 8
PIECES = 6
BUCKETS_PER_SUBWORD = 16


def ngrams(tokens: Any, parts: Parts, text: Feature, outputs: int) -> Any:
    vocabulary = text.vocabulary[0]
    width = parts.model.embedding or min(max(WIDTH, outputs), 64)  # narrower would limit the logits' rank
    buckets = min(BUCKETS_PER_SUBWORD * vocabulary, 2**23 // width)
    bag = NgramBag(vocabulary, buckets, width, parts.model.dropout, PIECES)
    x = bag(tokens)
    bag.adapt(text.subwords)
    for units in parts.model.units or ():
        x = parts.dropout(parts.dense(x, units))
    return x
