"""Forms of ordinary operations that XLA compiles to faster code on a CPU. Only training uses them."""

import keras
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla


def is_compiling() -> bool:
    """Whether the code being traced is for XLA."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def transposed_product(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """`left.T @ right`. Unless the transpose is really made, XLA falls back on a float32 product."""
    if not is_compiling():
        return tf.matmul(left, right, transpose_a=True)
    (transposed,) = xla.optimization_barrier(tf.transpose(left))
    return tf.matmul(transposed, right)


class Dropout(keras.layers.Dropout):
    """Under XLA, the mask comes from a hash of each position: its own generator would take half of a step."""

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate and is_compiling()):
            return super().call(inputs, training=training)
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
