import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s.trainer.loss import draw_candidates, projected_loss

COUNTS = np.concatenate([np.zeros(10), 1000 // np.arange(1, 31)])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 39), max_size=45), st.integers(1, 50), st.integers(0, 1000))
def test_every_label_is_a_candidate_once_and_counts_as_one(labels, negatives, seed):
    drawn = draw_candidates(tf.constant(labels, tf.int32), COUNTS, negatives, [seed, 0])
    ids, weights, places = (tensor.numpy() for tensor in drawn)
    assert len(set(ids)) == len(ids)
    assert len(ids) in {min(40, count + negatives) for count in (len(labels) // 3, len(labels))}
    assert ids[0] == 0
    assert ids[places].tolist() == labels
    assert (weights[places] == 1).all()
    assert (weights == 1).all() if len(ids) == 40 else (weights >= 1).all()


def test_a_batch_of_different_pieces_gets_more_candidates_than_one_that_repeats_them():
    repeated, different = (
        draw_candidates(tf.constant(labels), COUNTS, 8, [1, 0]).ids
        for labels in ([11, 12] * 9, [*range(11, 29)])
    )
    assert (len(repeated), len(different)) == (6 + 8, 18 + 8)


@pytest.mark.parametrize("seed", range(3))
def test_a_source_piece_that_no_target_has_is_always_scored_if_it_can_be_copied(seed):
    drawn = draw_candidates(tf.constant([11, 12]), COUNTS, 4, [seed, 0], tf.constant([[5, 6], [7, 0]]))
    weights = dict(zip(drawn.ids.numpy(), drawn.multiples.numpy(), strict=True))
    assert [weights.get(piece) for piece in (5, 6, 7, 11, 12)] == [1] * 5


@pytest.mark.parametrize("jit", [False, True])
def test_each_piece_has_a_mean_weight_of_one_even_if_no_target_had_it(jit):
    @tf.function(jit_compile=jit)
    def weights(seed):
        drawn = draw_candidates(tf.constant([11, 30, 11]), COUNTS, 20, seed)
        return tf.scatter_nd(drawn.ids[:, None], drawn.multiples, [40])

    draws = np.array([weights(tf.constant([seed, 1])) for seed in range(2000)])
    np.testing.assert_allclose(draws.mean(0), 1, atol=0.25)
    assert (draws[:, 10] > 0).mean() > 3 * (draws[:, 5] > 0).mean()


def test_a_row_that_counts_as_three_gives_the_loss_and_gradient_of_three_copies():
    features, table, bias = (tf.random.stateless_normal(shape, [5, 6]) for shape in ([3, 4], [4, 4], [4]))

    def results(rows, multiples):
        with tf.GradientTape() as tape:
            tape.watch([features, table, bias])
            chosen = tf.gather(table, rows), tf.gather(bias, rows)
            loss = projected_loss(features, *chosen, tf.constant([1, 2, 0]), 0.1, multiples)
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, [features, table, bias]))]

    weighted = results([0, 1, 2, 3], tf.constant([1.0, 1.0, 1.0, 3.0]))
    for ours, expected in zip(weighted, results([0, 1, 2, 3, 3, 3], None), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5)
