"""One reader for every corpus: two files, a table, records, a localiser's formats, or pairs in memory."""

from keras_s2s.corpora.base import Corpus, Pair, ReadOptions
from keras_s2s.corpora.opening import open_corpus

__all__ = ["Corpus", "Pair", "ReadOptions", "open_corpus"]
