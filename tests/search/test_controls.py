from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s.search import Best, RequireTerms, Sample, search
from keras_s2s.search.parts import IMPOSSIBLE, Live
from keras_s2s.search.penalties import length_normalised
from keras_s2s.search.rules import block_repeats, force_prefix
from keras_s2s.tokenizer.padding import padded, padded_terms
from keras_s2s.tokens import END, START
from tests.search import tiny

MODEL = tiny.table(0)
SCORER = length_normalised(1.0)
NOTHING = tf.zeros([1, 1], tf.int32)
JOINING = 6  # continues a word, as a suffix piece would


def holds(tokens, term):
    """Whether `term` occurs with no joining token after it."""
    padded_tokens = (*tokens, END)
    return any(
        tokens[start : start + len(term)] == term and padded_tokens[start + len(term)] != JOINING
        for start in range(len(tokens))
    )


def with_glossary(tables, terms, limits, size):
    joins = tf.one_hot(JOINING, tiny.VOCABULARY, dtype=tf.int32)
    problem = tiny.problem(tables, limits)
    return search(
        problem, RequireTerms(size, tf.constant(padded_terms(terms)), joins, problem.limits), SCORER
    )


def test_a_prefix_equals_exhaustive_enumeration():
    prefixes = [(5, 4), (), (6,)]
    found = search(tiny.problem([MODEL] * 3, [4, 2, 3]), Best(128), SCORER, [force_prefix(padded(prefixes))])
    for row, (prefix, limit) in enumerate(zip(prefixes, [4, 2, 3], strict=True)):
        allowed = [tokens for tokens in tiny.sentences(limit) if tokens[: len(prefix)] == prefix]
        tiny.assert_same(tiny.listed(found, row), tiny.ranked(MODEL, allowed))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_blocking_repeats_equals_exhaustive_enumeration(size):
    def has_no_repeat(tokens):
        runs = [tokens[start : start + size] for start in range(len(tokens) - size + 1)]
        return len(runs) == len(set(runs))

    found = search(tiny.problem([MODEL], [5]), Best(400), SCORER, [block_repeats(size, NOTHING, NOTHING)])
    tiny.assert_same(tiny.listed(found), tiny.ranked(MODEL, filter(has_no_repeat, tiny.sentences(5))))


def test_a_prefix_may_repeat_itself_under_blocking():
    prefix = tf.constant([[4, 4, 4]])
    rules = [force_prefix(prefix), block_repeats(1, prefix, NOTHING)]
    found = tiny.listed(search(tiny.problem([MODEL], [5]), Best(9), SCORER, rules))
    assert {tokens[3:] for tokens, _ in found} == {(), (5,), (6,), (5, 6), (6, 5)}
    assert {tokens[:3] for tokens, _ in found} == {(4, 4, 4)}


@pytest.mark.parametrize("terms", [[(4,)], [(5, 6)], [(4, 4, 5)], [(4,), (5, 6)]])
def test_the_glossary_equals_exhaustive_enumeration(terms):
    allowed = [tokens for tokens in tiny.sentences(5) if all(holds(tokens, term) for term in terms)]
    tiny.assert_same(tiny.listed(with_glossary([MODEL], [terms], [5], 400)), tiny.ranked(MODEL, allowed))


TERM = st.tuples(st.sampled_from([4, 5]), st.lists(st.sampled_from(tiny.WORDS), max_size=2)).map(
    lambda parts: (parts[0], *parts[1])
)


@settings(max_examples=20)
@given(st.lists(TERM, min_size=1, max_size=3), st.integers(0, 2), st.integers(1, 3), st.integers(0, 99))
def test_every_term_appears_however_narrow_the_beam_and_tight_the_limit(terms, slack, size, seed):
    found = tiny.listed(with_glossary([tiny.table(seed)], [terms], [sum(map(len, terms)) + slack], size))
    assert found
    assert all(holds(tokens, term) for tokens, _ in found for term in terms)


@pytest.mark.parametrize("size", [1, 2])
def test_a_sentence_is_not_changed_by_the_terms_of_its_neighbours(size):
    tables = [tiny.table(seed) for seed in range(4)]
    terms = [[], [(4, 6), (5,), (4, 5, 5)], [(5,)], []]
    together = with_glossary(tables, terms, [9] * 4, size)
    plain = search(tiny.problem(tables, [9] * 4), Best(size), SCORER)
    assert tiny.listed(together, 0) == tiny.listed(plain, 0)
    assert tiny.listed(together, 3) == tiny.listed(plain, 3)
    assert tiny.listed(together, 2) == tiny.listed(with_glossary(tables[2:3], terms[2:3], [9], size))


def draw(count, limit, samples=1, **settings):
    uniform = np.random.default_rng(0).random((count, samples, limit + 1), np.float32)
    return search(
        tiny.problem([MODEL] * count, [limit] * count), Sample(tf.constant(uniform), **settings), SCORER
    )


@pytest.mark.parametrize("rounding", [1e-6, -1e-6])
def test_rounding_between_tied_tokens_does_not_change_a_draw(rounding):
    log_probs = tf.constant([[[IMPOSSIBLE] * 4 + [-0.7 + rounding, -0.7, IMPOSSIBLE]]])
    live = Live(tf.constant([0]), tf.constant([[[START]]]), tf.zeros([1, 1]), tf.constant(0))
    uniform = tf.constant([[[0.0], [0.3], [0.7], [1 - 2**-24]]])
    assert Sample(uniform).select(live, log_probs, ()).tokens.numpy().tolist() == [[4, 4, 5, 5]]


def test_whole_samples_follow_the_model():
    found = draw(6000, limit=3)
    counts = Counter(tuple(row[row > 0].tolist()) for row in found.target_ids[:, 0].numpy())
    for tokens in tiny.sentences(2):
        assert counts[tokens] / 6000 == pytest.approx(np.exp(tiny.log_prob(MODEL, tokens)), abs=0.02)


@pytest.mark.parametrize(
    "settings", [{"temperature": 0.5}, {"temperature": 3.0}, {"top_k": 2}, {"top_k": 1}, {"top_p": 0.8}]
)
def test_the_first_token_follows_its_known_distribution(settings):
    shares = np.exp(MODEL[START] / settings.get("temperature", 1))
    order = np.argsort(-shares)
    enough = np.searchsorted(np.cumsum(shares[order] / shares.sum()), settings.get("top_p", 2)) + 1
    shares[order[settings.get("top_k", enough) :]] = 0
    firsts = draw(6000, limit=1, **settings).target_ids[:, 0, 0].numpy()
    seen = np.bincount(np.where(firsts, firsts, END), minlength=tiny.VOCABULARY) / 6000
    np.testing.assert_allclose(seen, shares / shares.sum(), atol=0.02)
    assert not seen[shares == 0].any()


def test_several_samples_differ_and_carry_the_model_s_own_scores():
    found = tiny.listed(draw(1, limit=6, samples=8, temperature=2.0))
    assert len({tokens for tokens, _ in found}) > 3
    for tokens, score in found:
        assert score == pytest.approx(tiny.log_prob(MODEL, tokens) / (len(tokens) + 1), abs=1e-4)
