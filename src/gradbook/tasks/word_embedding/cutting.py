"""Text as passages of words."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradbook.data.corpus import places_of_lines
from gradbook.data.examples import Examples
from gradbook.errors import GradbookError
from gradbook.features.words import split_words
from gradbook.tasks.word_embedding.passages import LENGTH

PARAGRAPHS = 0.01  # with this share of blank lines, a text is taken to be wrapped into paragraphs


def cut_into_passages(files: Examples) -> Examples:
    """Each `LENGTH` words as one text: spaces between words, and a line end where no window may cross."""
    texts = pa.array(files.column("text").tolist(), pa.large_string())
    lines = pc.split_pattern(pc.utf8_slice_codeunits(texts, 0, -1), "\n")
    file_of_line, lines = pc.list_parent_indices(lines).to_numpy(), lines.flatten()
    is_blank = pc.equal(pc.utf8_trim_whitespace(lines), "").to_numpy(zero_copy_only=False)
    starts_anew = is_blank if is_blank.mean() >= PARAGRAPHS else np.ones(len(lines), bool)
    by_line = split_words(lines)
    words, line = by_line.flatten(), pc.list_parent_indices(by_line).to_numpy()

    sentence = (np.cumsum(starts_anew) + file_of_line)[line]
    if not (sentence[1:] == sentence[:-1]).any():
        raise GradbookError(
            "No line of the text has two words, so no word has a neighbour to learn from. "
            "Give running text, with spaces between its words."
        )
    split = files.place("split").cat.codes.to_numpy()[file_of_line][line]
    edges = [0, *(np.flatnonzero(np.diff(split)) + 1), len(words)]
    starts = np.concatenate([np.arange(first, stop, LENGTH) for first, stop in pairwise(edges)])
    gaps = pc.if_else(np.append(np.diff(sentence) > 0, True), "\n", " ")
    spaced = pc.binary_join_element_wise(words, gaps, "")
    passages = pc.binary_join(pa.ListArray.from_arrays(np.append(starts, len(words)), spaced), "")
    table = pd.DataFrame({"text": pd.Series(pc.utf8_rtrim_whitespace(passages), dtype="str")})
    return replace(files, table=table, places=places_of_lines(files, line[starts]))
