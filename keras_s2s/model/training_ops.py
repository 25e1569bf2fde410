"""Forms of ordinary operations that XLA compiles to faster code on a CPU. Only training uses them."""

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
