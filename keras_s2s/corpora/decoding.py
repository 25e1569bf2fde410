"""From a file or stream of bytes to text: decompression, then the encoding.

Nothing here waits for more input than it needs, so that a program can write one line and read the answer.
"""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from keras_s2s.errors import UserError, named

logger = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 16

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file; save it as CSV or text",
    b"PAR1\x15": "a Parquet file; convert it to JSON Lines",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"%PDF-": "a PDF file; extract its text",
}
_TAR_MARK = re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL)
# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_XML_DECLARATION = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.-]+)")


class UndecodableError(Exception):
    """Raised after all the text before the bad byte, so that the caller knows which line it is on."""


def read_text(
    source: str | Path | BinaryIO, name: str, encoding: str | None, *, xml: bool = False, quiet: bool = False
) -> Iterator[str]:
    """Yield text in pieces of any size. With `xml`, an XML declaration may name the encoding."""
    chunks = _decompressed(_read_bytes(source, name), name)
    head = _read_head(chunks, [*_BYTE_ORDER_MARKS, *_NOT_TEXT])
    _refuse_binary(head, name)
    if encoding is None and xml and (declared := _XML_DECLARATION.match(head)):
        # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        encoding = None if declared[1].lower().startswith(b"utf") else declared[1].decode()
    codec, mark = _choose_codec(head, encoding and _codec_name(encoding, name))
    if not (quiet or mark):
        _report_codec(head, codec, name, is_named=encoding is not None)

    decoder = codecs.getincrementaldecoder(codec)()
    try:
        for chunk in chain([head.removeprefix(mark)], chunks):
            yield decoder.decode(chunk)
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        yield error.object[: error.start].decode(codec, errors="ignore")
        advice = (
            "the file is damaged"
            if mark
            else f"name the file's encoding with {named('encoding')} (cp1252, say)"
        )
        raise UndecodableError(
            f"byte 0x{error.object[error.start]:02x} is not valid {codec.upper()}; {advice}"
        ) from None


def _read_bytes(source: str | Path | BinaryIO, name: str) -> Iterator[bytes]:
    try:
        if isinstance(source, str | Path):
            with Path(source).open("rb") as file:
                yield from _chunks(file)
        else:
            yield from _chunks(source)
    except OSError as error:
        raise unreadable(name, error) from None


def unreadable(name: str, error: OSError) -> UserError:
    if isinstance(error, FileNotFoundError):
        return UserError(f"{name} does not exist")
    if isinstance(error, IsADirectoryError):
        return UserError(f"{name} is a folder, not a file")
    return UserError(f"cannot read {name}: {error.strerror or error}")


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    # A buffered stream's `read` would wait for a whole chunk; `read1` and a raw `read` return what has come.
    read = getattr(stream, "read1", stream.read)
    while chunk := read(CHUNK_BYTES):
        yield chunk


def _read_head(chunks: Iterator[bytes], signatures: Iterable[bytes]) -> bytes:
    """Read on only while what has come could still grow into one of the signatures."""
    head = b""
    for chunk in chunks:
        head += chunk
        if not any(len(head) < len(signature) and signature.startswith(head) for signature in signatures):
            break
    return head


class _ChunkStream(io.RawIOBase):
    """Chunks as a file, because a pipe cannot seek back over the bytes that told its format."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = b""

    def read(self, size: int = -1) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        taken = chunk if size < 0 else chunk[:size]
        self._rest = chunk[len(taken) :]
        return taken


def _decompressed(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    head = _read_head(chunks, _DECOMPRESSORS)
    whole = chain([head], chunks)
    for signature, open_compressed in _DECOMPRESSORS.items():
        if head.startswith(signature):
            try:
                with open_compressed(_ChunkStream(whole)) as stream:
                    yield from _chunks(stream)
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise UserError(f"{name} is damaged or cut short, and cannot be unpacked: {error}") from None
            return
    yield from whole


def _refuse_binary(head: bytes, name: str) -> None:
    for signature, description in _NOT_TEXT.items():
        if head.startswith(signature):
            raise UserError(f"{name} is not text: it is {description}")
    if _TAR_MARK.match(head):
        raise UserError(f"{name} is not text: it is a tar archive; unpack it")


def _codec_name(encoding: str, name: str) -> str:
    try:
        "a".encode(encoding)  # Unlike `lookup`, this refuses codecs such as base64.
    except (LookupError, ValueError):
        raise UserError(
            f"unknown encoding {encoding!r} for {name}; {named('encoding')} takes names such as "
            f"utf-8, cp1252 or gbk"
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _choose_codec(head: bytes, named: str | None) -> tuple[str, bytes]:
    """Return the codec and the byte-order mark. A mark outranks a name: one name may cover two files."""
    for mark, codec in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return codec, mark
    if named in ("utf-16", "utf-32"):
        big_endian = head[0::2].count(0) > head[1::2].count(0) or head.startswith(b"\0\0")
        return f"{named}-{'be' if big_endian else 'le'}", b""
    return named or _unmarked_utf16(head) or "utf-8", b""


def _unmarked_utf16(head: bytes) -> str | None:
    """Spaces and line ends put a NUL in every other byte of UTF-16; stray NULs in UTF-8 fall anywhere."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    for codec, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high >= max(2, len(head) / 40, 10 * low) and (b"\n" not in head or "\n".encode(codec) in head):
            return codec
    return None


def _report_codec(head: bytes, codec: str, name: str, *, is_named: bool) -> None:
    """Most one-byte encodings accept any bytes, so a wrong name would garble text without an error."""
    if not is_named:
        if codec != "utf-8":
            logger.info("%s: read as %s, though it has no byte-order mark", name, codec.upper())
    elif not codec.startswith("utf") and not head.isascii() and _is_utf8(head):
        logger.warning("%s looks like UTF-8, but is read as %s as asked; check its accents", name, codec)
    elif codec == "iso8859-1" and re.search(rb"[\x80-\x9f]", head):
        logger.warning(
            f"%s has bytes that Latin-1 lacks, which are lost; try {named('encoding', 'cp1252')}", name
        )


def _is_utf8(head: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return True
