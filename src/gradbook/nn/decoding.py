"""Beam search over any model that gives the next token's logits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops, tree

Tensor = Any
Step = Callable[[np.ndarray, int, Any], tuple[Tensor, Any]]


def beam_search(
    step: Step,
    state: Any,
    start: np.ndarray,
    end: int,
    max_length: int | np.ndarray,
    beams: int = 4,
    length_penalty: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """For each token in `start`, the best continuation found, and its score

        Σ log p(y[t] | y[<t]) / length^length_penalty

    Each step keeps the `beams` likeliest hypotheses of each example, finished ones among them, so one
    beam is greedy search. A hypothesis is finished by `end`, or by `max_length`, which may be given
    per example. The tokens are (examples, steps taken), with `end` and then zeros after each sequence.

        logits, state = step(last tokens, position, state)

    is called with a row per hypothesis, an example's beams side by side; logits are (rows, vocabulary).
    `state` is any nest of tensors with a row per example, such as a key/value cache. The search repeats
    and reorders its rows to follow the hypotheses, so `step` never looks at a token twice.

    Greedy search takes the likelier first token here, and misses the likelier sequence:

    >>> after = np.log([[1e-9, 1e-9, 0.6, 0.4], [0.25] * 4, [1e-9, 0.5, 0.25, 0.25], [1e-9, 1, 1e-9, 1e-9]])
    >>> def step(tokens, position, state):
    ...     return after[tokens], state
    >>> [beam_search(step, (), np.array([0]), 1, 2, beams)[0].tolist() for beams in (1, 2)]
    [[[2, 1]], [[3, 1]]]

    Reference: Sutskever, Vinyals and Le, NeurIPS 2014.
    """
    if beams < 1:
        raise ValueError(f"`beams` must be at least 1, but is {beams}.")
    if length_penalty < 0:
        raise ValueError(f"`length_penalty` must be at least 0, but is {length_penalty}.")
    examples = np.arange(len(start))[:, None]
    limits = np.broadcast_to(max_length, len(start))[:, None]
    # All of these are (examples, beams). Only one beam starts alive, or all would find the same tokens.
    totals = np.where(np.arange(beams) == 0, 0.0, -np.inf) + np.zeros_like(limits)
    lengths = np.zeros(totals.shape, int)
    finished = np.isinf(totals) | (limits < 1)
    last = np.repeat(np.asarray(start, "int32")[:, None], beams, 1)
    tokens = np.zeros((*totals.shape, 0), "int32")
    parents = np.repeat(examples, beams, 1)  # the row of the state that each hypothesis carries on from

    while not finished.all():
        state = _rows(state, parents.ravel()) if beams > 1 else state
        logits, state = step(last.ravel(), tokens.shape[-1], state)
        gains, choices = (best.reshape(*totals.shape, -1) for best in _likeliest(logits, beams))
        # A finished hypothesis has one continuation, at no cost.
        gains = np.where(finished[..., None], np.where(np.arange(gains.shape[-1]), -np.inf, 0.0), gains)
        candidates = (totals[..., None] + gains).reshape(len(start), -1)
        kept = np.argsort(-candidates, axis=1, kind="stable")[:, :beams]
        beam, rank = np.divmod(kept, gains.shape[-1])

        was_finished = finished[examples, beam]
        last = np.where(was_finished, 0, choices[examples, beam, rank]).astype("int32")
        tokens = np.concatenate([tokens[examples, beam], last[..., None]], -1)
        totals, lengths = candidates[examples, kept], lengths[examples, beam] + ~was_finished
        finished = was_finished | (last == end) | (lengths >= limits) | np.isinf(totals)
        parents = examples * beams + beam
        # A total only falls, so the rest cannot win once even the longest length would not save them.
        hopes = totals / np.maximum(np.where(finished, lengths, limits), 1) ** length_penalty
        totals = np.where(finished[examples, hopes.argmax(1)[:, None]] & ~finished, -np.inf, totals)
        finished |= np.isinf(totals)

    scores = totals / np.maximum(lengths, 1) ** length_penalty
    best = scores.argmax(1)
    return tokens[examples[:, 0], best], scores[examples[:, 0], best]


def _rows(state: Any, rows: np.ndarray) -> Any:
    def taken(tensor: Any) -> Any:
        return (
            tensor[rows] if isinstance(tensor, np.ndarray) else ops.take(tensor, rows.astype("int32"), axis=0)
        )

    return tree.map_structure(taken, state)


def _likeliest(logits: Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The log-probabilities and ids of each row's best tokens: no other can be among the best of all rows."""
    log_probabilities = ops.log_softmax(ops.cast(logits, "float32"))
    values, ids = ops.top_k(log_probabilities, min(count, logits.shape[-1]))
    return ops.convert_to_numpy(values), ops.convert_to_numpy(ids)
