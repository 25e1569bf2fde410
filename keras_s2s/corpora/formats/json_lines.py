"""JSON Lines: flat objects, objects with a nested `translation`, or [source, target] arrays."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.tables.records import SAMPLE_RECORDS, RecordCorpus
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.normalisation import normalise

# Numbers stay as they are written, since 1.50 may be a sentence to translate.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_ONE_A_LINE = "JSON Lines has one object a line (jq -c '.[]' converts a JSON array)"


class JsonLinesCorpus(RecordCorpus):
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.name = file.name
        records = list(islice(self._records(), SAMPLE_RECORDS))
        first_line, first = records[0] if records else (1, {})
        if isinstance(first, list) and any(isinstance(item, dict | list) for item in first):
            raise file.error(first_line, f"an array of records; {_ONE_A_LINE}")
        self._choose_fields(records, file.options)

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

    def _error(self, number: int, cause: str) -> UserError:
        return self._file.error(number, cause)
