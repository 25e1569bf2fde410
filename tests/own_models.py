"""Parts and models such as a user would write."""

import keras
import tensorflow as tf

from keras_s2s import Attention


@keras.saving.register_keras_serializable("tests")
class Cosine(Attention):
    """It has a weight of its own, and a formula that looks like a layer normalisation's."""

    def build(self, queries_shape, states_shape):
        super().build(queries_shape, states_shape)
        self.sharpness = self.add_weight((), keras.initializers.Constant(5.0), name="sharpness")

    def scores(self, queries, memory):
        queries = self.queries_by_head(queries)
        queries = queries / tf.sqrt(tf.reduce_sum(tf.square(queries), 3, keepdims=True) + 1e-3) * 1.5 + 0.1
        return self.sharpness * tf.matmul(queries, tf.math.l2_normalize(memory.keys, axis=2))


class OfStockLayers(keras.Model):
    """No `call`, no attention, a dict for a state, a tensor as an attribute, and two layers of one name."""

    def __init__(self, vocab_size):
        super().__init__()
        self.embedding = keras.layers.Embedding(vocab_size, 8, keras.initializers.RandomNormal(stddev=1))
        self.reader = keras.layers.GRU(8, return_sequences=True)
        self.mixer = keras.layers.Dense(8, "gelu", name="dense")
        self.to_logits = keras.layers.Dense(vocab_size, name="dense")
        self.sharpness = tf.linspace(2.0, 9.0, 8)

    def encode(self, source_ids):
        present = tf.cast(source_ids > 0, tf.float32)[:, :, None]
        summary = tf.reduce_sum(self.reader(self.embedding(source_ids)) * present, 1, keepdims=True)
        return summary, {"hidden": tf.tanh(summary)}

    def step(self, tokens, state, memory):
        hidden = tf.tanh(self.mixer(state["hidden"] + self.embedding(tokens) + memory))
        return self.to_logits(hidden * self.sharpness), {"hidden": hidden}
