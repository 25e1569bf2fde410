"""From a file or stream of bytes to its lines: decompression, then the encoding, then the line ends.

Nothing here waits for more input than it needs, so that a program can write one line and read the answer.

Only LF and CRLF end a line, and CR in a file with no LF. `str.splitlines` and Python's text mode also break
at characters that occur inside sentences, which would shift one side of a corpus against the other.
"""

import bz2
import codecs
import io
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from keras_s2s.corpora.base import OptionError
from keras_s2s.errors import UserError, named
from keras_s2s.limits import MAX_LINE_BYTES, is_longer

CHUNK_BYTES = 1 << 16

MO_START = rb"\xde\x12\x04\x95|\x95\x04\x12\xde"
ZIP_START, OFFICE_START, PARQUET_START = rb"PK\x03\x04", rb"\xd0\xcf\x11\xe0", rb"PAR1\x15"
_NOT_TEXT = {
    MO_START: "a compiled gettext catalogue; msgunfmt turns it into a PO file",
    ZIP_START: "a zip archive or a spreadsheet; unpack it, or save the sheet as CSV",
    OFFICE_START: "an Excel or Word file; save it as CSV or text",
    PARQUET_START: "a Parquet file, which can be read only as a whole corpus, by itself",
    rb"%PDF-": "a PDF file; extract its text",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive; unpack it",
}
# UTF-32 comes first because its little-endian byte-order mark begins with UTF-16's.
_UNICODE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
# A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_XML_DECLARATION = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"'](?!(?i:utf))([\w.-]+)")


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


class _Peekable(io.RawIOBase):
    """A stream that shows its first bytes without waiting past a line end.

    It has no name, as xopen would trust that over the content, and browsers unpack a .gz without renaming it.
    """

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._head = chunks, b""

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        while len(self._head) < size and b"\n" not in self._head and (more := next(self._chunks, b"")):
            self._head += more
        return self._head

    def readinto(self, buffer: Any) -> int:
        chunk, self._head = self.peek(1)[: len(buffer)], self._head[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)


def read_text(
    source: str | Path | BinaryIO, name: str, encoding: str | None, *, xml: bool = False
) -> Iterator[str]:
    """Yield text in pieces of any size. With `xml`, an XML declaration may name the encoding."""
    chunks = unpacked(source, name)
    head = next(chunks, b"")
    for signature, description in _NOT_TEXT.items():
        if re.match(signature, head):
            raise UserError(f"{name} is not text: it is {description}")
    if encoding is None and xml and (declared := _XML_DECLARATION.match(head)):
        encoding = declared[1].decode()
    encoding = encoding and _codec_name(encoding, name)
    # A mark outranks a name, since one name may be given for two files.
    marked = marked_encoding(head)
    codec = marked or encoding or "utf-8"
    # A stray NUL is only a control character, but UTF-16 has one in each space and line end.
    has_many_nuls = not (marked or encoding) and head.count(0) > max(2, len(head) / 40)
    if has_many_nuls or (head and codec in ("utf-16", "utf-32")):
        cause = "is full of NUL bytes, as UTF-16 is, but has" if has_many_nuls else "has"
        example = "utf-32-le" if codec == "utf-32" else "utf-16-le"
        raise UserError(f"{name} {cause} no byte-order mark; {_encoding_advice(example)}")

    decoder, line_feeds, returns = codecs.getincrementaldecoder(codec)(), 0, 0
    try:
        for chunk in chain([head.removeprefix("\ufeff".encode(codec)) if marked else head], chunks, [b""]):
            yield (text := decoder.decode(chunk, final=not chunk))
            line_feeds, returns = line_feeds + text.count("\n"), returns + text.count("\r")
    except UnicodeDecodeError as error:
        yield (text := error.object[: error.start].decode(codec, errors="ignore"))
        line = 1 + (line_feeds + text.count("\n") or returns + text.count("\r"))
        cause = f"byte 0x{error.object[error.start]:02x} is not valid {codec.upper()}"
        advice = "the file is damaged" if marked else _encoding_advice("cp1252" if codec == "utf-8" else None)
        raise UserError(f"{name}, line {line}: {cause}; {advice}") from None


def marked_encoding(head: bytes) -> str | None:
    """The one that a byte-order mark gives."""
    return next((codec for codec in _UNICODE if head.startswith("\ufeff".encode(codec))), None)


def _encoding_advice(example: str | None) -> str:
    return f"save the file as UTF-8, or name its encoding, as with {named('encoding', example)}"


def unpacked(source: str | Path | BinaryIO, name: str) -> Iterator[bytes]:
    """The first chunk is long enough to hold any signature."""
    try:
        with Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as file:
            stream: Any = _Peekable(_chunks_of(file))
            if stream.peek(10).startswith(b"\xfd7zXZ\0"):
                stream = _Peekable(_all_streams(stream, lzma.LZMADecompressor))
            elif re.match(rb"BZh\d1AY&SY", stream.peek(10)):
                stream = _Peekable(_all_streams(stream, bz2.BZ2Decompressor))
            elif not stream.peek(10).startswith(b"BZh"):  # xopen would take any such text for bzip2.
                stream = _Peekable(_chunks_of(xopen(stream, "rb", threads=0)))
            stream.peek(5)
            yield from _chunks_of(stream)
    except FileNotFoundError:
        raise UserError(f"{name} does not exist") from None
    except IsADirectoryError:
        raise UserError(f"{name} is a folder, not a file") from None
    except Exception as error:  # Each decompressor has errors of its own.
        if cause := getattr(error, "strerror", None):
            raise UserError(f"cannot read {name}: {cause}") from None
        raise UserError(f"{name} is damaged or cut short, and cannot be unpacked: {error}") from None


def _chunks_of(stream: Any) -> Iterator[bytes]:
    # A buffered stream's `read` would wait for a whole chunk; `read1` returns what has come.
    while chunk := getattr(stream, "read1", stream.read)(CHUNK_BYTES):
        yield chunk


def _all_streams(file: Any, decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """`lzma.open` and `bz2.open` end without a word at padding, or at damage, between two streams."""
    packed = b""
    while packed := packed or file.read(CHUNK_BYTES):
        if not (packed := packed.lstrip(b"\0")):
            continue
        stream = decompressor()
        while not stream.eof:
            if stream.needs_input and not (packed := packed or file.read(CHUNK_BYTES)):
                raise EOFError("its end is missing")
            if chunk := stream.decompress(packed, CHUNK_BYTES):
                yield chunk
            packed = b""
        packed = stream.unused_data


def _codec_name(encoding: str, name: str) -> str:
    try:
        "a".encode(encoding)  # Unlike `lookup`, this refuses codecs such as base64.
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding {encoding!r} for {name}; try utf-8, cp1252 or gbk") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
