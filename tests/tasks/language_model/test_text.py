"""Reading, splitting and counting, none of which needs Keras."""

import gzip
from collections import Counter

import numpy as np
import pytest

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.language_model.ngrams import DISCOUNT, kneser_ney, repeated_share
from gradbook.tasks.language_model.passages import Passages
from gradbook.tasks.language_model.task import LanguageModel

NUMBERED = "".join(f"line {at} é猫\n" for at in range(1, 2001))


def split(path, **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    base = {"task": "language_model", "data.source": "files", "data.path": str(path), "data.text_length": 16}
    params = with_changes(Params(), base | settings)
    return LanguageModel.split(LanguageModel.read(params), params)


def text_of(splits, name, array="target"):
    passages = splits.train.settings["passages"]
    return passages.vocabulary.decode(passages.encode(splits.parts[name].examples)[array].ravel())


@pytest.mark.parametrize("kind", ["characters", "subwords"])
def test_every_line_is_in_one_split_once_and_dev_and_test_are_the_end(tmp_path, kind):
    (tmp_path / "a.txt").write_text(NUMBERED, encoding="utf-8")
    splits = split(tmp_path, data__token_kind=kind, data__vocabulary=300, split__train_dev=0.2)
    texts = {name: text_of(splits, name) for name in splits.parts}
    assert Counter("".join(texts.values()).splitlines()) == Counter(NUMBERED.splitlines())
    assert NUMBERED.endswith(texts["dev"] + texts["test"])
    shares = [len(text) / len(NUMBERED) for text in texts.values()]
    assert shares == pytest.approx([0.64, 0.16, 0.1, 0.1], abs=0.005)
    assert splits.parts["dev"].examples.origin(0) == f"a.txt, row {texts['dev'].split()[1]}"


def test_no_context_reaches_into_another_split(tmp_path):
    (tmp_path / "a.txt").write_text("".join(chr(0x4E00 + at) for at in range(8000)), encoding="utf-8")
    splits = split(tmp_path, split__train_dev=0.4)
    assert set(text_of(splits, "train", "context")) - set(text_of(splits, "train")) == {" "}
    assert set(text_of(splits, "train_dev", "context")) == {" ", "\ufffd"}  # the vocabulary is train's alone
    assert "not in the vocabulary" in splits.notes[0]["text"]


def test_the_split_seed_moves_only_train_dev(tmp_path):
    (tmp_path / "a.txt").write_text(NUMBERED, encoding="utf-8")
    first, second = split(tmp_path), split(tmp_path, split__seed=1)
    assert text_of(first, "dev") == text_of(second, "dev")
    assert text_of(first, "train_dev") != text_of(second, "train_dev")


def test_supplied_splits_are_kept_and_other_files_left_out(tmp_path):
    (tmp_path / "wiki.train.tokens.gz").write_bytes(gzip.compress(NUMBERED.encode()))
    (tmp_path / "wiki.valid.tokens").write_text("line 7\nline 9")
    (tmp_path / "README.md").write_text("About the data")
    (tmp_path / ".DS_Store").write_bytes(b"\0\1")
    splits = split(tmp_path)
    assert text_of(splits, "dev") == "line 7\nline 9\n"
    assert NUMBERED.endswith(text_of(splits, "test"))
    assert splits.parts["dev"].examples.origin(0) == "wiki.valid.tokens, row 1"


def test_a_title_makes_no_split_and_a_second_copy_is_left_out(tmp_path):
    books = {
        "a.txt": "one\n" * 50,
        "The Test.txt": "two\n" * 50,
        "b.TXT": "ten\n" * 50,
        "c.txt": "one\n" * 50,
    }
    for name, text in books.items():
        (tmp_path / name).write_text(text)
    splits = split(tmp_path, split__train_dev=0.0)
    assert (
        "".join(text_of(splits, name) for name in splits.parts) == "two\n" * 50 + "one\n" * 50 + "ten\n" * 50
    )
    assert "such as c.txt" in splits.notes[0]["text"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b" \n", "holds no text"),
        ("a.csv", b"a,b\n1,2\n", "not plain text"),
        ("a.txt", b"a", "No text is left"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GradbookError, match=message):
        split(tmp_path / name)


def test_text_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("gradbook.data.corpus.MAX_CORPUS_CHARACTERS", 1000)
    (tmp_path / "a.txt").write_text("a" * 1001)
    with pytest.raises(GradbookError, match="limit of 1,000 characters"):
        split(tmp_path)


def arrays_of(*texts):
    passages = Passages.of_texts(["abcd\n\n"], with_changes(Params(), {"data.text_length": 4}).data)
    return [passages.arrays(passages.cut([passages.ids(text)])) for text in texts]


def test_kneser_ney_by_hand():
    train, scored = arrays_of("ababac", "ab")
    # Pairs: \na, ab twice, ba twice, ac. Of their 4 kinds, two end in a, one in b and one in c.
    a, b = ((kinds - DISCOUNT + 3 * DISCOUNT / 6) / 4 for kinds in (2, 1))
    expected = [1 - DISCOUNT + DISCOUNT * a, (2 - DISCOUNT + 2 * DISCOUNT * b) / 3, 1, 1]
    np.testing.assert_allclose(np.exp(-kneser_ney(train, scored, 6, order=2)[0]), expected, rtol=1e-6)


@pytest.mark.parametrize("history", ["", "aba", "ddd"])
def test_kneser_ney_gives_probabilities_that_sum_to_one(history):
    train, *scored = arrays_of("ababacabcabd\nbad", *(history + last for last in "abcd\n?"))
    total = sum(np.exp(-kneser_ney(train, each, 6, order=4)[0, len(history)]) for each in scored)
    assert total == pytest.approx(1)


def test_repeated_runs_are_counted_across_passages():
    assert repeated_share(*arrays_of("ddabcabcdd", "cabcabaa"), run=5) == 1 / 8  # abcab
