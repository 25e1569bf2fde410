"""A language model small enough to enumerate, whose next token depends on the whole history."""

import itertools

import numpy as np
import tensorflow as tf

from keras_s2s.search import Problem
from keras_s2s.search.parts import IMPOSSIBLE
from keras_s2s.tokens import END, START

WORDS = (4, 5, 6)
VOCABULARY = 7
STATES = 101


def table(seed):
    """Log-probabilities [STATES, VOCABULARY]. The state is a hash of the history."""
    logits = np.random.default_rng(seed).normal(size=(STATES, VOCABULARY)) * 1.5
    logits[:, :END] = IMPOSSIBLE
    return (logits - np.logaddexp.reduce(logits, 1, keepdims=True)).astype(np.float32)


def problem(tables, limits):
    """One sentence for each table."""

    def step(tokens, state, memory):
        state = (state * VOCABULARY + tokens) % STATES
        return tf.gather(memory, state, batch_dims=1), state

    return Problem(
        step, tf.zeros([len(tables), 1], tf.int32), tf.constant(np.stack(tables)), tf.constant(limits)
    )


def markov(transitions, calls=None):
    """A problem from {token: {next token: probability}}."""
    table = np.full((12, 12), IMPOSSIBLE, np.float32)
    table[:, END] = 0
    for token, row in transitions.items():
        table[token] = IMPOSSIBLE
        table[token, list(row)] = np.log(list(row.values()))

    def step(tokens, state, memory):
        if calls is not None:
            calls.append(tokens)
        return tf.gather(table, tokens), state

    return Problem(step, (), (), tf.constant([9]))


def states(tokens):
    """The state before each token, and before END."""
    return list(
        itertools.accumulate(
            tokens, lambda state, token: (state * VOCABULARY + token) % STATES, initial=START
        )
    )


def log_prob(model, tokens):
    return sum(
        float(model[state, token]) for state, token in zip(states(tokens), [*tokens, END], strict=True)
    )


def sentences(limit):
    return [tokens for length in range(limit + 1) for tokens in itertools.product(WORDS, repeat=length)]


def ranked(model, candidates, alpha=1.0, bonus=lambda tokens: 0):
    scores = {
        tokens: log_prob(model, tokens) / (len(tokens) + 1) ** alpha + bonus(tokens) for tokens in candidates
    }
    return sorted(scores.items(), key=lambda item: -item[1])


def listed(found, row=0):
    """(tokens, score) of each real hypothesis."""
    pairs = zip(found.target_ids[row].numpy(), found.scores[row].numpy(), strict=True)
    return [(tuple(ids[ids > 0].tolist()), float(score)) for ids, score in pairs if score > IMPOSSIBLE]


def assert_same(found, expected):
    assert [tokens for tokens, _ in found] == [tokens for tokens, _ in expected]
    np.testing.assert_allclose([score for _, score in found], [score for _, score in expected], atol=1e-4)
