"""Where the source and target text lie in each shape of TFDS translation example."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import tensorflow as tf
import tensorflow_datasets as tfds

from keras_s2s.corpora.languages import language_of_code, matching
from keras_s2s.errors import UserError, named

_ROLE_KEYS = (("source_sentence", "target_sentence"), ("src", "dst"), ("source", "target"), ("src", "tgt"))


@dataclass(frozen=True)
class PairFeatures:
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
            if self.languages_vary:
                yield from self._pick(parsed[first].to_list(), parsed[second].to_list())
            else:
                yield from zip(parsed[first].numpy(), parsed[second].numpy(), strict=True)

    def _pick(self, languages: list[list[bytes]], texts: list[list[bytes]]) -> Iterator[tuple[bytes, bytes]]:
        """A language may be absent, which leaves no pair, or repeated, and then its first text is used."""
        source, target = self.source_key.encode(), self.target_key.encode()
        for present, translations in zip(languages, texts, strict=True):
            if source in present and target in present:
                yield translations[present.index(source)], translations[present.index(target)]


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
            default = [key for key in supervised if key in languages]
            source, target = _direction(name, languages, default, source_lang, target_lang)
            return PairFeatures(source, target, source, target, parents, languages_vary)

    texts = [key for key, child in children.items() if child.shape == () and child.tf_dtype == tf.string]
    for keys in (*_ROLE_KEYS, supervised):
        if len(keys) == 2 and all(key in texts for key in keys):
            return _from_keys(builder, name, list(keys), source_lang, target_lang)
    raise UserError(f"{name} is not a translation data set: its features are {', '.join(children) or top}")


def _from_keys(
    builder: tfds.core.DatasetBuilder,
    name: str,
    keys: list[str],
    source_lang: str | None,
    target_lang: str | None,
) -> PairFeatures:
    config = builder.builder_config.name if builder.builder_config else ""
    languages = (
        [config.removeprefix("tatoeba_"), "en"] if builder.name == "tatoeba" else re.split("-|_to_", config)
    )
    if len(languages) != 2 or not all(map(language_of_code, languages)):
        return PairFeatures(keys[0], keys[1], source_lang, target_lang)
    source, target = _direction(name, languages, languages, source_lang, target_lang)
    return PairFeatures(keys[languages.index(source)], keys[languages.index(target)], source, target)


def _direction(
    name: str,
    languages: Sequence[str],
    default: Sequence[str],
    source_lang: str | None,
    target_lang: str | None,
) -> tuple[str, str]:
    source, target = (wanted and _own_code(name, wanted, languages) for wanted in (source_lang, target_lang))
    pair = default if len(default) == 2 else languages if source or target else ()
    others = [language for language in pair if language not in (source, target)]
    if not (source and target) and len(others) == (not source) + (not target):
        source, target = source or others[0], target or others[-1]
    if not (source and target) or source == target:
        raise UserError(
            f"{name} needs two different languages: give {named('source_lang')} and {named('target_lang')} "
            f"from {', '.join(languages)}"
        )
    return source, target


def _own_code(name: str, wanted: str, languages: Sequence[str]) -> str:
    found = matching(wanted, languages)
    if len(found) != 1:
        problem = "several kinds of" if found else "no"
        raise UserError(f"{name} has {problem} text in {wanted}; its languages are {', '.join(languages)}")
    return languages[found[0]]
