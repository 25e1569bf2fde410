"""TFDS builders that ship with the package. Importing this registers them with TFDS."""

from keras_s2s.data.builders.multi30k import Multi30k
from keras_s2s.data.builders.number_words import NumberWords

__all__ = ["Multi30k", "NumberWords"]
