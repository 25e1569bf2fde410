"""JSON Lines: flat objects, objects with a nested `translation`, or [source, target] arrays."""

import json
import logging
import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from keras_s2s.corpora.base import Corpus, Pair
from keras_s2s.corpora.columns import NESTED, choose_columns, requested_columns
from keras_s2s.corpora.file import CorpusFile
from keras_s2s.text.normalisation import normalise

logger = logging.getLogger(__name__)

_SAMPLE_RECORDS = 100
# Numbers stay as they are written, since 1.50 may be a sentence to translate.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_ONE_A_LINE = "JSON Lines has one object a line (jq -c '.[]' converts a JSON array)"

KeyPath = tuple[str | int, ...]


class JsonLinesCorpus(Corpus):
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.name = file.name
        records = list(islice(self._records(), _SAMPLE_RECORDS))
        first_line, first = records[0] if records else (1, {})
        if isinstance(first, list) and any(isinstance(item, dict | list) for item in first):
            raise file.error(first_line, f"an array of records; {_ONE_A_LINE}")
        sample = [dict(_leaves(record)) for _, record in records]
        paths = self._candidates(list(dict.fromkeys(path for leaves in sample for path in leaves)))
        if len(paths) < 2:
            raise file.error(first_line, "fewer than two text fields, so no source and target")
        rows = [[normalise(leaves.get(path, "")) for path in paths] for leaves in sample]
        titles = self._titles(paths) if isinstance(first, dict) else None
        columns = choose_columns(self.name, titles, rows, len(paths), file.options)
        self._source, self._target = paths[columns.source], paths[columns.target]
        self.source_lang, self.target_lang = columns.source_lang, columns.target_lang
        logger.info("%s: source is %s, target is %s", self.name, _show(self._source), _show(self._target))

    def __iter__(self) -> Iterator[Pair]:
        for line, record in self._records():
            yield self._pair(self._text(record, self._source, line), self._text(record, self._target, line))

    def _records(self) -> Iterator[tuple[int, Any]]:
        for line_number, line in enumerate(self._file.lines(), 1):
            if not line.startswith("{") and not normalise(line):
                continue
            try:
                # Files joined end to end may each bring a byte-order mark.
                record = _DECODER.decode(line.strip().lstrip("\ufeff"))
            except (json.JSONDecodeError, RecursionError) as error:
                cause = (
                    f"{error.msg}, column {error.colno}"
                    if isinstance(error, ValueError)
                    else "nested too deeply"
                )
                raise self._file.error(line_number, f"not valid JSON ({cause}); {_ONE_A_LINE}") from None
            if not isinstance(record, dict | list):
                raise self._file.error(line_number, f"not an object; {_ONE_A_LINE}")
            yield line_number, record

    def _candidates(self, paths: list[KeyPath]) -> list[KeyPath]:
        nested = [path for path in paths if path[:-1] in (("translation",), ("translations",))]
        others = [path for path in paths if path not in nested and self._file.options.columns]
        return nested + others if len(nested) > 1 else paths

    def _titles(self, paths: list[KeyPath]) -> list[str]:
        """A key under `translation` goes by its own name, unless --columns spells out the path."""
        requested = requested_columns(self._file.options)
        titles = [".".join(map(str, path)) for path in paths]
        return [title if title in requested else re.sub(r"^translations?\.", "", title) for title in titles]

    def _text(self, record: Any, path: KeyPath, line: int) -> str:
        try:
            value = reduce(getitem, path, record)
        except (LookupError, TypeError):
            raise self._file.error(line, f"{_show(path)} is missing; use null for a blank") from None
        if not isinstance(value, str | None):
            raise self._file.error(line, f"{_show(path)} is not text, but {_sampled(value)}")
        return value or ""


def _leaves(record: Any, prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        if isinstance(value, dict) and len(prefix) < 3:
            yield from _leaves(value, (*prefix, key))
        else:
            yield (*prefix, key), _sampled(value)


def _sampled(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value) if isinstance(value, bool) else NESTED


def _show(path: KeyPath) -> str:
    return f"item {path[0] + 1}" if isinstance(path[0], int) else f"key {'.'.join(map(str, path))!r}"
