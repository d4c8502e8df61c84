import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradbook.tasks.tagging.scores import answers_from, scores_of, tally
from gradbook.tasks.tagging.spans import Spans, marks_spans

TAGS = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER", "E-PER", "S-PER"]


def ids(*sentences, width=6):
    rows = [[TAGS.index(tag) if tag != "_" else -1 for tag in each.split()] for each in sentences]
    return np.array([row + [-1] * (width - len(row)) for row in rows])


def spans_by_a_loop(tags):
    spans = []
    for at, (before, tag) in enumerate(zip(["O", *tags], tags, strict=False)):
        if tag[0] in "IE" and before[0] in "BI" and before[2:] == tag[2:]:
            spans[-1][1] = at
        elif tag != "O":
            spans.append([at, at, ["LOC", "PER"].index(tag[2:])])
    return spans


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.sampled_from(TAGS), max_size=6), min_size=1, max_size=3))
def test_spans_are_those_that_a_reader_finds_word_by_word(sentences):
    expected = [[row, *span] for row, tags in enumerate(sentences) for span in spans_by_a_loop(tags)]
    assert Spans(TAGS).find(ids(*map(" ".join, sentences))).tolist() == expected


@pytest.mark.parametrize("width", [5, 40])
def test_scores_by_hand_whatever_the_padding(width):
    truth = ids("B-PER I-PER O B-LOC", "B-LOC _ O", width=width)
    answers = ids("B-PER O O B-LOC", "I-LOC B-PER B-PER", width=width)
    tallies = tally(truth, {"tags": answers, "loss": np.array([1.0, 2.0])}, Spans(TAGS))
    expected = {
        "loss": 3 / 6,
        "accuracy": 3 / 6,
        "span_precision": 2 / 4,
        "span_recall": 2 / 3,
        "span_f1": 4 / 7,
    }
    assert scores_of(tallies) == pytest.approx(expected)
    assert scores_of(tallies, np.array([1, 1]))["span_f1"] == pytest.approx(2 / 3)


def test_the_loss_leaves_out_padding_and_words_with_no_tag():
    real, truth = np.array([[True, True], [True, False]]), np.array([[0, -1], [0, -1]])
    answers = answers_from(np.log([[1.0, 3.0], [9.0, 1.0], [4.0, 1.0]]), real, truth)
    assert answers["tags"].tolist() == [[1, 0], [0, -1]]
    np.testing.assert_allclose(answers["confidence"], [[0.75, 0.9], [0.8, 0]], rtol=1e-6)
    np.testing.assert_allclose(answers["loss"], -np.log([0.25, 0.8]))


def test_parts_of_speech_mark_no_spans():
    assert marks_spans(TAGS)
    assert marks_spans(["B", "I", "O"])
    assert not marks_spans(["INTJ", "SYM", "O"])
    assert not marks_spans(["S", "O"])
