"""Cross-entropy with label smoothing: as a Keras loss, and fused with the output projection for speed."""

from typing import Any

import keras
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


@keras.saving.register_keras_serializable("keras_s2s")
class TranslationLoss(keras.losses.Loss):
    """For `model.compile`: the mean loss of logits [B,T,V] over the real tokens of `target_outputs` [B,T].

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

    def call(self, target_outputs: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """[B]: each sentence's share, scaled so that Keras's mean over sentences is the mean over tokens."""
        totals = tf.reduce_sum(token_losses(logits, target_outputs, self.label_smoothing), -1)
        counts = tf.math.count_nonzero(target_outputs, -1, dtype=tf.float32)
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
