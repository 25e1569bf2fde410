"""One table that embeds the source and the target, and scores the output."""

from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.basics import affine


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
        products = affine(features, tf.cast(self.table, features.dtype), None, transposed=True)
        return tf.cast(products, tf.float32) + (self.bias if bias is None else bias)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocab_size": self.vocab_size, "width": self.width}
