"""Corpora of records, in a file or in memory: which two fields hold the pair, and reading them."""

import logging
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any

from keras_s2s.corpora.base import Reader, ReadOptions
from keras_s2s.corpora.tables.columns import NESTED, choose_columns, requested_columns
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

SAMPLE_RECORDS = 100

KeyPath = tuple[str | int, ...]


class RecordCorpus(Reader):
    """A record is a flat mapping, one with a nested `translation`, or a list."""

    _unit = "pair"  # what the numbers in a message count
    _source: KeyPath = (0,)
    _target: KeyPath = (1,)

    def as_written(self) -> Iterator[tuple[str, str]]:
        for number, record in self._records():
            yield self._text(record, self._source, number), self._text(record, self._target, number)

    @abstractmethod
    def _records(self) -> Iterator[tuple[int, Any]]:
        """Each with the number that a message finds it by."""

    def _error(self, number: int, cause: str) -> UserError:
        return UserError(f"{self.name}, {self._unit} {number}: {cause}")

    def _choose_fields(self, records: Sequence[tuple[int, Any]], options: ReadOptions) -> None:
        first_number, first = records[0] if records else (1, {})
        sample = [dict(self._leaves(record)) for _, record in records]
        paths = _candidates(list(dict.fromkeys(path for leaves in sample for path in leaves)), options)
        if len(paths) < 2:
            raise self._error(first_number, "fewer than two text fields, so no source and target")
        rows = [[normalise(leaves.get(path, "")) for path in paths] for leaves in sample]
        titles = _titles(paths, options) if isinstance(first, Mapping) else None
        columns = choose_columns(self.name, titles, rows, len(paths), options)
        self._source, self._target = paths[columns.source], paths[columns.target]
        self.source_lang, self.target_lang = columns.source_lang, columns.target_lang
        logger.info("%s: source is %s, target is %s", self.name, _show(self._source), _show(self._target))

    def _cell(self, value: Any) -> Any:
        """A field's text, None for a blank, or else whatever it holds."""
        return value

    def _text(self, record: Any, path: KeyPath, number: int) -> str:
        try:
            value = self._cell(reduce(getitem, path, record))
        except (LookupError, TypeError):
            raise self._error(number, f"{_show(path)} is missing; use null for a blank") from None
        if not isinstance(value, str | None):
            raise self._error(number, f"{_show(path)} is not text, but {self._show_value(value)}")
        return value or ""

    def _show_value(self, value: Any) -> str:
        return _sample_text(value)

    def _leaves(self, record: Any, prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
        for key, value in record.items() if isinstance(record, Mapping) else enumerate(record):
            if isinstance(value, Mapping) and len(prefix) < 3:
                yield from self._leaves(value, (*prefix, key))
            else:
                yield (*prefix, key), _sample_text(self._cell(value))


def _candidates(paths: list[KeyPath], options: ReadOptions) -> list[KeyPath]:
    nested = [path for path in paths if path[:-1] in (("translation",), ("translations",))]
    others = [path for path in paths if path not in nested and options.columns]
    return nested + others if len(nested) > 1 else paths


def _titles(paths: list[KeyPath], options: ReadOptions) -> list[str]:
    """A key under `translation` goes by its own name, unless `columns` spells out the path."""
    requested = requested_columns(options)
    titles = [".".join(map(str, path)) for path in paths]
    return [title if title in requested else re.sub(r"^translations?\.", "", title) for title in titles]


def _sample_text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return str(value).lower() if isinstance(value, bool) else NESTED


def _show(path: KeyPath) -> str:
    return f"item {path[0] + 1}" if isinstance(path[0], int) else f"key {'.'.join(map(str, path))!r}"
