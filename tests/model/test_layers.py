import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.model import Attention, Decoder, Encoder, Recurrent, Seq2Seq
from keras_s2s.model.training_ops import Dropout

VARIANTS = [
    {},
    {"attention": "dot", "encoder_layers": 2, "encoder_units": 3, "decoder_layers": 1},
    {"attention": "additive", "bidirectional": False, "decoder_layers": 3},
    {"attention": "none", "cell": "rnn"},
    {"cell": "lstm", "copy": True},
    {"copy": True, "lexical": True, "feed_forward": True},
]
SOURCE = np.array([[4, 5, 6, 7], [8, 9, 0, 0]], "int32")
TARGET = np.array([[2, 6, 5], [2, 9, 4]], "int32")


@pytest.fixture(params=VARIANTS, ids=lambda variant: variant.get("attention", variant.get("cell", "default")))
def model(request):
    keras.utils.set_random_seed(0)
    return Seq2Seq(12, width=8, **request.param)


def test_stepping_equals_the_whole_sequence_pass(model):
    whole = tf.nn.log_softmax(model((SOURCE, TARGET)))
    _, attention = model.force(SOURCE, TARGET)
    memory, state = model.encode(SOURCE)
    for time in range(TARGET.shape[1]):
        log_probs, state, weights = model.step(TARGET[:, time, None], state, memory)
        np.testing.assert_allclose(log_probs[:, 0], whole[:, time], atol=1e-5)
        np.testing.assert_allclose(weights[:, 0], attention[:, time], atol=1e-5)


def test_padding_and_batch_neighbours_change_nothing(model):
    alone = model((SOURCE[1:, :2], TARGET[1:, :2]))
    np.testing.assert_allclose(model((SOURCE, TARGET))[1:, :2], alone, atol=1e-5)


def test_the_output_depends_on_the_source(model):
    assert np.abs(model((SOURCE, TARGET)) - model((SOURCE[::-1].copy(), TARGET))).max() > 1e-2


def test_a_saved_model_loads_in_safe_mode(model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_array_equal(loaded((SOURCE, TARGET)), model((SOURCE, TARGET)))


@pytest.mark.parametrize("kind", ["dot", "scaled", "additive"])
def test_attention_weights_sum_to_one_over_real_positions(kind):
    queries, states = tf.random.normal([2, 3, 8]), tf.random.normal([2, 4, 8])
    weights = Attention(kind)(queries, states, states_mask=tf.constant(SOURCE > 0))[1].numpy()
    np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)
    assert not weights[1, :, 2:].any()


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("cell", ["gru", "lstm", "rnn"])
def test_the_fast_scan_equals_the_stock_keras_layer_with_its_gradients(cell, training):
    layer = Recurrent(5, cell)
    layer.build((None, None, 3))
    random = np.random.default_rng(0)
    layer.set_weights([random.normal(size=weight.shape) / 2 for weight in layer.weights])
    inputs = tf.random.normal([2, 4, 3], seed=1)
    state = tf.random.normal([2, 10 if cell == "lstm" else 5], seed=2)

    def outputs_and_gradients(run):
        with tf.GradientTape() as tape:
            tape.watch([inputs, state])
            outputs = run()
            loss = tf.reduce_sum(tf.sin(outputs))
        return [outputs, *tape.gradient(loss, [inputs, state, *layer.trainable_weights])]

    fast = outputs_and_gradients(lambda: layer(inputs, state, training=training))
    stock = outputs_and_gradients(
        lambda: layer.stock(inputs, initial_state=tf.split(state, state.shape[1] // 5, 1))
    )
    for found, expected in zip(fast, stock, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_fit_lowers_a_stock_loss():
    model = Seq2Seq(12, width=8, dropout=0.0)
    model.compile(keras.optimizers.Adam(0.05), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = model.fit((SOURCE, TARGET), TARGET[:, ::-1], epochs=20, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 3


def test_the_layers_take_keras_masks_in_a_functional_model(tmp_path):
    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    embed = keras.layers.Embedding(12, 6, mask_zero=True)
    states, context = Encoder(8)(embed(source))
    features, _ = Decoder(8)(embed(target), states, context)
    features, _ = Attention("additive")(features, states)
    own = keras.Model([source, target], keras.layers.Dense(12)(features))
    own.save(tmp_path / "own.keras")
    loaded = keras.saving.load_model(tmp_path / "own.keras")
    np.testing.assert_allclose(loaded([SOURCE, TARGET])[1:], own([SOURCE[1:, :2], TARGET[1:]]), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attention": "luong"}, "dot, scaled, additive, none"),
        ({"cell": "sru"}, "gru, lstm, rnn"),
        ({"heads": 3}, "3 heads"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Seq2Seq(12, width=8, **settings)


def test_dropout_keeps_the_mean_and_gives_each_position_of_a_sentence_its_own_mask():
    keras.utils.set_random_seed(0)
    dropped = Dropout(0.25)(tf.ones([40, 30, 64]), training=True).numpy()
    assert np.mean(dropped == 0) == pytest.approx(0.25, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.03)
    assert all(len(np.unique(sentence, axis=0)) == 30 for sentence in dropped)
