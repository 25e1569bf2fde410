"""One reader for every corpus file: two aligned files, TSV, CSV, JSON Lines or TMX."""

from keras_s2s.corpora.base import Corpus, Pair, ReadOptions
from keras_s2s.corpora.formats import open_corpus

__all__ = ["Corpus", "Pair", "ReadOptions", "open_corpus"]
