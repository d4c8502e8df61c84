"""Beam search on a model whose logits depend on the whole history, which only its state knows."""

from itertools import product

import numpy as np
import pytest
from keras import ops
from scipy.special import log_softmax

from gradbook.nn.decoding import beam_search

END, TOKENS, STATES = 1, 4, 997
LOGITS = 1.5 * np.random.default_rng(0).normal(size=(STATES, TOKENS))
SEEDS = np.arange(12, dtype="int32")


def advanced(state, token):
    return (5 * state + token + 1) % STATES


def search(seeds, max_length, beams, penalty=1.0):
    def step(tokens, position, state):
        state = advanced(ops.convert_to_numpy(state["history"]), tokens)
        return LOGITS[state], {"history": state}

    return beam_search(step, {"history": seeds}, np.zeros(len(seeds)), END, max_length, beams, penalty)


def log_probability(state, sequence):
    total = 0.0
    for before, token in zip((0, *sequence), sequence, strict=False):
        state = advanced(state, before)
        total += log_softmax(LOGITS[state])[token]
    return total


def padded(sequence, width):
    return [*sequence, *[0] * (width - len(sequence))]


def test_a_beam_of_one_is_greedy_search():
    found, _ = search(SEEDS, 6, beams=1)
    for state, row in zip(SEEDS, found, strict=True):
        greedy = [0]
        while len(greedy) <= 6 and greedy[-1] != END:
            state = advanced(state, greedy[-1])
            greedy.append(LOGITS[state].argmax())
        assert row.tolist() == padded(greedy[1:], len(row))


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_enough_beams_find_the_best_of_all_sequences(penalty):
    found, scores = search(SEEDS, 3, TOKENS**3, penalty)
    sequences = {s[: s.index(END) + 1] if END in s else s for s in product(range(TOKENS), repeat=3)}
    for seed, row, score in zip(SEEDS, found, scores, strict=True):
        value, best = max((log_probability(seed, s) / len(s) ** penalty, s) for s in sequences)
        assert row.tolist() == padded(best, 3)
        assert score == pytest.approx(value, abs=1e-5)


def test_the_search_ends_once_no_hypothesis_can_overtake_a_finished_one():
    positions, logits = [], np.log([[1e-9, 0.9, 0.1], [1 / 3] * 3, [0.5, 1e-9, 0.5]])

    def step(tokens, position, state):
        positions.append(position)
        return logits[np.where(position, 2, 0 * tokens)], state

    # The other beam never ends. Over 50 steps, it needs a total above 50·log 0.9 = -5.27.
    (found,), _ = beam_search(step, (), np.zeros(1), END, 50, beams=2)
    assert found.tolist() == [END, 0, 0, 0, 0, 0]  # log 0.1 + 5·log 0.5 = -5.77
    assert positions == list(range(6))


def test_an_example_gets_the_same_answer_alone_and_keeps_to_its_own_limit():
    limits = SEEDS % 5
    found, scores = search(SEEDS, limits, beams=3)
    for at, limit in enumerate(limits):
        (alone,), (score,) = search(SEEDS[at : at + 1], limit, beams=3)
        assert len(alone) <= limit
        assert found[at].tolist() == padded(alone, found.shape[1])
        assert scores[at] == pytest.approx(score)
