import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.trainer.loss import TranslationLoss, projected_loss, token_losses


def logits_that_give_token_1(*probabilities):
    return np.log([[(1 - p) / 2, p, (1 - p) / 2] for p in probabilities], dtype=np.float32)


@pytest.mark.parametrize("padding", [0, 2])
def test_the_worked_example_of_the_loss_whatever_the_padding(padding):
    logits = logits_that_give_token_1(0.5, 0.25, 0.8, *[0.1] * padding)
    labels = tf.constant([1, 1, 1] + [0] * padding)
    mean = float(TranslationLoss(label_smoothing=0)(labels[None], logits[None]))
    fused = projected_loss(tf.constant(logits), tf.eye(3), tf.zeros(3), labels, smoothing=0.1)
    assert -float(fused) == pytest.approx(-2.3026, abs=1e-4)
    assert mean == pytest.approx(0.7675, abs=1e-4)
    assert math.exp(mean) == pytest.approx(2.1544, abs=1e-4)


def test_smoothing_and_the_mean_over_tokens_equal_keras_on_one_hot_labels():
    logits = tf.random.stateless_normal([2, 3, 7], [1, 2])
    labels = tf.constant([[3, 4, 5], [6, 0, 0]])
    stock = keras.losses.categorical_crossentropy(tf.one_hot(labels, 7), logits, True, label_smoothing=0.2)
    loss = keras.losses.deserialize(keras.losses.serialize(TranslationLoss(0.2)))
    assert float(loss(labels, logits)) == pytest.approx(np.mean(stock[labels > 0]), abs=1e-5)


@pytest.mark.parametrize("jit", [False, True])
def test_the_written_gradient_equals_the_automatic_one(jit):
    arguments = [tf.random.stateless_normal(shape, [3, 4]) for shape in ([5, 4], [9, 4], [9])]
    labels = tf.constant([3, 8, 0, 4, 0])

    def plain(features, table, bias):
        return tf.reduce_sum(token_losses(features @ tf.transpose(table) + bias, labels, 0.1))

    def gradients(loss):
        with tf.GradientTape() as tape:
            tape.watch(arguments)
            value = 3 * loss(*arguments)
        return tape.gradient(value, arguments)

    written = tf.function(lambda: gradients(lambda *a: projected_loss(*a, labels, 0.1)), jit_compile=jit)()
    for ours, expected in zip(written, gradients(plain), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5)
