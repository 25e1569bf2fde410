import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.search import Best, search
from keras_s2s.search.beam import top_continuations, top_tokens
from keras_s2s.search.penalties import length_normalised, with_coverage
from keras_s2s.search.stopping import pool_cannot_improve
from keras_s2s.tokens import END, START
from tests.search import tiny

TABLES = [tiny.table(seed) for seed in range(12)]
WIDE = 128  # more than the 121 sentences of up to four words


def test_greedy_takes_the_dog_and_a_beam_of_two_finds_a_fox():
    the, a, dog, fox = 4, 5, 6, 7
    words = {
        START: {the: 0.5, a: 0.4, 8: 0.1},
        the: {dog: 0.3, 8: 0.25, 9: 0.25, 10: 0.2},
        a: {fox: 0.5, 8: 0.3, 9: 0.2},
    }
    for size, tokens, probability in [(1, [the, dog], 0.15), (2, [a, fox], 0.20)]:
        found = search(tiny.markov(words), Best(size), length_normalised(1.0))
        assert found.target_ids[0, 0].numpy().tolist() == tokens
        assert np.exp(found.log_probs[0, 0]) == pytest.approx(probability, abs=1e-4)


def test_four_tokens_out_take_five_decoder_steps():
    calls = []
    found = search(
        tiny.markov({START: {4: 1}, 4: {5: 1}, 5: {6: 1}, 6: {7: 1}}, calls), Best(1), length_normalised(1.0)
    )
    assert found.target_ids.numpy().tolist() == [[[4, 5, 6, 7]]]
    assert len(calls) == 5


@pytest.mark.parametrize("alpha", [0.0, 0.6, 1.0, 3.0])
def test_a_wide_beam_equals_exhaustive_enumeration(alpha):
    limits = [4, 2, 0, 3]
    found = search(tiny.problem(TABLES[:4], limits), Best(WIDE), length_normalised(alpha))
    for row, limit in enumerate(limits):
        expected = tiny.ranked(TABLES[row], tiny.sentences(limit), alpha)
        tiny.assert_same(tiny.listed(found, row), expected)
        plain_sums = [tiny.log_prob(TABLES[row], tokens) for tokens, _ in expected]
        np.testing.assert_allclose(found.log_probs[row, : len(expected)], plain_sums, atol=1e-4)
        flags = [0 < len(tokens) == limit for tokens, _ in expected]
        assert found.truncated[row, : len(expected)].numpy().tolist() == flags


@pytest.mark.parametrize("alpha", [0.0, 1.0, 4.0])
def test_a_beam_of_one_is_greedy_whatever_the_length_penalty(alpha):
    found = search(tiny.problem(TABLES, [8] * len(TABLES)), Best(1), length_normalised(alpha))
    for row, model in enumerate(TABLES):
        tokens = ()
        while len(tokens) < 8 and (best := int(model[tiny.states(tokens)[-1]].argmax())) != END:
            tokens += (best,)
        assert tiny.listed(found, row)[0][0] == tokens


def test_a_sentence_gets_the_same_result_alone_as_in_a_batch():
    limits = [7, 1, 9, 0, 4, 12]
    together = search(tiny.problem(TABLES[:6], limits), Best(3), length_normalised(1.0))
    for row, limit in enumerate(limits):
        alone = search(tiny.problem([TABLES[row]], [limit]), Best(3), length_normalised(1.0))
        assert tiny.listed(together, row) == tiny.listed(alone)


def test_the_exact_stopping_rule_equals_searching_to_the_limit():
    def never(finished, *_):
        return tf.zeros_like(finished[:, :1], tf.bool)

    arguments = tiny.problem(TABLES, [10] * len(TABLES)), Best(3), length_normalised(0.5)
    exact, whole = search(*arguments, stop=pool_cannot_improve), search(*arguments, stop=never)
    np.testing.assert_array_equal(exact.target_ids, whole.target_ids)


def test_no_rule_stops_a_sentence_that_has_no_translation_yet():
    def always(finished, *_):
        return tf.ones_like(finished[:, :1], tf.bool)

    found = search(tiny.problem(TABLES, [10] * len(TABLES)), Best(1), length_normalised(1.0), stop=always)
    assert all(tiny.listed(found, row) for row in range(len(TABLES)))


def test_the_coverage_penalty_equals_exhaustive_enumeration():
    attention = np.random.default_rng(0).dirichlet([0.5] * 3, tiny.STATES).astype(np.float32)
    inner = tiny.problem(TABLES[:1], [4])

    def step(tokens, state, memory):
        log_probs, history = inner.step(tokens, state[0], memory)
        return log_probs, (history, state[1] + tf.gather(attention, history))

    def penalty(tokens):
        return 0.4 * np.log(np.minimum(attention[tiny.states(tokens)].sum(0), 1)).sum()

    covering = inner._replace(step=step, state=(inner.state, tf.zeros([1, 1, 3])))
    found = search(covering, Best(WIDE), with_coverage(length_normalised(1.0), 0.4))
    tiny.assert_same(tiny.listed(found), tiny.ranked(TABLES[0], tiny.sentences(4), bonus=penalty))


@given(st.sampled_from([6, 64, 67, 200, 640]), st.integers(1, 4), st.integers(4, 5), st.integers(0, 99))
def test_the_two_stage_top_k_equals_sorting_everything(vocabulary, beam, count, seed):
    random = np.random.default_rng(seed)
    so_far = random.normal(size=(2, beam)).astype(np.float32)
    log_probs = random.normal(size=(2, beam, vocabulary)).astype(np.float32)
    log_probs[..., END] += 2
    sums, parents, tokens = top_continuations(tf.constant(so_far), tf.constant(log_probs), count)
    by_row = top_tokens(tf.constant(log_probs[0]), count)[1]
    np.testing.assert_array_equal(by_row, np.argsort(-log_probs[0], axis=1)[:, :count])
    log_probs[..., END] = -np.inf
    everything = (so_far[..., None] + log_probs).reshape(2, -1)
    best = np.argsort(-everything, axis=1)[:, :count]
    np.testing.assert_array_equal(parents * vocabulary + tokens, best)
    np.testing.assert_array_equal(sums, np.take_along_axis(everything, best, 1))
