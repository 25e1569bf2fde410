"""A corpus file that can be read any number of times."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.corpora.base import Location, ReadOptions
from keras_s2s.corpora.decoding import read_text
from keras_s2s.corpora.lines import split_lines
from keras_s2s.errors import UserError


class CorpusFile:
    def __init__(self, path: Location, options: ReadOptions) -> None:
        self.name = os.fspath(path)
        self.options = options
        self._path = Path(path).expanduser().absolute()
        self._was_read = False
        self.base_name = re.sub(r"(?i)\.(gz|gzip|bz2|xz|zst)$", "", self._path.name)
        self.suffix = Path(self.base_name).suffix.lower()
        # A pipe, such as the shell's `<(...)`, gives its bytes only once.
        if os.access(self._path, os.R_OK) and (self._path.is_fifo() or self._path.is_char_device()):
            with self._path.open("rb") as pipe, tempfile.NamedTemporaryFile(delete=False) as copy:
                self._path = Path(copy.name)
                weakref.finalize(self, self._path.unlink, missing_ok=True)
                shutil.copyfileobj(pipe, copy)

    def text(self, *, xml: bool = False) -> Iterator[str]:
        quiet, self._was_read = self._was_read, True
        return read_text(self._path, self.name, self.options.encoding, xml=xml, quiet=quiet)

    def lines(self) -> Iterator[str]:
        return split_lines(self.text(), self.name, self.options.max_line_bytes)

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")
