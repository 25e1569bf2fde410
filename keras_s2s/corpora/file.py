"""A corpus file that can be read any number of times."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.corpora.base import ReadOptions
from keras_s2s.corpora.decoding import read_text, unreadable
from keras_s2s.corpora.lines import split_lines
from keras_s2s.errors import UserError

_COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")


class CorpusFile:
    def __init__(self, path: str | Path, options: ReadOptions) -> None:
        self.name = str(path)
        self.options = options
        self._path = Path(path).expanduser().absolute()
        self._was_read = False
        plain = (
            self._path.with_suffix("") if self._path.suffix.lower() in _COMPRESSED_SUFFIXES else self._path
        )
        self.base_name = plain.name
        self.suffix = plain.suffix.lower()
        try:
            if self._path.is_fifo() or self._path.is_char_device():
                self._keep_a_copy()
        except OSError as error:
            raise unreadable(self.name, error) from None

    def text(self, *, xml: bool = False) -> Iterator[str]:
        quiet, self._was_read = self._was_read, True
        return read_text(self._path, self.name, self.options.encoding, xml=xml, quiet=quiet)

    def lines(self) -> Iterator[str]:
        return split_lines(self.text(), self.name, self.options.max_line_bytes)

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")

    def _keep_a_copy(self) -> None:
        """A pipe, such as the shell's `<(...)`, gives its bytes only once."""
        with self._path.open("rb") as pipe, tempfile.NamedTemporaryFile(delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            shutil.copyfileobj(pipe, copy)
