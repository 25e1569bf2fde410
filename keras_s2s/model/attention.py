"""Attention over the encoder's states."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf
from keras.src.backend.common import AutocastScope

from keras_s2s.model.basics import Linear, Shape, regroup, require_choice
from keras_s2s.model.training_ops import product

KINDS = ("dot", "scaled", "additive")
# Finite, and within float16's range, so that a row with nothing to attend to gives no NaN.
MASKED_SCORE = -3e4


class Memory(NamedTuple):
    """What attention reads. It is computed once a sentence, and broadcast over positions or the beam.

    Args:
        keys: [B,heads,depth,S].
        values: [B,heads,S,depth], zero at padding.
        bias: [B,1,1,S], zero at real positions and very negative at padding.

    Example:
        >>> attention = Attention("dot")
        >>> memory = attention.remember(tf.ones([1, 2, 8]), mask=tf.constant([[True, False]]))
        >>> context, weights = attention.attend(tf.ones([1, 1, 8]), memory)
        >>> weights.numpy().tolist()
        [[[1.0, 0.0]]]
    """

    keys: tf.Tensor
    values: tf.Tensor
    bias: tf.Tensor


@keras.saving.register_keras_serializable("keras_s2s")
class Attention(keras.layers.Layer):
    """Maps queries [B,T,W] and states [B,S,W] to a context [B,T,W] and its weights [B,T,S].

    For another way to score, override `scores` in a subclass, and give an instance to `Seq2Seq` or `Decoder`.

    Args:
        kind: How a query scores a state. "dot" has no weights of its own (Luong et al., 2015), "scaled" has
            several heads (Vaswani et al., 2017), and "additive" uses a small network (Bahdanau et al., 2015).
        heads: How many "scaled" has; it must divide W. The weights that are returned are their mean.
        **kwargs: Passed to `keras.layers.Layer`.

    Example:
        >>> context, weights = Attention("scaled", heads=2)(tf.ones([1, 3, 8]), tf.ones([1, 5, 8]))
        >>> context.shape, weights.shape
        (TensorShape([1, 3, 8]), TensorShape([1, 3, 5]))
    """

    def __init__(self, kind: str = "scaled", heads: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind = require_choice("attention", kind, KINDS)
        self.heads = heads if kind == "scaled" else 1
        self.supports_masking = True

    def build(self, queries_shape: Shape, states_shape: Shape) -> None:
        self.width = int(queries_shape[-1] or 0)
        if self.width % self.heads:
            raise ValueError(f"a width of {self.width} does not divide into {self.heads} heads")
        if self.kind == "dot":
            if states_shape[-1] != self.width:
                raise ValueError(f"dot attention needs equal widths, not {self.width} and {states_shape[-1]}")
            return
        self.to_query = self._linear("query", queries_shape)
        self.to_key = self._linear("key", states_shape, use_bias=False)
        if self.kind == "additive":
            self.scorer = self.add_weight((self.width,), "glorot_uniform", name="scorer")
        else:
            self.to_value = self._linear("value", states_shape, use_bias=False)
            self.to_output = self._linear("output", queries_shape)

    def _linear(self, name: str, input_shape: Shape, use_bias: bool = True) -> Linear:
        layer = Linear(self.width, use_bias, name=name, dtype=self.dtype_policy)
        layer.build(input_shape)
        return layer

    def call(
        self, queries: tf.Tensor, states: tf.Tensor, states_mask: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        return self.attend(queries, self.remember(states, states_mask))

    def remember(self, states: tf.Tensor, mask: tf.Tensor | None = None) -> Memory:
        present = tf.ones_like(states[..., 0]) if mask is None else tf.cast(mask, states.dtype)
        keys = states if self.kind == "dot" else self.to_key(states)
        values = self.to_value(states) if self.kind == "scaled" else states
        if self.kind == "scaled":
            keys *= (self.width // self.heads) ** -0.5
        return Memory(
            keys=tf.transpose(self._split_heads(keys), [0, 2, 3, 1]),
            values=tf.transpose(self._split_heads(values * present[..., None]), [0, 2, 1, 3]),
            bias=((1 - present) * MASKED_SCORE)[:, None, None],
        )

    def scores(self, queries: tf.Tensor, memory: Memory) -> tf.Tensor:
        """How well each of the queries [B,T,W] fits each state: [B,heads,T,S], before masks and the softmax.

        In a search the T queries are a sentence's hypotheses, so a score must not depend on its query's place
        or on the other queries.

        Example:
            >>> class Cosine(Attention):
            ...     def scores(self, queries, memory):
            ...         queries = tf.math.l2_normalize(self.queries_by_head(queries), axis=3)
            ...         return 10 * tf.matmul(queries, tf.math.l2_normalize(memory.keys, axis=2))
            >>> Cosine("dot")(tf.ones([1, 1, 8]), tf.constant([[[1.0] * 8, [9.0] * 8]]))[1].numpy().round(3)
            array([[[0.5, 0.5]]], dtype=float32)
        """
        queries = self.queries_by_head(queries)
        if self.kind != "additive":
            return product(queries, memory.keys)
        hidden = tf.tanh(tf.expand_dims(queries, 4) + tf.expand_dims(memory.keys, 2))  # [B,1,T,W,S]
        return tf.reduce_sum(hidden * tf.cast(self.scorer, hidden.dtype)[:, None], 3)

    def queries_by_head(self, queries: tf.Tensor) -> tf.Tensor:
        """[B,T,W] projected to [B,heads,T,depth], ready to be multiplied with `Memory.keys`."""
        queries = queries if self.kind == "dot" else self.to_query(queries)
        return tf.transpose(self._split_heads(queries), [0, 2, 1, 3])

    def attend(self, queries: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
        # Under mixed precision Keras casts a subclass's weights only inside `call`, which a search bypasses.
        with AutocastScope(self.compute_dtype):
            scores = self.scores(queries, memory) + memory.bias
        weights = tf.cast(tf.nn.softmax(tf.cast(scores, tf.float32)), scores.dtype)
        by_head = tf.transpose(product(weights, memory.values), [0, 2, 1, 3])
        context = regroup(by_head, self.heads * memory.values.shape[-1])
        if self.kind == "scaled":
            context = self.to_output(context)
        present = tf.cast(tf.equal(memory.bias, 0), weights.dtype)
        return context, tf.reduce_mean(weights * present, 1)

    def _split_heads(self, inputs: tf.Tensor) -> tf.Tensor:
        return regroup(inputs, self.heads, inputs.shape[-1] // self.heads)

    def compute_mask(self, queries: tf.Tensor, previous_mask: tf.Tensor | None) -> list[tf.Tensor | None]:
        return [previous_mask, previous_mask]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind, "heads": self.heads}
