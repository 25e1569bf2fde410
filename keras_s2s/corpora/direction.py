"""Open a corpus in the direction of a model or of the training pairs, unless the caller names another."""

import contextlib
import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

from keras_s2s.corpora.base import Corpus, OptionError, ReadOptions
from keras_s2s.corpora.languages import are_reversed, same_language
from keras_s2s.corpora.memory import Pairs, Rows, Source, may_be_a_file, source_of
from keras_s2s.corpora.opening import open_corpus
from keras_s2s.errors import UserError, named

if TYPE_CHECKING:
    from keras_s2s.corpora.tfds.source import TfdsSource

logger = logging.getLogger(__name__)


class Directed(Protocol):
    """A model, a run or a corpus."""

    @property
    def source_lang(self) -> str | None: ...
    @property
    def target_lang(self) -> str | None: ...


def from_pairs(given: Pairs, options: ReadOptions, model: Directed | None) -> Corpus:
    source = source_of(given)
    if model is None:
        return open_corpus(source, options)
    has_columns = isinstance(source, Rows) or (isinstance(source, list) and len(source) == 1)
    if has_columns and not options.columns:
        # A table need not name the model's languages. Any other fault is raised again below.
        with contextlib.suppress(UserError):
            return _compared(open_corpus(source, _with_languages_of(model, options)), model)
    return _compared(open_corpus(source, options), model)


def from_argument(given: Pairs, name: str, options: ReadOptions, model: Directed | None = None) -> Corpus:
    """For a function without reading options. A corpus that the caller opened keeps its direction."""
    source = source_of(given, name)
    if isinstance(source, list) and not any(map(may_be_a_file, source)):
        raise UserError(
            f"no file is called {str(source[0])[:200]!r}; give one or two paths, or a list of pairs such as "
            "[(source, target)]"
        )
    return from_pairs(source, options, None if isinstance(source, Corpus) else model)


def from_tfds(name: str, split: str, options: ReadOptions, model: Directed, **folders: Any) -> Corpus:
    return _compared(_open_tfds(name, _with_languages_of(model, options), folders).split(split), model)


def training_corpora(
    train: Source, valid: Source | None, options: ReadOptions, run: Directed | None
) -> tuple[Corpus, Corpus | None]:
    """`run` is the one to go on from. `options.columns` may be meant for just one of the two corpora."""
    try:
        corpus = from_pairs(train, options, run)
    except OptionError as error:
        if valid is None or not options.columns:
            raise
        try:
            corpus = from_pairs(train, replace(options, columns=None), run)
            pair = corpus, validation_corpus(valid, options, corpus)
        except UserError:
            raise error from None
        return _without_columns(pair, error)
    try:
        return corpus, validation_corpus(valid, options, corpus) if valid is not None else None
    except OptionError as error:
        if valid is None or not options.columns:
            raise
        return _without_columns(
            (corpus, validation_corpus(valid, replace(options, columns=None), corpus)), error
        )


def training_tfds(
    name: str, valid: Source | None, options: ReadOptions, run: Directed | None, **folders: Any
) -> tuple[Corpus, Corpus | None]:
    try:
        source = _open_tfds(name, _with_languages_of(run, options) if run else options, folders)
    except OptionError:  # A run may go on to other languages.
        source = _open_tfds(name, options, folders)
    corpus = _compared(source.split("train"), run) if run else source.split("train")
    if valid is not None:
        return corpus, validation_corpus(valid, options, corpus)
    return corpus, source.split("validation") if source.has_split("validation") else None


def validation_corpus(source: Source, options: ReadOptions, train: Corpus) -> Corpus:
    valid = from_pairs(source, options, train)
    if are_reversed((valid.source_lang, valid.target_lang), (train.source_lang, train.target_lang)):
        raise UserError(
            f"{valid.name} would validate {_show(valid)}, but the training pairs are {_show(train)}; "
            "swap its files or its columns"
        )
    return valid


def further_corpus(source: Source, options: ReadOptions, train: Corpus, run: Directed | None) -> Corpus:
    """One to mix in or to watch. `options.columns` applies to it only if it has those columns."""
    model = run if run and not (train.source_lang or train.target_lang) else train
    try:
        corpus = from_pairs(source, options, model)
    except OptionError as error:
        if not options.columns:
            raise
        corpus = from_pairs(source, replace(options, columns=None), model)
        logger.warning("%s, so it is read without %s", error.cause, named("columns"))
    if are_reversed((corpus.source_lang, corpus.target_lang), (model.source_lang, model.target_lang)):
        raise UserError(
            f"{corpus.name} is {_show(corpus)}, but the training pairs are {_show(model)}; "
            "swap its files or its columns"
        )
    return corpus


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
