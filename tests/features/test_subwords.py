import json
from dataclasses import asdict

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from gradbook.data.examples import Examples, make_places
from gradbook.features.subwords import Subwords
from gradbook.features.text import TextCodec

TEXTS = ["The cat sat.", "The  dog sat，too", "猫が座った"] * 3
VERBATIM = Subwords.fit(TEXTS, 300, reserved=3, style="verbatim")


@given(st.text())
def test_verbatim_subwords_give_back_any_text(text):
    assert VERBATIM.decode(next(VERBATIM.encode([text]))) == text


def test_styles_keep_or_fold_case_and_width():
    for style, expected in [("cased", "The Dog，é"), ("folded", "the dog,é")]:
        subwords = Subwords.fit(TEXTS, 300, style=style)
        assert subwords.decode(next(subwords.encode([" The \n Dog，e\u0301"]))) == expected


def test_no_text_spells_a_reserved_id_and_decoding_skips_them():
    ids = next(VERBATIM.encode(["".join(VERBATIM.spellings[:3])]))
    assert min(ids) >= 3
    assert VERBATIM.decode([1, *next(VERBATIM.encode(["cat"])), 2, 0]) == "cat"


def test_a_vocabulary_survives_json_and_is_fitted_alike_each_time():
    assert Subwords(**json.loads(json.dumps(asdict(VERBATIM)))) == Subwords.fit(TEXTS, 300, 3, "verbatim")
    assert 259 < len(VERBATIM) <= 300


def test_a_long_text_is_cut_and_counted_as_if_all_of_it_had_been_tokenized():
    texts = ["a " * count for count in (3, 4, 5, 90)] + ["unseen  words\n" * 9]
    subwords = Subwords.fit(texts[:4], 300)
    codec = TextCodec("text", 4, subwords.tokenizer)
    examples = Examples(pd.DataFrame({"text": texts}), {"text": "text"}, make_places("a", range(5)))
    assert codec.encode(examples).tolist() == [[*ids, 0][:4] for ids in subwords.encode(texts)]
    assert [note["count"] for note in codec.losses(examples)] == [3]
