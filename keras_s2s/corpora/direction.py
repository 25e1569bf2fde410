"""Open a corpus in the direction of a model or of the training pairs, unless the caller names another."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol

from keras_s2s.corpora.base import Corpus, Location, OptionError, ReadOptions
from keras_s2s.corpora.formats import open_corpus
from keras_s2s.corpora.languages import are_reversed, same_language
from keras_s2s.errors import UserError, named

if TYPE_CHECKING:
    from keras_s2s.corpora.tfds import TfdsSource

logger = logging.getLogger(__name__)

Files = Location | Sequence[Location]


class Directed(Protocol):
    """A model, a run or a corpus."""

    @property
    def source_lang(self) -> str | None: ...
    @property
    def target_lang(self) -> str | None: ...


def from_files(paths: Files, options: ReadOptions, model: Directed | None) -> Corpus:
    if model is None:
        return open_corpus(paths, options)
    if (isinstance(paths, str | PathLike) or len(paths) == 1) and not options.columns:
        # A table need not name the model's languages. Any other fault is raised again below.
        with contextlib.suppress(UserError):
            return _compared(open_corpus(paths, _with_languages_of(model, options)), model)
    return _compared(open_corpus(paths, options), model)


def from_tfds(name: str, split: str, options: ReadOptions, model: Directed, **folders: Any) -> Corpus:
    return _compared(_open_tfds(name, _with_languages_of(model, options), folders).split(split), model)


def training_files(
    train: Files, valid: Files | None, options: ReadOptions, run: Directed | None
) -> tuple[Corpus, Corpus | None]:
    """`run` is the one to go on from. `options.columns` may be meant for just one of the two corpora."""
    try:
        corpus = from_files(train, options, run)
    except OptionError as error:
        if not (valid and options.columns):
            raise
        try:
            corpus = from_files(train, replace(options, columns=None), run)
            pair = corpus, validation_files(valid, options, corpus)
        except UserError:
            raise error from None
        return _without_columns(pair, error)
    try:
        return corpus, validation_files(valid, options, corpus) if valid else None
    except OptionError as error:
        if not (valid and options.columns):
            raise
        return _without_columns(
            (corpus, validation_files(valid, replace(options, columns=None), corpus)), error
        )


def training_tfds(
    name: str, valid: Files | None, options: ReadOptions, run: Directed | None, **folders: Any
) -> tuple[Corpus, Corpus | None]:
    try:
        source = _open_tfds(name, _with_languages_of(run, options) if run else options, folders)
    except OptionError:  # A run may go on to other languages.
        source = _open_tfds(name, options, folders)
    corpus = _compared(source.split("train"), run) if run else source.split("train")
    if valid:
        return corpus, validation_files(valid, options, corpus)
    return corpus, source.split("validation") if source.has_split("validation") else None


def validation_files(paths: Files, options: ReadOptions, train: Corpus) -> Corpus:
    valid = from_files(paths, options, train)
    if are_reversed((valid.source_lang, valid.target_lang), (train.source_lang, train.target_lang)):
        raise UserError(
            f"{valid.name} would validate {_show(valid)}, but the training pairs are {_show(train)}; "
            "swap its files or its columns"
        )
    return valid


def _without_columns(corpora: tuple[Corpus, Corpus], error: OptionError) -> tuple[Corpus, Corpus]:
    logger.warning("%s, so %s is used only for the other corpus", error.cause, named("columns"))
    return corpora


def _open_tfds(name: str, options: ReadOptions, folders: dict[str, Any]) -> "TfdsSource":
    from keras_s2s.corpora.tfds import open_tfds

    return open_tfds(name, source_lang=options.source_lang, target_lang=options.target_lang, **folders)


def _with_languages_of(model: Directed, options: ReadOptions) -> ReadOptions:
    source, target = options.source_lang, options.target_lang
    if same_language(source, model.target_lang) or same_language(target, model.source_lang):
        return options
    return replace(options, source_lang=source or model.source_lang, target_lang=target or model.target_lang)


def _compared(corpus: Corpus, model: Directed) -> Corpus:
    sides = ((corpus.source_lang, model.source_lang), (corpus.target_lang, model.target_lang))
    if any(given and own and not same_language(given, own) for given, own in sides):
        logger.warning("the pairs are %s, but the model translates %s", _show(corpus), _show(model))
    return corpus


def _show(directed: Directed) -> str:
    return f"{directed.source_lang or '?'} to {directed.target_lang or '?'}"
