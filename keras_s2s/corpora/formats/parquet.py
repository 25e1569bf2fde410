"""Parquet, as data sets are published: read a batch at a time, and then like records in memory."""

from collections.abc import Iterator
from typing import Any

from keras_s2s.corpora.base import Corpus
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import too_long
from keras_s2s.corpora.memory import MemoryCorpus, Rows
from keras_s2s.corpora.tables.records import KeyPath
from keras_s2s.errors import UserError
from keras_s2s.limits import is_longer

_BATCH_ROWS = 256


def open_parquet(file: CorpusFile) -> Corpus:
    rows = Rows(_Records(file), file.name)
    if not rows.sample:
        raise UserError(f"{file.name} has no pairs")
    return _ParquetCorpus(rows, file)


class _ParquetCorpus(MemoryCorpus):
    def __init__(self, rows: Rows, file: CorpusFile) -> None:
        self._limit = file.options.max_line_bytes
        super().__init__(rows, file.options)

    def _text(self, record: Any, path: KeyPath, number: int) -> str:
        if is_longer(text := super()._text(record, path, number), self._limit):
            raise too_long(f"{self.name}, pair {number}: a text is", self._limit)
        return text


class _Records:
    def __init__(self, file: CorpusFile) -> None:
        self._file = file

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
                    yield from batch.to_pylist(maps_as_pydicts="strict")
        except UserError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            raise UserError(f"{self._file.name} is a Parquet file that cannot be read: {cause}") from None
