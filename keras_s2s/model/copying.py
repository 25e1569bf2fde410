"""A second attention, with which the decoder can repeat a piece of the source."""

from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.attention import MASKED_SCORE, Memory
from keras_s2s.model.basics import DAMPING, Linear, Shape
from keras_s2s.model.training_ops import product

# One less than a round number, as the gate shares the query's product.
_DEPTH = 63


class Copier(keras.layers.Layer):
    """Adds source embeddings to the features, which raises those pieces' logits in the tied output layer.

    A pointer network would scatter probabilities over the vocabulary. This form leaves the output layer as it
    is, so it works unchanged with a sampled softmax, a shortlist and int8.

    If `lexical`, a linear map of each embedding is added too: a short way from a word to its translation
    (Nguyen and Chiang, 2018).
    """

    def __init__(self, width: int, lexical: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.to_query = Linear(_DEPTH + 1, name="query", dtype=self.dtype_policy)
        self.to_key = Linear(_DEPTH, use_bias=False, name="key", dtype=self.dtype_policy)
        self.to_target = Linear(width, False, name="lexical", dtype=self.dtype_policy) if lexical else None
        for layer in filter(None, (self.to_query, self.to_key, self.to_target)):
            layer.build((None, width))
        self.built = True

    def remember(self, states: tf.Tensor, vectors: tf.Tensor, mask: tf.Tensor) -> Memory:
        """From the encoder's states and the embedded source, both [B,S,W]. There is no axis of heads."""
        present = tf.cast(mask, tf.float32)
        return Memory(
            keys=tf.transpose(self.to_key(states) * _DEPTH**-0.5, [0, 2, 1]),
            values=self.values(vectors) * tf.cast(tf.expand_dims(present, 2), states.dtype),
            bias=tf.expand_dims((1 - present) * MASKED_SCORE, 1),
        )

    def values(self, vectors: tf.Tensor) -> tf.Tensor:
        """What attending to each of the embedded pieces [B,S,W] adds to the features."""
        wide = tf.cast(vectors, tf.float32)
        # Scaled so that a value's product with its own row of the table is 1.
        scale = vectors.shape[-1] ** 0.5 / (tf.reduce_sum(tf.square(wide), 2) + 1e-6)
        values = tf.cast(wide * tf.expand_dims(scale, 2), vectors.dtype)
        return values if self.to_target is None else values + DAMPING * self.to_target(vectors)

    def add_to(self, features: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        """[B,T,W] to the same shape, and the attention's weights [B,T,S]."""
        queries, gate = tf.split(self.to_query(features), [_DEPTH, 1], axis=2)
        weights = tf.nn.softmax(tf.cast(product(queries, memory.keys), tf.float32) + memory.bias)
        gated = tf.cast(weights * tf.nn.softplus(tf.cast(gate, tf.float32)), features.dtype)
        present = tf.cast(tf.equal(memory.bias, 0), tf.float32)
        return features + product(gated, memory.values), tf.cast(weights * present, features.dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
