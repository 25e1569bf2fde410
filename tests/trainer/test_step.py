import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.artifacts.weights import named_variables
from keras_s2s.config import TrainingConfig
from keras_s2s.model import Seq2Seq
from keras_s2s.trainer.cluster import Cluster
from keras_s2s.trainer.data.batching import Batch
from keras_s2s.trainer.loss import TranslationLoss
from keras_s2s.trainer.step import GradientStep

SOURCES = np.array([[5, 6, 7, 8], [9, 10, 0, 0], [11, 0, 0, 0], [0, 0, 0, 0]], np.int32)
INPUTS = np.array([[2, 12, 13, 14], [2, 15, 0, 0], [2, 16, 17, 0], [0, 0, 0, 0]], np.int32)
OUTPUTS = np.array([[12, 13, 14, 3], [15, 3, 0, 0], [16, 17, 3, 0], [0, 0, 0, 0]], np.int32)


def batch_of(rows):
    positions = np.flatnonzero(OUTPUTS[rows]).astype(np.int32)
    arrays = SOURCES[rows], INPUTS[rows], OUTPUTS[rows], positions, OUTPUTS[rows].ravel()[positions]
    return Batch(*map(tf.constant, arrays))


def model_of(dropout=0.0, dtype="float32"):
    keras.utils.set_random_seed(0)
    return Seq2Seq(20, width=8, decoder_layers=1, bidirectional=False, dropout=dropout, dtype=dtype)


def step_of(model, **settings):
    cluster = Cluster()
    cluster.join()
    return GradientStep(model, TrainingConfig(**settings), cluster, lanes=1)


def flat(gradients):
    return np.concatenate([np.ravel(tf.convert_to_tensor(gradients[name])) for name in sorted(gradients)])


@pytest.mark.parametrize(
    ("jit", "dtype", "tolerance"), [("off", "float32", 1e-5), ("on", "mixed_bfloat16", 0.05)]
)
def test_accumulated_batches_give_the_gradient_of_one_large_batch(jit, dtype, tolerance):
    reference = model_of()
    with tf.GradientTape() as tape:
        loss = TranslationLoss(0.1)(OUTPUTS, reference((SOURCES, INPUTS)))
    expected = flat(tape.gradient(loss, {name: v.value for name, v in named_variables(reference).items()}))
    step = step_of(model_of(dtype=dtype), accumulate=2, jit=jit)
    sums, norm = step([batch_of([0, 1]), batch_of([2, 3])], 0, 0.0)
    assert float(sums.tokens) == 9
    assert np.linalg.norm(flat(sums.gradients) / 9 - expected) < tolerance * np.linalg.norm(expected)
    assert norm == pytest.approx(np.linalg.norm(flat(sums.gradients)), rel=1e-4)


@pytest.mark.parametrize(("jit", "negatives", "tolerance"), [("off", 50, 1e-5), ("on", 4, 0.1)])
def test_sampled_gradients_average_out_near_the_full_one(jit, negatives, tolerance):
    model, batches = model_of(), [batch_of([0, 1, 2])]
    full = flat(step_of(model)(batches, 0, 0.0)[0].gradients)
    step = step_of(model, negatives=negatives, jit=jit)
    sampled = np.array([flat(step(batches, number, 0.0)[0].gradients) for number in range(200)])
    assert np.linalg.norm(sampled.mean(0) - full) < tolerance * np.linalg.norm(full)


@pytest.mark.parametrize(
    ("dropout", "settings"),
    [(0.3, {}), (0.3, {"jit": "on"}), (0.0, {"word_dropout": 0.5}), (0.0, {"negatives": 4})],
)
def test_noise_is_new_at_each_step_and_the_same_when_a_step_is_repeated(dropout, settings):
    step = step_of(model_of(dropout), **settings)
    first, second, again = (float(step([batch_of([0, 1, 2])], number, 0.0)[0].loss) for number in (1, 2, 1))
    assert first == again != second


def test_scheduled_sampling_goes_from_gold_inputs_to_the_models_own_guesses():
    model = model_of()
    model.embedding.bias.assign(5 * np.eye(20)[19])  # It always guesses 19.
    step = step_of(model, scheduled_sampling=1.0)
    for progress, inputs in [(0.0, INPUTS), (1.0, np.where(INPUTS > 3, 19, INPUTS))]:
        expected = 9 * float(TranslationLoss(0)(OUTPUTS, model((SOURCES, inputs))))
        assert float(step([batch_of([0, 1, 2])], 0, progress)[0].loss) == pytest.approx(expected, rel=1e-5)
