import numpy as np
import pytest

from gradbook.data.word_vectors import read_word_vectors, write_word_vectors
from gradbook.errors import GradbookError


def test_written_vectors_are_read_back_exactly_also_by_gensim(tmp_path):
    words, vectors = ["the", "猫", "100%"], np.random.default_rng(0).normal(size=(3, 5)).astype("float32")
    write_word_vectors(tmp_path / "v.txt", words, vectors)
    read = read_word_vectors(tmp_path / "v.txt")
    assert read[0] == words
    np.testing.assert_array_equal(read[1], vectors)
    theirs = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(tmp_path / "v.txt")
    assert theirs.index_to_key == words
    np.testing.assert_array_equal(theirs.vectors, vectors)


def test_glove_has_no_header_and_may_have_spaces_in_a_word(tmp_path):
    (tmp_path / "v.txt").write_bytes(b"a 1 2 \r\n. . . 3 4\r\na 0 0\r\nb 5 6\r\nc 7 8\r\n")
    words, vectors = read_word_vectors(tmp_path / "v.txt")
    assert (words, vectors.tolist()) == (["a", ". . .", "b", "c"], [[1, 2], [3, 4], [5, 6], [7, 8]])
    words, vectors = read_word_vectors(tmp_path / "v.txt", wanted=str.isalpha)
    assert (words, vectors.tolist()) == (["a", "b", "c"], [[1, 2], [5, 6], [7, 8]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 2\na 1 2\nb 1\n", "line 3: expected a word and then 2 numbers"),
        ("a 1 nan\n", "line 1"),
        ("just some prose\n", "line 1"),
        ("", "line 1"),
        ("3 2\na 1 2\n", "has 1 words, but its first line says 3"),
    ],
)
def test_a_broken_file_is_refused(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(GradbookError, match=message):
        read_word_vectors(tmp_path / "v.txt")
