"""Any TFDS translation data set as corpora, in either direction."""

import logging
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_s2s.corpora.base import Corpus, Location, Pair
from keras_s2s.corpora.tfds.features import PairFeatures, find_pair_features
from keras_s2s.corpora.tfds.preparation import find_builder, prepare
from keras_s2s.errors import UserError, named

logger = logging.getLogger(__name__)

_VALIDATION_NAMES = ("validation", "valid", "val", "dev")


def open_tfds(
    name: str,
    *,
    data_dir: Location | None = None,
    manual_dir: Location | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> "TfdsSource":
    """Open a data set. On first use it is prepared in `data_dir`, from `manual_dir` or else by download.

    Args:
        name: A TFDS name, such as "multi30k/en-de".
        data_dir: Where TFDS keeps prepared data; `~/tensorflow_datasets` by default.
        manual_dir: A folder with the files that TFDS would download, under their published names.
        source_lang: One of the data set's languages. By default the direction is the data set's own.
        target_lang: The other language.

    Example:
        >>> numbers = open_tfds("number_words", data_dir="data", source_lang="fr")
        >>> ("vingt", "twenty") in numbers.split("train")
        True
    """
    builder = find_builder(name, data_dir)
    # Before preparing, so that a wrong language costs no download.
    features = find_pair_features(builder, name, source_lang, target_lang)
    prepare(builder, name, manual_dir)
    if builder.info.file_format not in (None, tfds.core.FileFormat.TFRECORD):
        raise UserError(f"{builder.data_dir} is not stored as TFRecord; use another {named('data_dir')}")
    logger.info("%s: %s to %s", name, features.source_lang or "source", features.target_lang or "target")
    return TfdsSource(name, builder, features)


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
