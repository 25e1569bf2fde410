"""One table that embeds the source and the target, and scores the output."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_s2s.model.basics import affine


class Projection(NamedTuple):
    """The one way from features to logits. Training and the search narrow it or add to its bias."""

    table: tf.Tensor  # [V,W]
    bias: tf.Tensor  # [V], or [B,1,V] where sentences differ

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        """[...,W] to float32 [...,V]."""
        table = tf.cast(self.table, features.dtype)
        if table.shape[0] is None:
            products = tf.matmul(features, tf.transpose(table))
        else:
            products = affine(features, table, None, transposed=True)
        return tf.cast(products, tf.float32) + self.bias

    def only(self, ids: tf.Tensor) -> "Projection":
        return Projection(tf.gather(self.table, ids), tf.gather(self.bias, ids))

    def plus(self, offsets: Any) -> "Projection":
        return Projection(self.table, self.bias + offsets)


@keras.saving.register_keras_serializable("keras_s2s")
class TiedEmbedding(keras.layers.Layer):
    """Ids to vectors, and through the same table back to logits (Press and Wolf, 2017)."""

    def __init__(self, vocab_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocab_size = vocab_size
        self.width = width
        initializer = keras.initializers.RandomNormal(stddev=width**-0.5)
        self.table = self.add_weight((vocab_size, width), initializer, name="table", autocast=False)
        self.bias = self.add_weight((vocab_size,), "zeros", name="bias", autocast=False)
        self.built = True

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.gather(self.table, ids) * self.width**0.5, self.compute_dtype)

    def logits(self, features: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
        """[..., W] to float32 [..., vocabulary], with `bias` in place of the layer's own."""
        return Projection(self.table, self.bias if bias is None else bias)(features)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocab_size": self.vocab_size, "width": self.width}
