"""What the loops share, for a batch that shrinks as its sentences finish."""

from typing import Any

import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Hypotheses, is_possible
from keras_s2s.tokens import PAD


def rows_of(values: Any, indices: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, indices), values)


def shrinking_loop(condition: Any, body: Any, values: tuple[Any, ...], free_axes: Any) -> Any:
    """`tf.while_loop`, where `free_axes` says how many leading axes of each part may change in size."""

    def shapes(free: int, part: Any) -> Any:
        return tf.nest.map_structure(
            lambda tensor: tf.TensorShape(
                [None] * min(free, tensor.shape.rank) + tensor.shape.as_list()[free:]
            ),
            part,
        )

    invariants = tf.__internal__.nest.map_structure_up_to(free_axes, shapes, free_axes, values)
    return tf.while_loop(condition, body, values, invariants, parallel_iterations=1)


def as_hypotheses(
    tokens: tf.Tensor, scores: tf.Tensor, log_probs: tf.Tensor, limits: tf.Tensor
) -> Hypotheses:
    """From `tokens` [B,K,1+T], START first."""
    real = is_possible(scores)
    tokens = tokens[:, :, 1:] * tf.cast(real, tf.int32)[:, :, None]
    lengths = tf.reduce_sum(tf.cast(tokens > PAD, tf.int32), 2)
    longest = tf.reduce_max(tf.concat([tf.reshape(lengths, [-1]), [1]], 0))
    truncated = (lengths > 0) & (lengths >= limits[:, None])
    return Hypotheses(tokens[:, :, :longest], scores, tf.where(real, log_probs, IMPOSSIBLE), truncated)
