"""Lines of a file or stream.

Only LF and CRLF end a line, and CR in a file with no LF. `str.splitlines` and Python's text mode also break
at characters that occur inside sentences, which would shift one side of a corpus against the other.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from keras_s2s.corpora.base import OptionError
from keras_s2s.corpora.files.decoding import read_text
from keras_s2s.errors import UserError, named
from keras_s2s.limits import MAX_LINE_BYTES, is_longer


def read_lines(
    source: str | Path | BinaryIO,
    *,
    encoding: str | None = None,
    max_line_bytes: int = MAX_LINE_BYTES,
    name: str | None = None,
) -> Iterator[str]:
    """Yield each line as soon as it has arrived, without its line end and otherwise unchanged.

    Args:
        source: A path, or a binary stream, which is left open. It may be compressed.
        encoding: For text that is not Unicode.
        max_line_bytes: A longer line is refused.
        name: What errors call the source.

    Example:
        >>> import gzip, io
        >>> list(read_lines(io.BytesIO(gzip.compress(b"one\\r\\ntwo"))))
        ['one', 'two']
    """
    name = name or str(source if isinstance(source, str | Path) else getattr(source, "name", "the input"))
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
    for number, line in enumerate(_lines(pieces, name, max_line_bytes), 1):
        if is_longer(line, max_line_bytes):
            raise too_long(f"{name}, line {number}:", max_line_bytes)
        yield line


def too_long(what: str, limit: int) -> OptionError:
    cause = f"{what} longer than the limit of {limit} bytes"
    return OptionError(cause, f"split it, or raise the limit with {named('max_line_bytes')}")


def _lines(pieces: Iterator[str], name: str, limit: int) -> Iterator[str]:
    """A line past the limit is given unfinished, to be refused without reading to its end."""
    pending, line_end = "", None
    for piece in pieces:
        pending += piece
        if "\n" in piece and line_end == "\r":
            raise UserError(f"{name} mixes line ends: CR, then LF; convert it to one kind")
        # Past the limit, an LF could only end a line that is too long, so there is no reason to wait for one.
        if line_end or "\n" in piece or is_longer(pending.removesuffix("\r"), limit):
            line_end = "\n" if "\n" in piece else line_end or "\r"
            *lines, pending = pending.replace("\r\n", "\n").split(line_end)
            yield from lines
            if is_longer(pending.removesuffix("\r"), limit):
                yield pending
    if pending:
        yield from pending.removesuffix("\r").split(line_end or "\r")
