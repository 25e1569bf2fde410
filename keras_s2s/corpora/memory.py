"""Pairs that a program holds: sequences, mappings, a DataFrame, a Hugging Face or a tf.data data set.

None of those libraries is imported. Their objects are known by what they can do.
"""

import math
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from typing import Any

from keras_s2s.corpora.base import Corpus, Location, OptionError, Reader, ReadOptions
from keras_s2s.corpora.tables.records import SAMPLE_RECORDS, RecordCorpus
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import are_reversed

Pairs = Location | Iterable[Any]
"""Whatever `open_corpus` takes."""

_EXPECTED = (
    'give (source, target) pairs, mappings such as {"en": ..., "fr": ...}, a pandas DataFrame, '
    "a Hugging Face or tf.data data set of strings, or one or two paths"
)


class Rows:
    """An iterable's items. The first ones can be looked at without using up an iterator."""

    def __init__(self, given: Any, name: str) -> None:
        self.name, self._given = name, given
        rest = self._start()
        self.sample = list(islice(rest, SAMPLE_RECORDS))
        self._first_pass: Iterator[Any] | None = chain(self.sample, rest)

    def __iter__(self) -> Iterator[Any]:
        first_pass, self._first_pass = self._first_pass, None
        if first_pass is None and isinstance(self._given, Iterator):
            raise UserError(f"{self.name} came from an iterator, which is used up; make a list of it first")
        return first_pass or self._start()

    def _start(self) -> Iterator[Any]:
        given, kind = self._given, type(self._given).__name__
        if hasattr(given, "itertuples"):
            titles = list(given.columns)
            return (dict(zip(titles, row, strict=True)) for row in given.itertuples(False, None))
        if isinstance(given, Mapping):
            keys = ", ".join(map(reprlib.repr, islice(given, 5)))
            raise UserError(f"{self.name} is one {kind}, with the keys [{keys}]; {_EXPECTED}")
        # Other libraries' tables would give their columns.
        if not isinstance(given, bytes) and not hasattr(given, "columns"):
            try:
                return iter(given)
            except TypeError:
                pass
        raise UserError(f"{self.name} cannot be read from {kind}; {_EXPECTED}")


Source = list[Location] | Corpus | Rows


def source_of(given: Pairs, name: str = "the corpus") -> Source:
    """Tell paths from pairs. What this gives can be opened again and again, with different options."""
    if isinstance(given, Corpus | Rows):
        return given
    if isinstance(given, str | os.PathLike):
        return [given]
    rows = Rows(given, name)
    if not (rows.sample and all(isinstance(item, str | os.PathLike) for item in rows.sample)):
        return rows
    if len(rows.sample) > 2 and not may_be_a_file(rows.sample[0]):
        raise UserError(f"{name} holds single texts, such as {reprlib.repr(rows.sample[0])}; {_EXPECTED}")
    if len(paths := list(rows)) > 2:
        raise UserError(f"a corpus is one file or two aligned files, not {len(paths)}: {[*map(str, paths)]}")
    return paths


def may_be_a_file(path: Location) -> bool:
    # Unlike pathlib, these take any sentence without raising.
    return not isinstance(path, str) or os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111


class MemoryCorpus(RecordCorpus):
    """Mappings are read as JSON Lines would be. Anything else must be a source and a target."""

    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self._rows, self.name = rows, rows.name
        self.source_lang, self.target_lang = options.source_lang, options.target_lang
        self._has_keys = bool(rows.sample) and isinstance(rows.sample[0], Mapping)
        self._has_columns = bool(rows.sample and options.columns)
        sample = list(self._numbered(rows.sample))
        if self._has_keys or self._has_columns:
            self._choose_fields(sample, options)

    def _records(self) -> Iterator[tuple[int, Any]]:
        return self._numbered(self._rows)

    def _numbered(self, rows: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        for number, row in enumerate(rows, 1):
            yield number, row if self._has_keys and isinstance(row, Mapping) else self._items(row, number)

    def _items(self, row: Any, number: int) -> list[Any]:
        if self._has_keys:
            raise self._error(number, f"{type(row).__name__} is not a mapping, as the first pair is")
        row = _unwrapped(row)
        if isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping | Set):
            row = [*map(_unwrapped, row)]
            if self._has_columns or (len(row) == 2 and all(isinstance(item, str) for item in row)):
                return row
        raise UserError(f"{self.name}: pair {number} is not two texts, but {reprlib.repr(row)}; {_EXPECTED}")

    def _cell(self, value: Any) -> Any:
        value = _unwrapped(value)
        # The ways in which pandas marks an empty cell.
        if (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in ("NAType", "NaTType"):
            return None
        # Beside such a cell, whole numbers become floats. A fraction is no text, as its spelling is lost.
        is_whole = type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53)
        return str(int(value)) if is_whole else value

    def _show_value(self, value: Any) -> str:
        return reprlib.repr(value)


class OpenedCorpus(Reader):
    """A corpus that the caller opened, or wrote. It gains the languages that it does not name."""

    def __init__(self, corpus: Corpus, options: ReadOptions) -> None:
        self._corpus, self.name = corpus, getattr(corpus, "name", type(corpus).__name__)
        if options.columns:
            raise OptionError(f"{self.name} is open already", f"give {named('columns')} to `open_corpus`")
        if are_reversed((corpus.source_lang, corpus.target_lang), (options.source_lang, options.target_lang)):
            raise UserError(f"{self.name} was opened in the other direction; open it with these languages")
        self.source_lang = corpus.source_lang or options.source_lang
        self.target_lang = corpus.target_lang or options.target_lang

    def as_written(self) -> Iterator[tuple[str, str]]:
        return self._corpus.as_written()


def _unwrapped(value: Any) -> Any:
    """A tensor, an array or UTF-8 bytes as Python's own list, number or string."""
    if type(value) is str or type(value) is tuple:
        return value
    if hasattr(value, "numpy"):
        value = value.numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError:
        return value
