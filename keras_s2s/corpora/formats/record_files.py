"""Files of records, as data sets are published: JSON Lines and Parquet."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.memory import MemoryCorpus, Rows
from keras_s2s.corpora.tables.records import SAMPLE_RECORDS, KeyPath, RecordCorpus
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.normalisation import normalise

# Numbers stay as they are written, since 1.50 may be a sentence to translate.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_ONE_A_LINE = "JSON Lines has one object a line (jq -c '.[]' converts a JSON array)"

_BATCH_ROWS = 256


class JsonLinesCorpus(RecordCorpus):
    """Flat objects, objects with a nested `translation`, or [source, target] arrays."""

    _unit = "line"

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
            except json.JSONDecodeError as error:
                cause = f"not valid JSON ({error.msg}, column {error.colno})"
                raise self._error(line_number, f"{cause}; {_ONE_A_LINE}") from None
            except RecursionError:
                raise self._error(line_number, f"not valid JSON (nested too deeply); {_ONE_A_LINE}") from None
            if not isinstance(record, dict | list):
                raise self._error(line_number, f"not an object; {_ONE_A_LINE}")
            yield line_number, record


class ParquetCorpus(MemoryCorpus):
    """It is read a batch at a time, and then like records in memory."""

    def __init__(self, file: CorpusFile) -> None:
        self._file, records = file, _ParquetRecords(file)
        if not (rows := Rows(records, file.name)).sample:
            raise UserError(f"{file.name} has no pairs")
        super().__init__(rows, file.options)
        records.wanted = {self._source[0], self._target[0]}

    def _text(self, record: Any, path: KeyPath, number: int) -> str:
        text = super()._text(record, path, number)
        self._file.check_length(f"{self.name}, pair {number}: a text is", text)
        return text


class _ParquetRecords:
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.wanted: set[str | int] = set()  # the columns to convert, once they are chosen

    def __iter__(self) -> Iterator[dict[str, Any]]:
        try:
            import pyarrow
            from pyarrow.parquet import ParquetFile
        except ImportError:
            raise UserError(f"reading {self._file.name} needs `pip install pyarrow`") from None

        try:
            with self._file.seekable() as stream:
                table = ParquetFile(stream, pre_buffer=False)
                for group in map(table.metadata.row_group, range(table.num_row_groups)):
                    for column in map(group.column, range(group.num_columns)):
                        self._file.check_size(column.total_uncompressed_size)
                for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
                    names = [name for name in batch.column_names if name in self.wanted or not self.wanted]
                    for row in zip(*(_values(batch[name]) for name in names), strict=True):
                        yield dict(zip(names, row, strict=True))
        except UserError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            raise UserError(f"{self._file.name} is a Parquet file that cannot be read: {cause}") from None


def _values(column: Any) -> list[Any]:
    """Python has no value for some types, such as nanoseconds. That is a fault only in a chosen column."""
    try:
        return column.to_pylist(maps_as_pydicts="strict")
    except (ValueError, KeyError, OverflowError):
        return [column.type] * len(column)
