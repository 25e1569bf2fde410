"""The tokenizer as TensorFlow ops, for the SavedModel. Stock TF Serving links all of them."""

import tensorflow as tf
import tensorflow_text

from keras_s2s.tokenizer.pieces import DROP_PATTERN, Tokenizer


class TfTokenizer(tf.Module):
    def __init__(self, model_bytes: bytes) -> None:
        super().__init__(name="tokenizer")
        self._pieces = tensorflow_text.SentencepieceTokenizer(model_bytes, out_type=tf.int32)
        described = Tokenizer(model_bytes)
        self._drop, self._space = described.drop_pattern, described.space_pattern

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """string [batch] -> int32 [batch, (length)]. Bytes that are not UTF-8 are ignored."""
        return self._pieces.tokenize(tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="ignore"))

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        """int32 [batch, length], padded with PAD -> string [batch]."""
        ids = tf.convert_to_tensor(ids, tf.int32)
        # PAD spells nothing, so rows are passed whole.
        row_splits = tf.range(tf.shape(ids, tf.int64)[0] + 1) * tf.shape(ids, tf.int64)[1]
        rows = tf.RaggedTensor.from_row_splits(tf.reshape(ids, [-1]), row_splits, validate=False)
        return self.cleaned(self.spelt(rows))

    def cleaned(self, text: tf.Tensor, keep_marks: bool = False) -> tf.Tensor:
        text = tf.strings.regex_replace(text, DROP_PATTERN if keep_marks else self._drop, "")
        return tf.strings.strip(tf.strings.regex_replace(text, self._space, " "))

    def spelt(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """As `decode`, with nothing cleaned away."""
        return self._pieces.detokenize(ids)
