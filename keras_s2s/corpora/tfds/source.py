"""A prepared TFDS translation data set: where the texts lie in its examples, and its splits as corpora."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_s2s.corpora.base import Corpus, Reader, choose_direction
from keras_s2s.errors import UserError
from keras_s2s.text.languages import language_of_code, matching

_VALIDATION_NAMES = ("validation", "valid", "val", "dev")

_ROLE_KEYS = (("source_sentence", "target_sentence"), ("src", "dst"), ("source", "target"), ("src", "tgt"))


class PairFeatures(NamedTuple):
    """The texts are `source_key` and `target_key`, under the features named by `parents`."""

    source_key: str
    target_key: str
    source_lang: str | None
    target_lang: str | None
    parents: tuple[str, ...] = ()
    languages_vary: bool = False

    def read(self, records: tf.data.Dataset) -> Iterator[tuple[bytes, bytes]]:
        """From serialised examples to texts. Parsing batches is many times faster than `as_dataset`."""
        keys = ("language", "translation") if self.languages_vary else (self.source_key, self.target_key)
        first, second = ("/".join((*self.parents, key)) for key in keys)
        kind = tf.io.RaggedFeature(tf.string) if self.languages_vary else tf.io.FixedLenFeature([], tf.string)
        for batch in records.batch(1024):
            parsed = tf.io.parse_example(batch, {first: kind, second: kind})
            if not self.languages_vary:
                yield from zip(parsed[first].numpy(), parsed[second].numpy(), strict=True)
                continue
            # A language may be absent, which leaves no pair, or repeated, and then its first text is used.
            source, target = self.source_key.encode(), self.target_key.encode()
            for present, texts in zip(parsed[first].to_list(), parsed[second].to_list(), strict=True):
                if source in present and target in present:
                    yield texts[present.index(source)], texts[present.index(target)]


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


class _Split(Reader):
    def __init__(self, name: str, shards: list[Path], features: PairFeatures) -> None:
        self.name, self._shards, self._features = name, shards, features
        self.source_lang, self.target_lang = features.source_lang, features.target_lang

    def as_written(self) -> Iterator[tuple[str, str]]:
        try:
            for shard in self._shards:
                for source, target in self._features.read(tf.data.TFRecordDataset(str(shard))):
                    # Web crawls hold the odd broken byte, and a user cannot mend a prepared data set.
                    yield source.decode(errors="ignore"), target.decode(errors="ignore")
        except (tf.errors.DataLossError, tf.errors.NotFoundError):
            raise UserError(f"{self.name} is damaged; delete {shard.parent} to prepare it again") from None


def find_pair_features(
    builder: tfds.core.DatasetBuilder, name: str, source_lang: str | None, target_lang: str | None
) -> PairFeatures:
    top = builder.info.features
    children = dict(top.items()) if isinstance(top, tfds.features.FeaturesDict) else {}
    supervised = builder.info.supervised_keys or ()
    for parents, feature in [((), top), *(((key,), child) for key, child in children.items())]:
        languages_vary = isinstance(feature, tfds.features.TranslationVariableLanguages)
        if languages_vary or isinstance(feature, tfds.features.Translation):
            languages = list(feature.languages or filter(None, (source_lang, target_lang)))
            # `languages` is sorted, so only the supervised keys tell the direction.
            if all(key in languages for key in supervised) and len(languages) == len(supervised):
                languages = list(supervised)
            source, target = _own_codes(name, languages, source_lang, target_lang)
            return PairFeatures(source, target, source, target, parents, languages_vary)

    texts = [key for key, child in children.items() if child.shape == () and child.tf_dtype == tf.string]
    pairs = (keys for keys in (*_ROLE_KEYS, supervised) if len(keys) == 2)
    keys = next((keys for keys in pairs if all(key in texts for key in keys)), None)
    if not keys:
        raise UserError(
            f"{name} is not a translation data set: its features are {', '.join(children) or top}"
        )
    # Only the name of the config tells the languages.
    config = builder.builder_config.name if builder.builder_config else ""
    languages = re.split("-|_to_", re.sub("^tatoeba_(.*)", r"\1-en", config))
    if len(languages) != 2 or not all(map(language_of_code, languages)):
        return PairFeatures(keys[0], keys[1], source_lang, target_lang)
    source, target = _own_codes(name, languages, source_lang, target_lang)
    return PairFeatures(keys[languages.index(source)], keys[languages.index(target)], source, target)


def _own_codes(name: str, languages: list[str], source: str | None, target: str | None) -> Iterator[str]:
    for wanted in choose_direction(name, languages, source, target):
        if len(found := [languages[index] for index in matching(wanted, languages)]) > 1:
            raise UserError(f"{name} has several kinds of text in {wanted}: {', '.join(found)}")
        yield found[0]
