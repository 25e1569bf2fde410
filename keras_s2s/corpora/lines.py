"""Lines of a file or stream.

Only LF and CRLF end a line, and CR in a file with no LF. `str.splitlines` and Python's text mode also break
at characters that occur inside sentences, which would shift one side of a corpus against the other.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from keras_s2s.corpora.decoding import UndecodableError, read_text
from keras_s2s.errors import UserError
from keras_s2s.limits import MAX_LINE_BYTES, is_longer


def read_lines(
    source: str | Path | BinaryIO,
    *,
    encoding: str | None = None,
    max_line_bytes: int = MAX_LINE_BYTES,
    name: str | None = None,
) -> Iterator[str]:
    """Yield each line as soon as it has arrived, without its line end and otherwise unchanged.

    `name` is what errors call the source. A stream is left open.
    """
    name = name or _name_of(source)
    return split_lines(read_text(source, name, encoding), name, max_line_bytes)


def unless_unicode(path: str | Path, encoding: str | None) -> str | None:
    """`encoding`, for a file that needs it. One flag serves files that were saved in different ways."""
    if encoding is None or not Path(path).is_file():
        return encoding
    try:
        return encoding if any("\0" in line for line in read_lines(path)) else None
    except UserError:
        return encoding


def split_lines(pieces: Iterator[str], name: str, max_line_bytes: int) -> Iterator[str]:
    return chain.from_iterable(_LineSplitter(name, max_line_bytes).blocks(pieces))


def _name_of(source: str | Path | BinaryIO) -> str:
    name = source if isinstance(source, str | Path) else getattr(source, "name", None)
    if name in ("<stdin>", 0):
        return "standard input"
    return str(name) if isinstance(name, str | Path) else "the input"


class _LineSplitter:
    """Works a block of lines at a time, which leaves no Python code to run for each line."""

    def __init__(self, name: str, max_line_bytes: int) -> None:
        self._name = name
        self._limit = max_line_bytes
        self._line_end: str | None = None
        self._lines_done = 0

    def blocks(self, pieces: Iterator[str]) -> Iterator[list[str]]:
        pending = ""
        try:
            for piece in pieces:
                pending += piece
                self._settle_line_end(piece, pending)
                if self._line_end and self._line_end in pending:
                    *lines, pending = pending.replace("\r\n", "\n").split(self._line_end)
                    yield from self._checked(lines)
                if self._is_too_long(pending.removesuffix("\r")):
                    raise self._too_long_error()
        except UndecodableError as error:
            line = self._lines_done + 1 + (0 if self._line_end else pending.count("\r"))
            raise UserError(f"{self._name}, line {line}: {error}") from None
        if pending:
            yield from self._checked(pending.removesuffix("\r").split(self._line_end or "\r"))

    def _settle_line_end(self, piece: str, pending: str) -> None:
        if "\n" in piece:
            if self._line_end == "\r":
                raise UserError(
                    f"{self._name} mixes line ends: CR for at least {self._lines_done} lines, then LF; "
                    "convert it to one kind"
                )
            self._line_end = "\n"
        elif self._line_end is None and self._is_too_long(pending.removesuffix("\r")):
            # An LF could now only end a line past the limit, so there is no reason to wait for one.
            self._line_end = "\r"

    def _checked(self, lines: list[str]) -> Iterator[list[str]]:
        fitting = len(lines)
        if 4 * max(map(len, lines)) > self._limit:
            fitting = next((index for index, line in enumerate(lines) if self._is_too_long(line)), fitting)
        self._lines_done += fitting
        yield lines[:fitting]
        if fitting < len(lines):
            raise self._too_long_error()

    def _is_too_long(self, line: str) -> bool:
        return is_longer(line, self._limit)

    def _too_long_error(self) -> UserError:
        return UserError(
            f"{self._name}, line {self._lines_done + 1}: longer than the limit of {self._limit} bytes; "
            "split the line, or raise max_line_bytes"
        )
