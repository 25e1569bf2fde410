"""How finished hypotheses are ranked."""

from typing import Any

import tensorflow as tf

from keras_s2s.search.parts import Scorer

# Keeps the logarithm finite where a source token got no attention at all.
_LEAST_COVERAGE = 1e-9


def length_normalised(alpha: tf.Tensor | float) -> Scorer:
    """`log_prob / length**alpha`, END counted. The plain sum would favour short output."""

    def score(log_probs: tf.Tensor, length: tf.Tensor, state: Any) -> tf.Tensor:
        return log_probs / tf.cast(length, tf.float32) ** alpha

    return score


def with_coverage(scorer: Scorer, beta: tf.Tensor | float) -> Scorer:
    """Add `beta * sum(log(min(attention received, 1)))` over source tokens (Wu et al., 2016).

    The state must be a pair whose second part is the attention received so far [B,K,S], 1 or more at padding.
    """

    def score(log_probs: tf.Tensor, length: tf.Tensor, state: Any) -> tf.Tensor:
        inner, received = state
        penalty = tf.reduce_sum(tf.math.log(tf.clip_by_value(received, _LEAST_COVERAGE, 1.0)), 2)
        return scorer(log_probs, length, inner) + beta * penalty

    return score


def with_length_cap(scorer: Scorer) -> Scorer:
    """Count no length past a cap. Otherwise filler would pay, by diluting the cost of an unlikely phrase.

    The state must be a pair whose second part is the cap [B,K].
    """

    def score(log_probs: tf.Tensor, length: tf.Tensor, state: Any) -> tf.Tensor:
        inner, cap = state
        return scorer(log_probs, tf.minimum(tf.cast(length, tf.float32), cap), inner)

    return score
