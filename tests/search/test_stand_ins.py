"""Whatever the model prefers and however it is searched, each stand-in comes once, in its own pair."""

from itertools import pairwise
from random import Random

import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.search import Best, Problem, RequireTerms, Sample, search
from keras_s2s.search.greedy import search_greedily
from keras_s2s.search.parts import IMPOSSIBLE
from keras_s2s.search.penalties import length_normalised
from keras_s2s.search.pruning import search_within_margin
from keras_s2s.search.stand_ins import keeping_stand_ins
from keras_s2s.tokenizer.padding import padded, padded_terms
from keras_s2s.tokens import END, START
from tests.search import tiny

WORDS, SLOTS, OPENERS, CLOSERS = [4, 5], [6, 7, 8], [9, 10], [11, 12]
STAND_INS, VOCABULARY = [*SLOTS, *OPENERS, *CLOSERS], 13
SCORER, TERM, LONGEST = length_normalised(1.0), (5, 4), 16
# What each kind of model adds to the logits of the stand-ins, and to that of END.
HABITS = {
    "fair": (0, 0),
    "never offers them": (IMPOSSIBLE, 0),
    "repeats them": (8, 0),
    "never ends": (-9, -20),
}


def random_source(random):
    tokens = random.choices(WORDS, k=2) + random.sample(SLOTS, random.randint(0, 3))
    random.shuffle(tokens)
    parts = [[token] for token in tokens]
    for opener, closer in random.sample([*zip(OPENERS, CLOSERS, strict=True)], random.randint(0, 2)):
        start, end = sorted(random.sample(range(len(parts) + 1), 2))
        parts[start:end] = [[opener, *(token for part in parts[start:end] for token in part), closer]]
    return [token for part in parts for token in part]


def random_model(seed, for_stand_ins, for_end):
    """Log-probabilities of the next token, given the last."""
    logits = np.random.default_rng(seed).normal(size=(VOCABULARY, VOCABULARY)) * 1.5
    logits[:, STAND_INS] += for_stand_ins
    logits[:, END] += for_end
    logits[:, :END] = IMPOSSIBLE
    return (logits - np.logaddexp.reduce(logits, 1, keepdims=True)).astype(np.float32)


SOURCES = [random_source(Random(seed)) for seed in range(200)]
MODELS = np.stack([random_model(seed, *[*HABITS.values()][seed % 4]) for seed in range(200)])
# Before they grow for the stand-ins. The least has room for the term and no more.
LIMITS = np.int32([Random(seed).randint(2, 6) for seed in range(200)])


def problem_of(rows):
    def step(tokens, state, memory):
        return tf.gather(memory, tokens, batch_dims=1), state

    return Problem(step, (), tf.constant(MODELS[rows]), tf.constant(LIMITS[rows]))


def guarded(rows):
    sources = tf.constant(padded([SOURCES[row] for row in rows]))
    return keeping_stand_ins(problem_of(rows), sources, SLOTS, OPENERS, CLOSERS)


def sampled(problem, rows):
    uniform = np.random.default_rng(0).random((len(SOURCES), 3, LONGEST), np.float32)
    return search(problem, Sample(tf.constant(uniform[rows]), temperature=2.0), SCORER)


def with_a_term(problem, rows):
    terms, joins = tf.constant(padded_terms([[TERM]] * len(rows))), tf.zeros([VOCABULARY], tf.int32)
    return search(problem, RequireTerms(3, terms, joins, tf.constant(LIMITS[rows])), SCORER)


SEARCHES = {
    "beam": lambda problem, _: search(problem, Best(3), SCORER),
    "beam of one": lambda problem, _: search(problem, Best(1), SCORER),
    "greedy": lambda problem, _: search_greedily(problem, SCORER),
    "margin": lambda problem, _: search_within_margin(problem, 3, 1.5, SCORER),
    "sampling": sampled,
    "term": with_a_term,
}


def structure(tokens):
    """Each stand-in, as often as it comes, with the pairs that are open around it."""
    found, unclosed = [], []
    for token in filter(STAND_INS.count, tokens):
        if token in CLOSERS:
            assert unclosed[-1:] == [OPENERS[CLOSERS.index(token)]], tokens
            unclosed.pop()
        found.append((token, *unclosed))
        unclosed += [token] * (token in OPENERS)
    return sorted(found)


@pytest.mark.parametrize("name", SEARCHES)
def test_each_comes_once_in_its_pair_and_a_sentence_without_any_is_left_alone(name):
    rows = list(range(len(SOURCES)))
    plain = [row for row in rows if not structure(SOURCES[row])]
    found, unguarded = SEARCHES[name](guarded(rows), rows), SEARCHES[name](problem_of(plain), plain)
    assert found.truncated.numpy()[:, 0].sum() > 20 and len(plain) > 10
    for place, row in enumerate(plain):
        tiny.assert_same(tiny.listed(found, row), tiny.listed(unguarded, place))
    for row in sorted({*rows} - {*plain}):
        assert tiny.listed(found, row), row
        for tokens, _ in tiny.listed(found, row):
            assert structure(tokens) == structure(SOURCES[row]), row
            assert len(tokens) <= LIMITS[row] + len(structure(tokens)), row
            assert name != "term" or TERM in pairwise(tokens), row


def test_a_shortlist_numbers_the_tokens_anew():
    rows = list(range(len(SOURCES)))
    ids = np.int32([*range(END + 1), *range(104, 100 + VOCABULARY)])
    sources, slots = tf.constant(ids[padded(SOURCES)]), ids[SLOTS]
    problem = keeping_stand_ins(
        problem_of(rows), sources, slots, ids[OPENERS], ids[CLOSERS], tf.constant(ids)
    )
    found = search(problem, Best(3), SCORER)
    np.testing.assert_array_equal(found.target_ids, search(guarded(rows), Best(3), SCORER).target_ids)


@pytest.mark.parametrize(
    ("source", "words", "wanted"),
    [
        ([6, 4, 7], {START: {7: 1}, 7: {4: 1}, 4: {6: 1}}, (7, 4, 6)),
        ([6, 4], {START: {4: 1}, 4: {END: 0.99, 5: 0.01}}, (4, 6)),
    ],
    ids=["slots change places", "one that is owed takes the place of END, and of further words"],
)
def test_the_model_decides_where_they_go(source, words, wanted):
    problem = keeping_stand_ins(tiny.markov(words), tf.constant([source]), [6, 7], [8, 9], [10, 11])
    assert tiny.listed(search_greedily(problem, SCORER))[0][0] == wanted
