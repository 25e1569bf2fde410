"""One reader for every corpus: two aligned files, TSV, CSV, JSON Lines, TMX, or pairs in memory."""

from keras_s2s.corpora.base import Corpus, Pair, ReadOptions
from keras_s2s.corpora.formats import open_corpus

__all__ = ["Corpus", "Pair", "ReadOptions", "open_corpus"]
