import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.config import TrainingConfig
from keras_s2s.trainer.optimizer import Optimizer

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def test_adam_with_clipping_and_decay_equals_keras():
    start = normal(4, 3)
    ours, theirs = keras.Variable(start), keras.Variable(start)
    optimizer = Optimizer({"kernel": ours}, TrainingConfig(optimizer="adam", weight_decay=0.1))
    stock = keras.optimizers.AdamW(0.01, weight_decay=0.1, beta_2=0.98, epsilon=1e-9, global_clipnorm=1.0)
    for step, size in enumerate([0.1, 50.0, 0.2, 3.0], 1):
        sums = tf.constant(size * normal(4, 3))
        optimizer.update({"kernel": sums}, float(tf.norm(sums)), 5.0, 0.01, step)
        stock.apply([sums / 5.0], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-6)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_about_equally_far_along_every_singular_direction(shape, precision):
    left, _, right = np.linalg.svd(normal(*shape), full_matrices=False)
    gradient = tf.constant(left * np.geomspace(1, 0.05, 8, dtype=np.float32) @ right)
    weight = keras.Variable(np.zeros(shape, np.float32))
    Optimizer({"kernel": weight}, TrainingConfig(precision=precision)).update(
        {"kernel": gradient}, 1, 1, 1, 1
    )
    along = left.T @ -weight.numpy() @ right.T / (0.2 * 24**0.5)
    np.testing.assert_allclose(along, np.eye(8), atol=0.35)


def test_a_zero_gradient_moves_nothing():
    weights = {"kernel": keras.Variable(np.ones((2, 4), np.float32)), "bias": keras.Variable(tf.ones(4))}
    zeros = {name: tf.zeros(weight.shape) for name, weight in weights.items()}
    Optimizer(weights, TrainingConfig()).update(zeros, 0.0, 1.0, 0.1, 1)
    assert all((weight.numpy() == 1).all() for weight in weights.values())


def test_an_average_over_the_whole_run_is_the_mean_of_the_weights():
    weight, seen = keras.Variable(normal(3)), []
    optimizer = Optimizer({"bias": weight}, TrainingConfig(average_share=1.0))
    for step in range(1, 6):
        optimizer.update({"bias": tf.constant(normal(3))}, 1.0, 1.0, 0.1, step)
        seen.append(weight.numpy())
    np.testing.assert_allclose(optimizer.averaged_weights()["bias"], np.mean(seen, 0), atol=1e-6)
