"""A file that can be read any number of times, and whether its lines are the units of its text."""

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
from keras_s2s.corpora.files.lines import PARQUET_START, read_text, split_lines, too_long, unpacked
from keras_s2s.errors import UserError, named
from keras_s2s.limits import is_longer

# A format that cannot be streamed is held in memory, and may be as large as this many of the longest lines.
_LINES_IN_MEMORY = 256

_SAMPLE_LINES = 100
# It may hold line breaks, and go on beyond the sample.
_QUOTED_CELL = re.compile(r'(?<![^\n,;\t])"(?:[^"]|"")*+(?:"(?![^\n,;\t])|\Z)')
_KEYED = r"""(?m)^ *([\w.'-]+|".*") *[=:]"""
# Each kind with a start that no sentence has, and with file names under which a weaker sign is enough.
_KINDS = {
    "JSON": (r'[\[{]\s*\n[\[{\s]*"', "json jsonc json5 arb", r"(?m)^[\[{]"),
    "XML or HTML": (
        r"(?i)<(\?xml\s|!DOCTYPE\s|(html|resources|tmx|xliff|srcset|refset|tstset)(\s[^>]*)?>\s*<)",
        "xml html htm xhtml xlf xliff resx sgm sgml",
        r"\A<",
    ),
    "a gettext catalogue": (r'(#.*\n|\n)*(msgctxt|msgid) "', "po pot", r'(?m)^msgid "'),
    "subtitles": (r"WEBVTT\b|\[Script Info\]|\d+\n[\d:,.]+ --> ", "srt vtt", " --> "),
    "PHP": (r"<\?php\s", "php", r"<\?php"),
    "RTF": (r"\{\\rtf\d", "rtf", r"\\rtf\d"),
    "a table of keyed strings": (
        r'("[^"\n]*" = ".*";\n){2}',
        "properties strings yaml yml toml ini ftl",
        _KEYED,
    ),
}


class CorpusFile:
    def __init__(self, path: Location, options: ReadOptions, content: bytes | None = None) -> None:
        """With its `content`, the path is only its name."""
        self.name = os.fspath(path)
        self.options = options
        self._content = content
        self._path = Path(path).expanduser().absolute() if content is None else Path(path)
        self.memory_limit = _LINES_IN_MEMORY * options.max_line_bytes
        self.base_name = re.sub(r"(?i)\.(gz|gzip|bz2|xz|zst)$", "", self._path.name)
        self.suffix = Path(self.base_name).suffix.lower()
        # A pipe, such as the shell's `<(...)`, gives its bytes only once.
        is_readable = content is None and os.access(self._path, os.R_OK)
        if is_readable and (self._path.is_fifo() or self._path.is_char_device()):
            with self._path.open("rb") as pipe, tempfile.NamedTemporaryFile(delete=False) as copy:
                self._path = Path(copy.name)
                weakref.finalize(self, self._path.unlink, missing_ok=True)
                shutil.copyfileobj(pipe, copy)

    @cached_property
    def head(self) -> bytes:
        """The first bytes, unpacked."""
        return b"".join(islice(self.chunks(), 2))

    @property
    def ascii_head(self) -> str:
        """The file's start, whatever its encoding proves to be."""
        return self.head.decode("ascii", "ignore").replace("\0", "").replace("\r", "\n")

    def seekable(self) -> BinaryIO:
        """The file itself, or if it is compressed, its content."""
        with self._path.open("rb") as stream:
            is_plain = stream.read(len(self.head)) == self.head
        return self._path.open("rb") if is_plain else io.BytesIO(self.content())

    def _source(self) -> Path | BinaryIO:
        return self._path if self._content is None else io.BytesIO(self._content)

    def chunks(self) -> Iterator[bytes]:
        return unpacked(self._source(), self.name)

    def content(self) -> bytes:
        return b"".join(self.limited(self.chunks()))

    def limited(self, pieces: Iterable[AnyStr]) -> Iterator[AnyStr]:
        """For a reader that holds all of the file in memory."""
        size = 0
        for piece in pieces:
            self.check_size(size := size + len(piece))
            yield piece

    def check_size(self, size: int, first_advice: str = "") -> None:
        if size > self.memory_limit:
            raise OptionError(
                f"{self.name} would take more than the limit of {self.memory_limit} bytes in memory",
                f"{first_advice}split it, or raise {named('max_line_bytes')}; "
                f"this limit is {_LINES_IN_MEMORY} times that",
            )

    def check_length(self, what: str, *texts: str) -> None:
        """Hold texts that are not lines to the limit of a line. `what` starts the message."""
        if any(is_longer(text, self.options.max_line_bytes) for text in texts):
            raise too_long(what, self.options.max_line_bytes)

    def text(self, *, xml: bool = False, encoding: str | None = None) -> Iterator[str]:
        """`encoding` is the one that the file declares, which the caller's outranks."""
        return read_text(self._source(), self.name, self.options.encoding or encoding or None, xml=xml)

    def lines(self) -> Iterator[str]:
        return split_lines(self.text(), self.name, self.options.max_line_bytes)

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")


def structure_of(file: CorpusFile) -> str | None:
    """What a file is, unless it is plain lines of text."""
    if (kind := markup_of(file)) or not holds_pairs(file):
        return kind
    return {".tsv": "a table", ".csv": "a table", ".tmx": "TMX"}.get(file.suffix, "JSON Lines")


def holds_pairs(file: CorpusFile) -> bool:
    if file.suffix in (".tmx", ".jsonl", ".ndjson") or re.match(PARQUET_START, file.head):
        return True
    separators = {".tsv": "\t", ".csv": ",;\t"}.get(file.suffix, "")
    start = "\n".join(islice(file.lines(), _SAMPLE_LINES))
    lines = list(filter(None, _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), start).split("\n")))
    return bool(lines) and any(all(separator in line for line in lines) for separator in separators)


def markup_of(file: CorpusFile) -> str | None:
    start = "\n".join(line[:2000] for line in islice(file.lines(), _SAMPLE_LINES)).strip()
    for kind, (sure_sign, suffixes, weak_sign) in _KINDS.items():
        if re.match(sure_sign, start) or (
            file.suffix[1:] in suffixes.split() and re.search(weak_sign, start)
        ):
            return kind
    return None
