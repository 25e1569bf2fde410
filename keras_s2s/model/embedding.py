"""One table that embeds the source and the target, and scores the output."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_s2s.errors import UserError
from keras_s2s.model.basics import Shape, affine


class Projection(NamedTuple):
    """The one way from features to logits. Training and the search narrow it or add to its bias."""

    table: tf.Tensor  # [V,W]
    bias: tf.Tensor  # [V], or [B,1,V] where sentences differ

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        """[...,W] to float32 [...,V]."""
        products = affine(features, tf.cast(self.table, features.dtype), None, transposed=True)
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

    def set_vectors(self, vectors: Any, pieces: Sequence[str] | None = None) -> int:
        """Start from pretrained vectors. Returns how many pieces got one; the others keep their rows.

        All are scaled by one factor to the size of new rows, as the table also scores the output.

        Args:
            vectors: An array [vocab_size, width], in which a row of zeros stands for none. Or, with `pieces`,
                vectors by word, such as a dict or gensim's `KeyedVectors`.
            pieces: The tokenizer's `all_pieces`. One that starts a word gets the vector of its text.

        Example:
            >>> TiedEmbedding(3, 2).set_vectors({"cat": [0.3, 0.4], "s": [1, 1]}, ["▁cat", "▁dog", "s"])
            1
        """
        if isinstance(vectors, list) or hasattr(vectors, "shape"):
            found = dict(enumerate(np.asarray(vectors)))
            count = len(found)
        elif pieces is None:
            raise UserError("vectors by word need the pieces: set_vectors(vectors, tokenizer.all_pieces)")
        else:
            words = {row: piece[1:] for row, piece in enumerate(pieces) if piece.startswith("▁")}
            found, count = {row: vectors[word] for row, word in words.items() if word in vectors}, len(pieces)
        if count != self.vocab_size:
            raise UserError(f"the model has {self.vocab_size} pieces, not {count}")
        if not (rows := [row for row, vector in found.items() if np.any(vector)]):
            raise UserError("no piece has a vector; is their language or their case another?")
        given = np.array([found[row] for row in rows], np.float32)
        if given.shape[1:] != (self.width,):
            raise UserError(f"the model's width is {self.width}, but a vector's shape is {given.shape[1:]}")
        if not np.isfinite(given).all():
            raise UserError("the vectors hold NaN or infinity")
        table = self.table.numpy()
        table[rows] = given / np.sqrt(np.square(given).sum(1).mean())
        self.table.assign(table)
        return len(rows)

    def set_weights(self, weights: Sequence[np.ndarray]) -> None:
        if len(weights) == 1:
            raise UserError("this layer has a bias too; give pretrained vectors to `set_vectors`")
        super().set_weights(weights)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape, self.width

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocab_size": self.vocab_size, "width": self.width}
