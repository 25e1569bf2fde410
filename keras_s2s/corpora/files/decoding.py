"""From a file or stream of bytes to text: decompression, then the encoding.

Nothing here waits for more input than it needs, so that a program can write one line and read the answer.
"""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from keras_s2s.errors import UserError, named

logger = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 16

MO_START = rb"\xde\x12\x04\x95|\x95\x04\x12\xde"
ZIP_START, OFFICE_START, PARQUET_START = rb"PK\x03\x04", rb"\xd0\xcf\x11\xe0", rb"PAR1\x15"
_NOT_TEXT = {
    MO_START: "a compiled gettext catalogue; msgunfmt turns it into a PO file",
    ZIP_START: "a zip archive or a spreadsheet; unpack it, or save the sheet as CSV",
    OFFICE_START: "an Excel or Word file; save it as CSV or text",
    PARQUET_START: "a Parquet file; convert it to JSON Lines",
    rb"%PDF-": "a PDF file; extract its text",
    rb"(?s).{257}ustar(\x0000|  \x00)": "a tar archive; unpack it",
}
# UTF-32 comes first because its little-endian byte-order mark begins with UTF-16's.
_UNICODE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
# A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_XML_DECLARATION = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"'](?!(?i:utf))([\w.-]+)")


class _Peekable(io.RawIOBase):
    """A stream that shows its first bytes without waiting past a line end.

    It has no name, as xopen would trust that over the content, and browsers unpack a .gz without renaming it.
    """

    def __init__(self, stream: Any) -> None:
        # A buffered stream's `read` would wait for a whole chunk; `read1` returns what has come.
        self._read, self._head = getattr(stream, "read1", stream.read), b""

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        while len(self._head) < size and b"\n" not in self._head and (more := self._read(CHUNK_BYTES)):
            self._head += more
        return self._head

    def readinto(self, buffer: Any) -> int:
        chunk, self._head = self.peek(1)[: len(buffer)], self._head[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)


def read_text(
    source: str | Path | BinaryIO, name: str, encoding: str | None, *, xml: bool = False, quiet: bool = False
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
    marked = next((codec for codec in _UNICODE if head.startswith("\ufeff".encode(codec))), None)
    codec = marked or _unmarked_codec(head, encoding)
    if not quiet:
        _warn_of_garbling(head, codec, name)

    decoder, line_feeds, returns = codecs.getincrementaldecoder(codec)(), 0, 0
    try:
        for chunk in chain([head.removeprefix("\ufeff".encode(codec)) if marked else head], chunks, [b""]):
            yield (text := decoder.decode(chunk, final=not chunk))
            line_feeds, returns = line_feeds + text.count("\n"), returns + text.count("\r")
    except UnicodeDecodeError as error:
        yield (text := error.object[: error.start].decode(codec, errors="ignore"))
        line = 1 + (line_feeds + text.count("\n") or returns + text.count("\r"))
        cause = f"byte 0x{error.object[error.start]:02x} is not valid {codec.upper()}"
        advice = "the file is damaged" if marked else _name_it(codec)
        raise UserError(f"{name}, line {line}: {cause}; {advice}") from None


def _name_it(wrong_codec: str) -> str:
    example = named("encoding", "cp1252") if wrong_codec == "utf-8" else named("encoding")
    return f"save the file as UTF-8, or name its encoding, as with {example}"


def unpacked(source: str | Path | BinaryIO, name: str) -> Iterator[bytes]:
    """The first chunk is long enough to hold any signature."""
    try:
        with Path(source).open("rb") if isinstance(source, str | Path) else nullcontext(source) as file:
            stream: Any = _Peekable(file)
            # xopen would take any text that starts with these three letters for bzip2.
            if not re.match(rb"BZh(?!\d1AY&SY)", stream.peek(10)):
                stream = _Peekable(xopen(stream, "rb", threads=0))
            stream.peek(5)
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk
    except FileNotFoundError:
        raise UserError(f"{name} does not exist") from None
    except IsADirectoryError:
        raise UserError(f"{name} is a folder, not a file") from None
    except Exception as error:  # Each decompressor has errors of its own.
        if cause := getattr(error, "strerror", None):
            raise UserError(f"cannot read {name}: {cause}") from None
        raise UserError(f"{name} is damaged or cut short, and cannot be unpacked: {error}") from None


def _codec_name(encoding: str, name: str) -> str:
    try:
        "a".encode(encoding)  # Unlike `lookup`, this refuses codecs such as base64.
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding {encoding!r} for {name}; try utf-8, cp1252 or gbk") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _unmarked_codec(head: bytes, encoding: str | None) -> str:
    """Spaces and line ends put a NUL in every other byte of UTF-16; stray NULs in UTF-8 fall anywhere.

    charset-normalizer, limited to Unicode, reads cp1252 and UTF-8 with one stray NUL as UTF-16.
    """
    low, high = sorted(nuls := (head[0::2].count(0), head[1::2].count(0)))
    order = "be" if nuls[0] > nuls[1] or head.startswith(b"\0\0") else "le"
    if encoding:
        return f"{encoding}-{order}" if encoding in ("utf-16", "utf-32") else encoding
    has_wide_line_ends = b"\n" not in head or "\n".encode(f"utf-16-{order}") in head
    return f"utf-16-{order}" if high >= max(2, len(head) / 40, 10 * low) and has_wide_line_ends else "utf-8"


def _warn_of_garbling(head: bytes, codec: str, name: str) -> None:
    """Most one-byte encodings accept any bytes, so a wrong name would garble text without an error."""
    as_utf8 = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    if not codec.startswith("utf") and not head.isascii() and "\ufffd" not in as_utf8:
        logger.warning("%s looks like UTF-8, but is read as %s as asked; check its accents", name, codec)
    elif codec == "iso8859-1" and re.search(rb"[\x80-\x9f]", head):
        logger.warning("%s has bytes that Latin-1 lacks; try %s", name, named("encoding", "cp1252"))
