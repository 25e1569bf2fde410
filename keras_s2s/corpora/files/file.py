"""A corpus file that can be read any number of times."""

import io
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import AnyStr, BinaryIO

from keras_s2s.corpora.base import Location, OptionError, ReadOptions
from keras_s2s.corpora.files.decoding import read_text, unpacked
from keras_s2s.corpora.files.lines import split_lines
from keras_s2s.errors import UserError, named

# A format that cannot be streamed is held in memory, and may be as large as this many of the longest lines.
_LINES_IN_MEMORY = 256


class CorpusFile:
    def __init__(self, path: Location, options: ReadOptions, quiet: bool = False) -> None:
        self.name = os.fspath(path)
        self.options = options
        self._path = Path(path).expanduser().absolute()
        self._was_read = quiet
        self.memory_limit = _LINES_IN_MEMORY * options.max_line_bytes
        self.base_name = re.sub(r"(?i)\.(gz|gzip|bz2|xz|zst)$", "", self._path.name)
        self.suffix = Path(self.base_name).suffix.lower()
        # A pipe, such as the shell's `<(...)`, gives its bytes only once.
        if os.access(self._path, os.R_OK) and (self._path.is_fifo() or self._path.is_char_device()):
            with self._path.open("rb") as pipe, tempfile.NamedTemporaryFile(delete=False) as copy:
                self._path = Path(copy.name)
                weakref.finalize(self, self._path.unlink, missing_ok=True)
                shutil.copyfileobj(pipe, copy)

    @cached_property
    def head(self) -> bytes:
        """The first bytes, unpacked."""
        return b"".join(islice(unpacked(self._path, self.name), 2))

    @property
    def ascii_head(self) -> str:
        """The file's start, whatever its encoding proves to be."""
        return self.head.decode("ascii", "ignore").replace("\0", "").replace("\r", "\n")

    def seekable(self) -> BinaryIO:
        """The file itself, or if it is compressed, its content."""
        with self._path.open("rb") as stream:
            is_plain = stream.read(len(self.head)) == self.head
        return self._path.open("rb") if is_plain else io.BytesIO(self.content())

    def content(self) -> bytes:
        return b"".join(self.limited(unpacked(self._path, self.name)))

    def limited(self, pieces: Iterable[AnyStr]) -> Iterator[AnyStr]:
        """For a reader that holds all of the file in memory."""
        size = 0
        for piece in pieces:
            self.check_size(size := size + len(piece))
            yield piece

    def check_size(self, size: int) -> None:
        if size > self.memory_limit:
            raise OptionError(
                f"{self.name} would take more than the limit of {self.memory_limit} bytes in memory",
                f"split it, or raise {named('max_line_bytes')}; this limit is {_LINES_IN_MEMORY} times that",
            )

    def text(self, *, xml: bool = False, encoding: str | None = None) -> Iterator[str]:
        """`encoding` is the one that the file declares, which the caller's outranks."""
        quiet, self._was_read = self._was_read, True
        return read_text(
            self._path, self.name, self.options.encoding or encoding or None, xml=xml, quiet=quiet
        )

    def lines(self) -> Iterator[str]:
        return split_lines(self.text(), self.name, self.options.max_line_bytes)

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")
