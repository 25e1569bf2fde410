"""TFDS builders that ship with the package. Importing this registers them with TFDS."""

from keras_s2s.corpora.tfds.builders.multi30k import Multi30k
from keras_s2s.corpora.tfds.builders.number_words import NumberWords

__all__ = ["Multi30k", "NumberWords"]
