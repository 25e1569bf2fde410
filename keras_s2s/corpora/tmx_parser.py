"""Stream the translation units of a TMX file. Nothing outside the file is ever opened."""

import html.entities
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from keras_s2s.corpora.decoding import UndecodableError
from keras_s2s.corpora.file import CorpusFile

# These hold the original document's formatting codes, not its text.
_CODE_ELEMENTS = frozenset({"bpt", "ept", "it", "ph", "ut"})
_BREAK_CODE = re.compile(r"\s*(<br\b|\\n|\\line|\\tab|\s$)", re.IGNORECASE)
# XML forbids these, but translation tools write them.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Unit(NamedTuple):
    line: int
    languages: tuple[str, ...]
    texts: list[str]


class TmxParser:
    """Good for one pass. `source_language` is known once the first unit has been read."""

    def __init__(self, file: CorpusFile) -> None:
        self.source_language: str | None = None
        self._file = file
        self._finished: list[Unit] = []
        self._seen_root = False
        self._unit_line = 0
        self._language = ""
        self._languages: list[str] = []
        self._texts: list[str] = []
        self._segment: list[str] | None = None
        self._segment_size = 0
        self._code_depth = 0
        self._lines_skipped = 0

        # The text is decoded before it gets here, so the declared encoding no longer applies.
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.ExternalEntityRefHandler = self._external_entity
        self._parser.SkippedEntityHandler = self._undeclared_entity

    def units(self) -> Iterator[Unit]:
        started = False
        try:
            for piece in self._file.text(xml=True):
                if not started:  # XML allows nothing before its declaration, not even a blank line.
                    self._lines_skipped += piece.count("\n", 0, len(piece) - len(piece.lstrip()))
                    piece = piece.lstrip()
                    started = bool(piece)
                self._parser.Parse(_CONTROLS.sub(lambda match: " " * (match[0] in "\v\f"), piece), False)
                yield from self._finished
                self._finished.clear()
            self._parser.Parse("", True)
        except UndecodableError as error:
            self._fail(str(error))
        except expat.ExpatError as error:
            self._fail(f"not well-formed XML: {expat.ErrorString(error.code)}")
        yield from self._finished

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._lines_skipped

    def _fail(self, cause: str) -> NoReturn:
        raise self._file.error(self._line, cause) from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if not self._seen_root and tag.lower() != "tmx":
            self._fail(f"this XML is not TMX: it starts with <{tag}>")
        self._seen_root = True
        if tag == "seg":
            self._segment, self._segment_size = [], 0
        elif tag == "tuv":
            self._language = attributes.get("xml:lang") or attributes.get("lang") or ""
            if not self._language:
                self._fail("<tuv> has no xml:lang")
        elif tag == "tu":
            self._unit_line, self._languages, self._texts = self._line, [], []
        elif tag in _CODE_ELEMENTS:
            self._code_depth += 1
        elif tag == "header" and attributes.get("srclang", "*all*").lower() != "*all*":
            self.source_language = attributes["srclang"]

    def _end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "seg" and self._segment is not None:
            self._languages.append(self._language)
            self._texts.append("".join(self._segment))
            self._segment = None
        elif tag == "tu":
            self._finished.append(Unit(self._unit_line, tuple(self._languages), self._texts))
        elif tag in _CODE_ELEMENTS:
            self._code_depth -= 1

    def _characters(self, text: str) -> None:
        if self._segment is None:
            return
        self._segment_size += len(text.encode())
        if self._segment_size > self._file.options.max_line_bytes:
            self._fail(f"a segment is longer than the limit of {self._file.options.max_line_bytes} bytes")
        if not self._code_depth:
            self._segment.append(text)
        elif _BREAK_CODE.match(text):
            self._segment.append(" ")

    def _external_entity(
        self, _context: str, _base: str | None, location: str | None, _id: str | None
    ) -> int:
        self._fail(
            f"refers to the external entity {location!r}, which is never read; put its text in the file"
        )

    def _undeclared_entity(self, name: str, _is_parameter: bool) -> None:
        if (text := html.entities.html5.get(f"{name};")) is None:
            self._fail(f"the entity &{name}; is not defined in the file")
        self._characters(text)
