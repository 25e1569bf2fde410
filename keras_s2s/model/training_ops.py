"""Forms of ordinary operations that are faster on a CPU, most of them under XLA. Only training uses them."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.framework import ops

# A prime, so that the rows of a batch that share a mask are at different places in their sentences.
_MASKS = 127


def is_compiling() -> bool:
    """Whether the code being traced is for XLA."""
    return tf.__internal__.get_enclosing_xla_context() is not None


@contextlib.contextmanager
def forgetting_custom_gradients() -> Iterator[None]:
    """For tracing a function that takes its own gradients.

    `tf.custom_gradient` registers each use for the life of the process, and with it the whole graph and its
    model. TensorFlow has no public call that undoes this.
    """
    registered = getattr(ops.gradient_registry, "_registry", {})
    before = set(registered)
    try:
        yield
    finally:
        for name in set(registered) - before:
            if name.startswith("CustomGradient-"):
                del registered[name]


def real_transpose(matrices: tf.Tensor) -> tf.Tensor:
    """XLA would fold a plain transpose into a product, and pick a far slower kernel for that."""
    return _materialised(tf.linalg.matrix_transpose(matrices))


def _materialised(tensor: tf.Tensor) -> tf.Tensor:
    """The same values, which XLA must lay out row by row and cannot look behind."""
    if not is_compiling():
        return tensor
    (flat,) = xla.optimization_barrier(tf.reshape(tensor, [-1]))
    return tf.ensure_shape(tf.reshape(flat, tf.shape(tensor)), tensor.shape)


def transposed_product(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """`left.T @ right`."""
    if not is_compiling():
        return tf.matmul(left, right, transpose_a=True)
    return _materialised(tf.matmul(real_transpose(left), right))


def product(left: tf.Tensor, right: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    """`tf.matmul` of factors with the same leading axes, whose gradient uses `transposed_product`."""
    if not is_compiling():
        return tf.matmul(left, right, transpose_b=transpose_b)

    @tf.custom_gradient
    def multiply(left: tf.Tensor, right: tf.Tensor) -> tuple[tf.Tensor, Any]:
        def gradient(d_result: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            d_right = (
                transposed_product(d_result, left) if transpose_b else transposed_product(left, d_result)
            )
            return tf.matmul(d_result, right, transpose_b=not transpose_b), d_right

        return tf.matmul(left, right, transpose_b=transpose_b), gradient

    return multiply(left, tf.convert_to_tensor(right))


class Dropout(keras.layers.Dropout):
    """Random numbers are costly, so a batch's vectors take turns with a few masks, drawn anew for each batch.

    Under XLA, whose generator would take half of a step, the mask comes from a hash of each position.
    """

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return inputs
        if not is_compiling():
            masks = super().call(tf.ones([_MASKS, inputs.shape[-1]], inputs.dtype), training=True)
            turns = tf.range(tf.size(inputs) // inputs.shape[-1]) % _MASKS
            return inputs * tf.gather(masks, tf.reshape(turns, tf.shape(inputs)[:-1]))
        seed = tf.cast(self.seed_generator.next(), tf.uint32)
        positions = tf.cast(tf.reshape(tf.range(tf.size(inputs)), tf.shape(inputs)), tf.uint32)
        bits = _mixed(_mixed(positions + _mixed(seed[0])) + seed[1])
        scale = tf.where(bits >= int(self.rate * 2**32), 1 / (1 - self.rate), 0.0)
        return tf.cast(tf.cast(inputs, tf.float32) * scale, inputs.dtype)


def _mixed(bits: tf.Tensor) -> tf.Tensor:
    """The last stage of MurmurHash3, on uint32: each bit in flips each bit out half of the time."""
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ tf.bitwise.right_shift(bits, shift)) * multiplier
    return bits ^ tf.bitwise.right_shift(bits, 16)
