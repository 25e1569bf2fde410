"""The recurrent encoder."""

from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.basics import Linear, ResidualNorm, Shape
from keras_s2s.model.recurrence import Recurrent, Runner


def run_layer(layer: Recurrent, inputs: tf.Tensor, state: tf.Tensor | None) -> tf.Tensor:
    """The default `Runner`, which just calls the layer.

    Args:
        layer: The recurrent layer to run.
        inputs: [B,T,D].
        state: The first state, or None for zeros.

    Example:
        >>> run_layer(Recurrent(8), tf.ones([1, 5, 4]), None).shape
        TensorShape([1, 5, 8])
    """
    return layer(inputs, state)


@keras.saving.register_keras_serializable("keras_s2s")
class Encoder(keras.layers.Layer):
    """Maps right-padded vectors [B,S,D] to states [B,S,width] and a context [B,directions*units].

    The context is the last layer's final output, and zero for an empty row.

    Args:
        width: The size of each state.
        depth: The number of recurrent layers.
        bidirectional: Whether each layer also reads backwards, which doubles the context's size.
        cell: "gru", "lstm", or "rnn" for a plain tanh cell.
        dropout: The share of each layer's output that is dropped in training.
        units: The size of each direction's own state, by default `width`. A single direction has `width`.
        **kwargs: Passed to `keras.layers.Layer`.

    Example:
        >>> states, context = Encoder(width=8)(tf.ones([1, 5, 8]))
        >>> states.shape, context.shape
        (TensorShape([1, 5, 8]), TensorShape([1, 16]))
    """

    def __init__(
        self,
        width: int = 256,
        depth: int = 1,
        bidirectional: bool = True,
        cell: str = "gru",
        dropout: float = 0.0,
        units: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if depth < 1:
            raise ValueError(f"an encoder needs a depth of at least 1, not {depth}")
        self.width, self.depth, self.bidirectional = width, depth, bidirectional
        self.cell, self.dropout = cell, dropout
        self.units = units = units if units and bidirectional else width
        self.context_width = 2 * units if bidirectional else width
        self.supports_masking = True
        policy = self.dtype_policy
        both = range(depth if bidirectional else 0)
        self.forward = [Recurrent(units, cell, name=f"forward_{i}", dtype=policy) for i in range(depth)]
        self.backward = [Recurrent(units, cell, name=f"backward_{i}", dtype=policy) for i in both]
        self.merges = [Linear(width, name=f"merge_{i}", dtype=policy) for i in both]
        self.norms = [ResidualNorm(dropout, name=f"norm_{i}", dtype=policy) for i in range(depth)]

    def build(self, inputs_shape: Shape) -> None:
        for direction in (self.forward, self.backward):
            for index, layer in enumerate(direction):
                layer.build((None, None, self.width) if index else inputs_shape)
        for merge in self.merges:
            merge.build((None, self.context_width))
        for norm in self.norms:
            norm.build((None, self.width))

    def call(
        self, inputs: tf.Tensor, mask: tf.Tensor | None = None, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        return self.encode(inputs, mask, lambda layer, *given: layer(*given, training=training), training)

    def encode(
        self, inputs: tf.Tensor, mask: tf.Tensor | None, run: Runner, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        present = tf.ones_like(inputs[..., 0], tf.int32) if mask is None else tf.cast(mask, tf.int32)
        lengths = tf.reduce_sum(present, 1)
        states = inputs
        for index, norm in enumerate(self.norms):
            update = in_reading_order = run(self.forward[index], states, None)
            if self.bidirectional:
                backward = run(self.backward[index], _reverse(states, lengths), None)
                in_reading_order = tf.concat([update, backward], -1)
                update = self.merges[index](tf.concat([update, _reverse(backward, lengths)], -1))
            states = norm(states, update, training=training)
        # Position 0 is the initial state, which is all that an empty row has.
        history = tf.pad(in_reading_order, [[0, 0], [1, 0], [0, 0]])
        last = tf.range(tf.shape(history)[0]) * tf.shape(history)[1] + lengths
        return states, tf.gather(tf.reshape(history, [-1, self.context_width]), last)

    def compute_output_shape(self, inputs_shape: Shape) -> tuple[Shape, Shape]:
        return (*inputs_shape[:2], self.width), (inputs_shape[0], self.context_width)

    def compute_mask(self, inputs: tf.Tensor, previous_mask: tf.Tensor | None) -> list[tf.Tensor | None]:
        return [previous_mask, None]

    def get_config(self) -> dict[str, Any]:
        names = ("width", "depth", "bidirectional", "cell", "dropout", "units")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def _reverse(inputs: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Reverse the real positions of each row of [B,S,D], leaving the padding on the right."""
    return tf.reverse_sequence(inputs, lengths, seq_axis=1, batch_axis=0)
