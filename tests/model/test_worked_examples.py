"""Hand-sized numbers, reproduced by the real layers."""

import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.model import Attention, Encoder, Recurrent, Seq2Seq

# h' = tanh(1.0 x + 0.5 h)
SCALAR_CELL = [np.array([[1.0]]), np.array([[0.5]]), np.array([0.0])]
THE_CAT_SAT = tf.constant([[[0.8, 0.2], [0.1, 0.9], [0.6, 0.5]]])


def close_to(expected):
    return pytest.approx(expected, abs=1e-4)


@pytest.fixture
def encoder():
    layer = Encoder(width=1, bidirectional=False, cell="rnn")
    layer.build((None, None, 1))
    layer.forward[0].set_weights(SCALAR_CELL)
    return layer


def test_the_context_is_the_last_of_the_encoder_states(encoder):
    inputs = tf.constant([[[1.0], [-2.0], [0.5]]])
    assert encoder.forward[0](inputs).numpy().ravel() == close_to([0.7616, -0.9245, 0.0377])
    assert encoder(inputs)[1].numpy().ravel() == close_to([0.0377])


def test_one_token_gives_its_own_state_as_the_context(encoder):
    assert encoder(tf.constant([[[3.0]]]))[1].numpy().ravel() == close_to([0.9951])


def test_an_empty_input_gives_the_initial_state_as_the_context(encoder):
    assert encoder(tf.zeros([1, 0, 1]))[1].numpy().tolist() == [[0.0]]
    assert encoder(tf.ones([1, 2, 1]), mask=tf.constant([[False, False]]))[1].numpy().tolist() == [[0.0]]


@pytest.mark.parametrize("attention", ["dot", "scaled", "additive", "none"])
def test_an_empty_input_gives_no_nan_and_no_attention(attention):
    model = Seq2Seq(10, width=8, attention=attention)
    target = tf.constant([[2, 5]])
    bare, _ = model.force(tf.zeros([1, 0], tf.int32), target)
    padded, weights = model.force(tf.zeros([1, 3], tf.int32), target)
    assert np.isfinite(bare).all()
    np.testing.assert_allclose(padded, bare, atol=1e-6)
    assert weights.numpy().tolist() == [[[0.0] * 3] * 2]


@pytest.mark.parametrize(("token", "state"), [(1.0, 0.8005), (-0.5, -0.3799)], ids=["gold", "own"])
def test_the_next_state_follows_the_token_that_is_fed(token, state):
    cell = Recurrent(1, "rnn")
    cell.build((None, None, 1))
    cell.set_weights(SCALAR_CELL)
    assert cell.step(tf.constant([[token]]), tf.constant([[0.2]])).numpy().ravel() == close_to([state])


def test_a_step_gives_the_softmax_of_its_logits():
    model = Seq2Seq(3, width=4)
    model.embedding.set_weights([np.zeros((3, 4)), np.array([2.0, 1.0, 0.1])])
    memory, state = model.encode(tf.constant([[1]]))
    log_probs, _, _ = model.step(tf.constant([[2]]), state, memory)
    assert np.exp(log_probs).ravel() == close_to([0.6590, 0.2424, 0.0986])


@pytest.mark.parametrize(
    ("query", "scores", "weights", "context"),
    [
        ([0.7, 0.3], [0.62, 0.34, 0.57], [0.3694, 0.2792, 0.3514], [0.5343, 0.5009]),
        ([0.2, 0.8], [0.32, 0.74, 0.52], [0.2671, 0.4066, 0.3263], [0.4501, 0.5825]),
    ],
)
def test_dot_attention(query, scores, weights, context):
    layer, queries = Attention("dot"), tf.constant([[query]])
    found_context, found_weights = layer(queries, THE_CAT_SAT)
    assert layer.scores(queries, layer.remember(THE_CAT_SAT)).numpy().ravel() == close_to(scores)
    assert found_weights.numpy().ravel() == close_to(weights)
    assert found_context.numpy().ravel() == close_to(context)
