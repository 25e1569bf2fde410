"""A prepared TFDS translation data set, and its splits as corpora."""

from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_s2s.corpora.base import Corpus, Pair
from keras_s2s.corpora.tfds.features import PairFeatures
from keras_s2s.errors import UserError

_VALIDATION_NAMES = ("validation", "valid", "val", "dev")


class TfdsSource:
    """A prepared data set, as `open_tfds` gives it. Each of its splits is a corpus.

    Attributes:
        name: The data set's TFDS name.
        source_lang: The source language, if the data set tells it.
        target_lang: The target language, likewise.
    """

    def __init__(self, name: str, builder: tfds.core.DatasetBuilder, features: PairFeatures) -> None:
        self.name = name
        self.source_lang, self.target_lang = features.source_lang, features.target_lang
        self._builder = builder
        self._features = features

    def has_split(self, name: str) -> bool:
        """The names "validation", "valid", "val" and "dev" are all the same split."""
        return self._own_name(name) is not None

    def split(self, name: str) -> Corpus:
        """The pairs of a split, such as "train" or "test", in the same order on every pass."""
        own_name = self._own_name(name)
        if own_name is None:
            splits = ", ".join(map(str, self._builder.info.splits))
            raise UserError(f"{self.name} has no {name} split; it has {splits}")
        return _Split(f"{self.name} ({name})", self._builder.info.splits[own_name].filepaths, self._features)

    def _own_name(self, name: str) -> str | None:
        aliases = (name, *_VALIDATION_NAMES) if name in _VALIDATION_NAMES else (name,)
        return next((alias for alias in aliases if alias in self._builder.info.splits), None)


class _Split(Corpus):
    def __init__(self, name: str, shards: list[Path], features: PairFeatures) -> None:
        self.name, self._shards, self._features = name, shards, features
        self.source_lang, self.target_lang = features.source_lang, features.target_lang

    def __iter__(self) -> Iterator[Pair]:
        try:
            for shard in self._shards:
                for source, target in self._features.read(tf.data.TFRecordDataset(str(shard))):
                    # Web crawls hold the odd broken byte, and a user cannot mend a prepared data set.
                    yield self._pair(source.decode(errors="ignore"), target.decode(errors="ignore"))
        except (tf.errors.DataLossError, tf.errors.NotFoundError):
            raise UserError(f"{self.name} is damaged; delete {shard.parent} to prepare it again") from None
