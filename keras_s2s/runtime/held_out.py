"""Open a test set in the model's direction, unless the caller names another."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.corpora import Corpus, ReadOptions, open_corpus
from keras_s2s.corpora.languages import same_language
from keras_s2s.errors import UserError

logger = logging.getLogger(__name__)


def from_files(paths: Sequence[str], options: ReadOptions, model: ModelInfo) -> Corpus:
    if len(paths) == 1 and not options.columns:
        # A table need not name the model's languages. Any other fault is raised again below.
        with contextlib.suppress(UserError):
            return _compared(open_corpus(paths, _with_languages_of(model, options)), model)
    return _compared(open_corpus(paths, options), model)


def from_tfds(name: str, split: str, options: ReadOptions, model: ModelInfo, **folders: Any) -> Corpus:
    from keras_s2s.corpora.tfds import open_tfds

    options = _with_languages_of(model, options)
    source = open_tfds(name, source_lang=options.source_lang, target_lang=options.target_lang, **folders)
    return _compared(source.split(split), model)


def _with_languages_of(model: ModelInfo, options: ReadOptions) -> ReadOptions:
    source, target = options.source_lang, options.target_lang
    if same_language(source, model.target_lang) or same_language(target, model.source_lang):
        return options
    return replace(options, source_lang=source or model.source_lang, target_lang=target or model.target_lang)


def _compared(corpus: Corpus, model: ModelInfo) -> Corpus:
    sides = ((corpus.source_lang, model.source_lang), (corpus.target_lang, model.target_lang))
    if any(given and own and not same_language(given, own) for given, own in sides):
        given, own = (f"{one.source_lang or '?'} to {one.target_lang or '?'}" for one in (corpus, model))
        logger.warning("the pairs are %s, but the model translates %s", given, own)
    return corpus
