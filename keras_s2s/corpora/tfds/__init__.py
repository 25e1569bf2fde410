"""TFDS translation data sets as corpora. Importing this imports TensorFlow."""

from keras_s2s.corpora.tfds.source import TfdsSource, open_tfds

__all__ = ["TfdsSource", "open_tfds"]
