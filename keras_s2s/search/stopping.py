"""When a sentence's search may stop before its length limit."""

from collections.abc import Callable

import tensorflow as tf

from keras_s2s.search.parts import is_possible

# The scores [B,K] that the live hypotheses would have at a given length, if it cost them nothing more.
LiveScores = Callable[[tf.Tensor], tf.Tensor]
# (finished scores [B,K], live scores, length, limits [B]) -> stop [B,1]
StoppingRule = Callable[[tf.Tensor, LiveScores, tf.Tensor, tf.Tensor], tf.Tensor]


def best_looks_settled(
    finished: tf.Tensor, live: LiveScores, length: tf.Tensor, limits: tf.Tensor
) -> tf.Tensor:
    """A heuristic: the pool is full, and no live hypothesis scores better so far than the best in it.

    One could still overtake by going on with very likely tokens.
    With a beam of one, it stops at the first END, which makes that search greedy.

    Args:
        finished: The scores of the pool of finished hypotheses [B,K], best first.
        live: Gives the scores that the live hypotheses would have at a length.
        length: The length so far, END counted.
        limits: [B], the most tokens before END.

    Example:
        >>> finished = tf.constant([[-1.0, -3.0]])
        >>> def live(length):
        ...     return tf.constant([[-6.0]]) / tf.cast(length, tf.float32)
        >>> bool(best_looks_settled(finished, live, 3, tf.constant([9])))  # -2 so far is behind the best, -1
        True
    """
    best_live = tf.reduce_max(live(length), 1, keepdims=True)
    return is_possible(finished[:, -1:]) & (best_live <= finished[:, :1])


def pool_cannot_improve(
    finished: tf.Tensor, live: LiveScores, length: tf.Tensor, limits: tf.Tensor
) -> tf.Tensor:
    """Exact under length normalisation: not even free tokens up to the limit would lift one into the pool.

    Args:
        finished: The scores of the pool of finished hypotheses [B,K], best first.
        live: Gives the scores that the live hypotheses would have at a length.
        length: The length so far, END counted.
        limits: [B], the most tokens before END.

    Example:
        >>> finished = tf.constant([[-1.0, -3.0]])
        >>> def live(length):
        ...     return tf.constant([[-6.0]]) / tf.cast(length, tf.float32)
        >>> bool(pool_cannot_improve(finished, live, 3, tf.constant([9])))  # it could reach -0.6, and pass -3
        False
    """
    return tf.reduce_max(live(tf.expand_dims(limits, 1) + 1), 1, keepdims=True) <= finished[:, -1:]
