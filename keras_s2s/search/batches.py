"""What the loops share, for a batch that shrinks as its sentences finish."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Hypotheses, is_possible
from keras_s2s.tokens import PAD


class Sentences(NamedTuple):
    """All that changes only when sentences leave."""

    places: tf.Tensor  # [B], in the whole batch
    limits: tf.Tensor
    memory: Any


def until_all_have_left(
    run: Callable[..., tuple[Any, ...]], rows: Any, free_axes: Any, batch: Sentences, results: Any
) -> Any:
    """Call `run(length, rows, batch)` on fewer and fewer sentences, and return their results in order.

    It makes steps until some are done, and returns the new length and rows, which sentences are done [B,1],
    and the results so far. `results` are such for no sentences.
    """

    def run_until_some_leave(length: tf.Tensor, rows: Any, batch: Sentences, left: Any) -> tuple[Any, ...]:
        length, rows, done, found = run(length, rows, batch)
        done = tf.squeeze(done, 1)
        leaving, staying = (tf.reshape(tf.where(mask), [-1]) for mask in (done, ~done))
        ended = rows_of((batch.places, *found), leaving)
        left = tf.nest.map_structure(lambda old, new: tf.concat([old, new], 0), left, ended)
        return length, *rows_of((rows, batch), staying), left

    *_, (places, *found) = shrinking_loop(
        lambda _length, _rows, batch, _left: tf.size(batch.places) > 0,
        run_until_some_leave,
        (tf.constant(0), rows, batch, (tf.zeros([0], tf.int32), *results)),
        (0, free_axes, 1, 3),
    )
    return rows_of(found, tf.math.top_k(-places, tf.size(batch.places)).indices)


def rows_of(values: Any, indices: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, indices), values)


def padded(tokens: tf.Tensor, columns: tf.Tensor | int) -> tf.Tensor:
    """Not `tf.pad`, which onnxruntime cannot do to integers on a GPU."""
    return tf.concat([tokens, tf.fill(tf.concat([tf.shape(tokens)[:-1], [columns]], 0), PAD)], -1)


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
    return Hypotheses(
        tf.gather(tokens, tf.range(longest), axis=2), scores, tf.where(real, log_probs, IMPOSSIBLE), truncated
    )
