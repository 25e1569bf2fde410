"""Open a corpus in the direction of a model or of the training pairs, unless the caller names another."""

import contextlib
import logging
from dataclasses import replace
from typing import Protocol, Unpack

from keras_s2s.corpora.base import Corpus, OptionError, ReadOptions
from keras_s2s.corpora.memory import Pairs, Rows, Source, may_be_a_file, source_of
from keras_s2s.corpora.opening import open_corpus
from keras_s2s.corpora.tfds import Folders, open_tfds
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import Languages, are_reversed, disagree, same_language, show_direction

logger = logging.getLogger(__name__)


class Directed(Protocol):
    """A model, a run, a corpus or reading options."""

    @property
    def source_lang(self) -> str | None: ...
    @property
    def target_lang(self) -> str | None: ...


def from_pairs(given: Pairs, options: ReadOptions, model: Directed | None) -> Corpus:
    return _compared(_opened(given, options, model), model)


def _opened(given: Pairs, options: ReadOptions, model: Directed | None) -> Corpus:
    source = source_of(given)
    has_columns = isinstance(source, Rows) or (isinstance(source, list) and len(source) == 1)
    if model and has_columns and not options.columns:
        # A table need not name the model's languages, or its target. Any other fault is raised again below.
        both = _with_languages_of(model, options)
        for attempt in dict.fromkeys([both, replace(both, target_lang=options.target_lang)]):
            with contextlib.suppress(UserError):
                return open_corpus(source, attempt)
    return open_corpus(source, options)


def from_argument(given: Pairs, name: str, options: ReadOptions, model: Directed | None = None) -> Corpus:
    """For a function without reading options. A corpus that the caller opened keeps its direction."""
    source = source_of(given, name)
    if isinstance(source, list) and not any(map(may_be_a_file, source)):
        raise UserError(
            f"no file is called {str(source[0])[:200]!r}; give one or two paths, or a list of pairs such as "
            "[(source, target)]"
        )
    return from_pairs(source, options, None if isinstance(source, Corpus) else model)


def from_tfds(
    name: str, split: str, options: ReadOptions, model: Directed, **folders: Unpack[Folders]
) -> Corpus:
    source, target = _languages(_with_languages_of(model, options))
    return _compared(open_tfds(name, source_lang=source, target_lang=target, **folders).split(split), model)


def training_corpora(
    train: Source, valid: Source | None, options: ReadOptions, run: Directed | None
) -> tuple[Corpus, Corpus | None]:
    """`run` is the one to go on from. `options.columns` may be meant for just one of the two corpora."""
    outcome = f"{named('columns')} is used only for the other corpus"
    try:
        corpus = from_pairs(train, options, run)
    except OptionError as error:
        if valid is not None and options.columns:
            with contextlib.suppress(UserError):
                corpus = from_pairs(train, replace(options, columns=None), run)
                validation = _unless_reversed(from_pairs(valid, options, corpus), corpus)
                logger.warning("%s, so %s", error.cause, outcome)
                return corpus, validation
        raise
    if valid is None:
        return corpus, None
    validation = _compared(_with_columns_if_present(valid, options, corpus, outcome), corpus)
    return corpus, _unless_reversed(validation, corpus)


def training_tfds(
    name: str, valid: Source | None, options: ReadOptions, run: Directed | None, **folders: Unpack[Folders]
) -> tuple[Corpus, Corpus | None]:
    source, target = _languages(_with_languages_of(run, options) if run else options)
    try:
        data = open_tfds(name, source_lang=source, target_lang=target, **folders)
    except OptionError:  # A run may go on to other languages.
        data = open_tfds(name, source_lang=options.source_lang, target_lang=options.target_lang, **folders)
    corpus = _compared(data.split("train"), run)
    if valid is not None:
        return corpus, _unless_reversed(from_pairs(valid, options, corpus), corpus)
    return corpus, data.split("validation") if data.has_split("validation") else None


def further_corpus(
    source: Source, options: ReadOptions, train: Corpus, run: Directed | None, any_way: bool
) -> Corpus:
    """One beside the first, perhaps into another language. `options.columns` applies only if it has those."""
    model = run if run and not any(_languages(train)) else train
    corpus = _with_columns_if_present(source, options, model, f"it is read without {named('columns')}")
    if any_way:
        return corpus
    is_new_target = disagree((None, corpus.target_lang), _languages(model))
    return _unless_reversed(corpus if is_new_target else _compared(corpus, model), model, "is")


def _with_columns_if_present(source: Source, options: ReadOptions, model: Directed, outcome: str) -> Corpus:
    try:
        return _opened(source, options, model)
    except OptionError as error:
        if not options.columns:
            raise
        corpus = _opened(source, replace(options, columns=None), model)
        logger.warning("%s, so %s", error.cause, outcome)
        return corpus


def _unless_reversed(corpus: Corpus, train: Directed, verb: str = "would validate") -> Corpus:
    if are_reversed(_languages(corpus), _languages(train)):
        raise UserError(
            f"{corpus.name} {verb} {_show(corpus)}, but the training pairs are {_show(train)}; "
            "swap its files or its columns"
        )
    return corpus


def _with_languages_of(model: Directed, options: ReadOptions) -> ReadOptions:
    source, target = options.source_lang, options.target_lang
    if same_language(source, model.target_lang) or same_language(target, model.source_lang):
        return options
    return replace(options, source_lang=source or model.source_lang, target_lang=target or model.target_lang)


def _compared(corpus: Corpus, model: Directed | None) -> Corpus:
    if model and disagree(_languages(corpus), _languages(model)):
        logger.warning("the pairs are %s, but the model translates %s", _show(corpus), _show(model))
    return corpus


def _languages(directed: Directed) -> Languages:
    return directed.source_lang, directed.target_lang


def _show(directed: Directed) -> str:
    return show_direction(_languages(directed))
