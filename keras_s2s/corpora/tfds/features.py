"""Where the source and target text lie in each shape of TFDS translation example."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_s2s.corpora.languages import direction, matching
from keras_s2s.errors import UserError
from keras_s2s.text.languages import language_of_code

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
    for wanted in direction(name, languages, source, target):
        if len(found := [languages[index] for index in matching(wanted, languages)]) > 1:
            raise UserError(f"{name} has several kinds of text in {wanted}: {', '.join(found)}")
        yield found[0]
