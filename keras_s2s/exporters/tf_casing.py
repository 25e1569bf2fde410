"""`casing.py` in TensorFlow ops, for the SavedModel. Stock TF Serving links all of them."""

import numpy as np
import tensorflow as tf

from keras_s2s.text.casing import ALL_CAPITALS, SHOUTED, TITLE, UPPER, WORD, Casing

_SEPARATOR = "\x01"  # which normalised text does not have


def upper(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.upper(texts, "utf-8")


def _hashed(keys: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(keys, 2**62)


def _length(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(words, "UTF8_CHAR")


def _initial(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(words, "^(.).*", r"\1")


def _rest(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(words, "^.(.*)", r"\1")


class TfCasing:
    def __init__(self, casing: Casing) -> None:
        # Sorted hashes, as a lookup table would be state that a server has to initialise.
        hashes = _hashed(list(casing.usual)).numpy()
        order = np.argsort(hashes)
        self._hashes, self._spellings = hashes[order], np.array(list(casing.usual.values()), object)[order]

    def ordinary(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """For normalised texts [B]: each as the corpus would have it, and whether it was all capitals."""
        matches = tf.strings.regex_full_match
        # Words are at the odd places of a row, and what lies between them at the even ones.
        rows = tf.strings.split(
            tf.strings.regex_replace(texts, WORD, rf"{_SEPARATOR}\0{_SEPARATOR}"), _SEPARATOR
        )
        parts, row = rows.values, rows.value_rowids()
        capitals = matches(texts, ALL_CAPITALS)
        whole = tf.gather(capitals | matches(texts, TITLE), row)
        changes = (whole & matches(parts, f"[{UPPER}].*")) | matches(parts, SHOUTED)

        hashes = _hashed(tf.strings.regex_replace(upper(parts), "İ", "I"))
        places = tf.minimum(tf.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        lowered = tf.strings.lower(tf.strings.regex_replace(_rest(parts), "İ", "i"), "utf-8")
        unknown = tf.where(tf.gather(capitals, row), tf.strings.join([_initial(parts), lowered]), parts)
        is_known = tf.equal(tf.gather(self._hashes, places), hashes)
        usual = tf.where(is_known, tf.gather(self._spellings, places), unknown)

        starts = tf.gather(rows.row_starts(), row)
        is_first = tf.equal(tf.range(tf.size(parts, tf.int64)), starts + 1) & matches(
            tf.gather(parts, starts), "[^ ]*"
        )
        usual = tf.where(is_first, tf.strings.join([_initial(parts), _rest(usual)]), usual)
        parts = tf.where(changes & tf.equal(_length(usual), _length(parts)), usual, parts)
        return tf.strings.unsorted_segment_join(parts, row, tf.size(texts, tf.int64)), capitals
