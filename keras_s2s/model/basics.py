"""Small layers that work on any rank and convert to few ONNX operators."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.training_ops import Dropout, product

Shape = Sequence[int | None]
# Scales what is added to the features after their last normalisation, so that it starts small.
DAMPING = 0.3


def require_choice(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def affine(
    inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None, transposed: bool = False
) -> tf.Tensor:
    """Multiply the last axis by `kernel`, as one rank-2 product."""
    rows = inputs if inputs.shape.rank == 2 else tf.reshape(inputs, [-1, inputs.shape[-1]])
    outputs = product(rows, kernel, transposed)
    if bias is not None:
        outputs = tf.nn.bias_add(outputs, bias)
    if inputs.shape.rank == 2:
        return outputs
    units = kernel.shape[0 if transposed else 1]
    outputs = tf.reshape(outputs, tf.concat([tf.shape(inputs)[:-1], [units or -1]], 0))
    outputs.set_shape([*inputs.shape[:-1], units])
    return outputs


def regroup(inputs: tf.Tensor, *tail: int) -> tf.Tensor:
    """Reshape what follows the first two axes."""
    outputs = tf.reshape(inputs, tf.concat([tf.shape(inputs)[:2], tail], 0))
    outputs.set_shape([*inputs.shape[:2], *tail])
    return outputs


class Linear(keras.layers.Layer):
    """A dense layer. Keras's own, given rank 3, converts to an ONNX graph that fails on new shapes."""

    def __init__(self, units: int, use_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.use_bias = use_bias
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias") if self.use_bias else None

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return affine(inputs, self.kernel, self.bias)


class FeedForward(keras.layers.Layer):
    """Adds a gated layer's result to its inputs [...,width] (SwiGLU; Shazeer, 2020)."""

    def __init__(self, width: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = Linear(2 * width, name="inner", dtype=self.dtype_policy)
        self.outer = Linear(width, use_bias=False, name="outer", dtype=self.dtype_policy)
        self.dropout = Dropout(dropout, name="dropout", dtype=self.dtype_policy)
        for layer in (self.inner, self.outer):
            layer.build((None, width))
        self.built = True

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        gates, values = tf.split(self.inner(inputs), 2, axis=-1)
        # In this order TensorFlow fuses nothing. Its fused operation takes longer to start than to run.
        hidden = self.dropout(gates * values * tf.sigmoid(gates), training=training)
        return inputs + DAMPING * self.outer(hidden)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


class ResidualNorm(keras.layers.Layer):
    """`layer_norm(inputs + dropout(update))`, with the statistics in float32."""

    EPSILON = 1e-5

    def __init__(self, dropout: float, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.supports_masking = True
        self.dropout = Dropout(dropout, name="dropout", dtype=self.dtype_policy)

    def build(self, inputs_shape: Shape) -> None:
        self.scale = self.add_weight((inputs_shape[-1],), "ones", name="scale", autocast=False)
        self.offset = self.add_weight((inputs_shape[-1],), "zeros", name="offset", autocast=False)

    def call(self, inputs: tf.Tensor, update: tf.Tensor, training: bool = False) -> tf.Tensor:
        total = tf.cast(self.dropout(update, training=training), tf.float32)
        # The first layer of a user's own model may be fed another width, which leaves nothing to add.
        if inputs.shape[-1] == update.shape[-1]:
            total += tf.cast(inputs, tf.float32)
        centred = total - tf.reduce_mean(total, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        normal = centred / tf.sqrt(variance + self.EPSILON)
        return tf.cast(normal * self.scale + self.offset, self.compute_dtype)
