"""How finished hypotheses are ranked."""

from typing import Any

import tensorflow as tf

from keras_s2s.search.parts import Scorer

# Keeps the logarithm finite where a source token got no attention at all.
_LEAST_COVERAGE = 1e-9


def length_normalised(alpha: tf.Tensor | float) -> Scorer:
    """`log_prob / length**alpha`, END counted. The plain sum would favour short output.

    Args:
        alpha: The length penalty. 0 gives the plain sum, and 1 the mean over tokens.

    Example:
        >>> length_normalised(1.0)(tf.constant([[-6.0]]), 3, ()).numpy().tolist()
        [[-2.0]]
    """

    def score(log_probs: tf.Tensor, length: tf.Tensor, state: Any) -> tf.Tensor:
        return log_probs / tf.cast(length, tf.float32) ** alpha

    return score


def with_coverage(scorer: Scorer, beta: tf.Tensor | float) -> Scorer:
    """Add `beta * sum(log(min(attention received, 1)))` over source tokens (Wu et al., 2016).

    The state must be a pair whose second part is the attention received so far [B,K,S], 1 or more at padding.

    Args:
        scorer: Gives the score to add to. It sees the first part of the state.
        beta: The weight of the penalty.

    Example:
        >>> scorer = with_coverage(length_normalised(0.0), beta=1.0)
        >>> received = tf.constant([[[1.5, 0.5]]])  # the second source token costs log 0.5
        >>> round(float(scorer(tf.constant([[-1.0]]), 2, ((), received))[0, 0]), 3)
        -1.693
    """

    def score(log_probs: tf.Tensor, length: tf.Tensor, state: Any) -> tf.Tensor:
        inner, received = state
        penalty = tf.reduce_sum(tf.math.log(tf.clip_by_value(received, _LEAST_COVERAGE, 1.0)), 2)
        return scorer(log_probs, length, inner) + beta * penalty

    return score


def with_length_cap(scorer: Scorer) -> Scorer:
    """Count no length past a cap. Otherwise filler would pay, by diluting the cost of an unlikely phrase.

    The state must be a pair whose second part is the cap [B,K].

    Args:
        scorer: Is given the capped length, and the first part of the state.

    Example:
        >>> scorer = with_length_cap(length_normalised(1.0))
        >>> scorer(tf.constant([[-6.0]]), 6, ((), tf.constant([[3.0]]))).numpy().tolist()
        [[-2.0]]
    """

    def score(log_probs: tf.Tensor, length: tf.Tensor, state: Any) -> tf.Tensor:
        inner, cap = state
        return scorer(log_probs, tf.minimum(tf.cast(length, tf.float32), cap), inner)

    return score
