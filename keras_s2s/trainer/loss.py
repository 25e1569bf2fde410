"""Cross-entropy with label smoothing: as a Keras loss, and fused with the output projection for speed."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_s2s.model.training_ops import transposed_product
from keras_s2s.tokens import PAD


def token_losses(logits: tf.Tensor, labels: tf.Tensor, smoothing: float = 0.0) -> tf.Tensor:
    """For logits [..., V] and labels [...], each position's loss; 0 where the label is PAD."""
    logits, labels = tf.cast(logits, tf.float32), tf.cast(labels, tf.int32)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    if smoothing:
        gold = tf.gather(logits, labels, batch_dims=labels.shape.rank)
        losses += smoothing * (gold - tf.reduce_mean(logits, -1))
    return losses * tf.cast(tf.not_equal(labels, PAD), tf.float32)


class _Weighted(NamedTuple):
    labels: tf.Tensor
    weights: tf.Tensor


@keras.saving.register_keras_serializable("keras_s2s")
class TranslationLoss(keras.losses.Loss):
    """For `model.compile`: the mean loss of logits [B,T,V] over the real tokens of `target_outputs` [B,T].

    A `sample_weight` is for each sentence [B] or for each token [B,T].

    Args:
        label_smoothing: The share of each target's probability that is spread over the whole vocabulary.
        name: The loss's name in Keras.
        **kwargs: Passed to `keras.losses.Loss`.

    Example:
        >>> logits = tf.zeros([1, 3, 8])  # eight equally likely tokens, so each costs log 8
        >>> round(float(TranslationLoss()(tf.constant([[5, 3, 0]]), logits)), 3)
        2.079
    """

    def __init__(self, label_smoothing: float = 0.1, name: str = "translation_loss", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        self.label_smoothing = label_smoothing

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> tf.Tensor:
        # Keras applies masks and weights to what `call` returns, where the tokens are summed already.
        # The labels show the padding, so the logits can lose their mask.
        if sample_weight is not None and tf.convert_to_tensor(sample_weight).shape.rank == 2:
            y_true, sample_weight = _Weighted(y_true, sample_weight), None
        return super().__call__(y_true, tf.identity(y_pred), sample_weight)

    def call(self, target_outputs: tf.Tensor | _Weighted, logits: tf.Tensor) -> tf.Tensor:
        """[B]: each sentence's share, scaled so that Keras's mean over sentences is the mean over tokens."""
        labels, weights = target_outputs if isinstance(target_outputs, _Weighted) else (target_outputs, 1.0)
        totals = tf.reduce_sum(weights * token_losses(logits, labels, self.label_smoothing), -1)
        counts = tf.math.count_nonzero(labels, -1, dtype=tf.float32)
        return tf.math.divide_no_nan(totals, tf.reduce_mean(counts))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "label_smoothing": self.label_smoothing}


def projected_loss(
    features: tf.Tensor,
    table: tf.Tensor,
    bias: tf.Tensor,
    labels: tf.Tensor,
    smoothing: float,
    multiples: tf.Tensor | None = None,
) -> tf.Tensor:
    """The sum of `token_losses` for the logits `features [N,W] @ table.T + bias`.

    The [N,V] tensors are the largest of a step, so the gradient is written out to make few passes over them.
    The value is the plain loss, which is the one to report; only the gradient is smoothed.
    With `multiples` [V], each row of the table counts as that many pieces; a label's row must count as one.
    """
    multiples = tf.ones_like(bias) if multiples is None else multiples
    spread = smoothing * multiples / tf.reduce_sum(multiples)

    @tf.custom_gradient
    def loss(features: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Any]:
        narrow_table = tf.cast(table, features.dtype)
        logits = tf.cast(tf.matmul(features, narrow_table, transpose_b=True), tf.float32) + bias
        greatest = tf.reduce_max(logits, 1, keepdims=True)
        odds = tf.exp(logits - greatest)
        total = tf.reduce_sum(odds, 1, keepdims=True)
        real = tf.cast(tf.not_equal(labels, PAD), tf.float32)[:, None]
        gold = tf.gather(logits, labels[:, None], batch_dims=1)

        def gradient(d_loss: tf.Tensor) -> tuple[tf.Tensor, ...]:
            weight = d_loss * real
            is_gold = tf.equal(tf.range(tf.size(bias)), labels[:, None])
            d_logits = odds * (weight / total) - weight * tf.where(is_gold, 1 - smoothing + spread, spread)
            narrow = tf.cast(d_logits, features.dtype)
            d_table = tf.transpose(transposed_product(features, narrow))
            return tf.matmul(narrow, narrow_table), tf.cast(d_table, table.dtype), tf.reduce_sum(d_logits, 0)

        return tf.reduce_sum(real * (tf.math.log(total) + greatest - gold)), gradient

    return loss(features, table, bias + tf.math.log(multiples))


# Between drawing evenly (0) and by frequency (1), which would leave rare pieces with huge weights.
_FREQUENCY_POWER = 0.5
_LEAST_DRAW = 1e-7
# How often a piece comes up in a batch of ordinary text, on average.
_LABELS_A_PIECE = 3


class Candidates(NamedTuple):
    ids: tf.Tensor  # [K], rising, so PAD is still at 0
    multiples: tf.Tensor  # [K], how many pieces of the vocabulary each stands for
    labels: tf.Tensor  # [N], as indices into `ids`


def draw_candidates(
    labels: tf.Tensor, counts: np.ndarray, negatives: int, seed: tf.Tensor, copyable: tf.Tensor | None = None
) -> Candidates:
    """The pieces of `labels` [N] and about `negatives` more, given each one's count [V] in the targets.

    The `copyable` source pieces are always taken too. Rare in targets, they would seldom be drawn, and
    leaving a word untranslated would then go unpunished.
    """
    vocab_size = len(counts)
    sizes = tf.constant((counts + 1.0) ** _FREQUENCY_POWER, tf.float32)
    given = labels if copyable is None else tf.concat([labels, tf.reshape(copyable, [-1])], 0)
    wanted = tf.concat([[PAD], given], 0)
    certain = tf.math.unsorted_segment_sum(tf.ones_like(wanted), wanted, vocab_size) > 0
    draws = tf.random.stateless_uniform([vocab_size], seed, _LEAST_DRAW, 1.0)
    # The added 0 is the threshold when every piece is taken.
    priorities = tf.pad(tf.where(certain, np.inf, sizes / draws), [[0, 1]])
    # Each size costs XLA a compilation, so there are only two.
    usual = tf.size(given) // _LABELS_A_PIECE + negatives
    has_room = tf.math.count_nonzero(certain, dtype=tf.int32) + negatives // 4 < usual
    size = tf.where(has_room, usual, tf.size(given) + negatives)
    highest, ids = tf.math.top_k(priorities, tf.minimum(size, vocab_size) + 1)
    ids = tf.sort(ids[:-1])
    multiples = tf.where(certain, 1.0, tf.maximum(1.0, highest[-1] / sizes))
    places = tf.math.unsorted_segment_sum(tf.range(tf.size(ids)), ids, vocab_size)
    return Candidates(ids, tf.gather(multiples, ids), tf.gather(places, labels))
