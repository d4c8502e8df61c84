"""Cutting text into the words that word vectors are learnt for."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc


def split_words(texts: Sequence[str] | pa.Array) -> pa.ListArray:
    """Each text's runs of letters, marks, digits and underscores, in lower case and NFKC.

    >>> split_words(["New_York's café, 1913.", ""]).to_pylist()
    [['new_york', 's', 'café', '1913'], []]
    """
    folded = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.string()), "NFKC"))
    pieces = pc.split_pattern_regex(folded, r"[^\pL\pM\pN_]+")
    is_word = pc.not_equal(pieces.values, "")  # punctuation at either end leaves an empty piece
    words_before = pc.cumulative_sum(pa.concat_arrays([pa.array([0], pa.int32()), is_word.cast(pa.int32())]))
    return pa.ListArray.from_arrays(words_before.take(pieces.offsets), pieces.values.filter(is_word))
