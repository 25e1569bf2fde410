"""A test set, whose sources may have several references each."""

import os
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeGuard

from keras_s2s.corpora import Corpus, ReadOptions
from keras_s2s.corpora.direction import Directed, from_argument
from keras_s2s.corpora.memory import Pairs, Rows, may_be_a_file, source_of
from keras_s2s.errors import UserError

_NAME = "the test set"


class References(NamedTuple):
    corpus: Corpus
    sources: list[str]
    texts: list[list[str]]  # of each source


def read_references(given: Pairs, reading: ReadOptions, model: Directed) -> References:
    """From any corpus, from a source file and its reference files, or from (source, [references])."""
    if isinstance(given, References):
        return given
    groups: list[Any]  # the pairs of each source
    if _are_several_files(given):
        source, *references = given
        corpus, *others = (from_argument([source, one], _NAME, reading, model) for one in references)
        # Each was checked against the source, so only blank lines at the end can be missing.
        groups = list(zip_longest(corpus, *others, fillvalue=("", "")))
        if any(len({source for source, _ in group}) > 1 for group in groups):
            raise UserError("the files of references do not all translate the same sources, in one order")
    elif isinstance(rows := source_of(given, _NAME), Rows) and any(map(_has_several, rows.sample)):
        groups = [[(row[0], one) for one in row[1] or [""]] if _has_several(row) else [row] for row in rows]
        corpus = from_argument(chain.from_iterable(groups), _NAME, reading, model)
        pairs = iter(corpus)
        groups = [[next(pairs) for _ in group] for group in groups]
    else:
        corpus = from_argument(rows, _NAME, reading, model)
        groups = [[pair] for pair in corpus]
    texts = [[reference for _, reference in group] for group in groups]
    if not any(own[0] for own in texts):
        problem = "has only blank references" if texts else "has no pairs"
        raise UserError(f"{corpus.name} {problem}, so there is nothing to evaluate")
    return References(corpus, [group[0][0] for group in groups], texts)


def _are_several_files(given: Any) -> TypeGuard[list[Any]]:
    are_paths = isinstance(given, list | tuple) and all(isinstance(one, str | os.PathLike) for one in given)
    return are_paths and len(given) > 2 and may_be_a_file(given[0])


def _has_several(row: Any) -> bool:
    return isinstance(row, list | tuple) and len(row) == 2 and isinstance(row[1], list | tuple)
