"""What TMX and XLIFF share: a stream of translation units, and the inline codes in their segments.

Nothing outside the file is ever opened.
"""

import html.entities
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, XMLParser, iterparse

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import too_long

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_INHERITED = frozenset({"srcLang", "trgLang", "source-language", "target-language", "translate"})
# XML forbids control characters, also as references such as &#xB;, but translation tools write both.
_BREAKS = re.compile(r"[\v\f]|&#(?:x0*[bcBC]|0*1[12]);")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]|&#(?:x0*(?i:[0-8ef]|1[\da-f])|0*(?:[0-8]|1[4-9]|2\d|3[01]));")
_BEFORE_UNIT = re.compile(r"(?=<(?:tu|trans-unit|unit)[\s>])")
_UNFINISHED_REFERENCE = re.compile(r"(&#?\w{0,16})\Z")

# What these hold is code, not text.
_CODES = {
    **dict.fromkeys(["bpt", "bx", "sc"], "<{}>"),
    **dict.fromkeys(["ept", "ex", "ec"], "</{}>"),
    **dict.fromkeys(["ph", "x", "it", "ut"], "<{}/>"),
}
_AROUND_TEXT = ("g", "pc", "hi")
_BREAK_CODE = re.compile(r"\s*(<br\b|\\n|\\line|\\tab|\s$)", re.IGNORECASE)
_CODE_POINT = re.compile(r"0*(10|[\da-f])?[\da-f]{1,4}", re.IGNORECASE)


class Unit(NamedTuple):
    line: int
    element: Element
    attributes: dict[str, str]  # those that XLIFF hands down from the elements around it


class _XmlParts:
    """What the parser reads. It gets a unit at a time, since its elements do not know their line."""

    def __init__(self, file: CorpusFile) -> None:
        self.line = 1  # on which the latest part starts
        self.skipped_lines = 0
        self._parts = self._read_parts(file)

    def read(self, _size: int = -1) -> str:
        return next(self._parts, "")

    def _read_parts(self, file: CorpusFile) -> Iterator[str]:
        started, since_tag, limit = False, 0, file.options.max_line_bytes
        for piece in _without_controls(file):
            if not started:  # XML allows nothing before its declaration, not even a blank line.
                self.skipped_lines += piece.removesuffix(piece.lstrip()).count("\n")
                self.line, piece = 1 + self.skipped_lines, piece.lstrip()
                started = bool(piece)
            # The parser would hold all of an endless segment. A byte of text may be written as "&#x41;".
            since_tag = 0 if "<" in piece else since_tag + len(piece)
            if since_tag > len("&#x41;") * limit:
                raise too_long(f"{file.name}, line {self.line}: a segment is", limit)
            for part in filter(None, _BEFORE_UNIT.split(piece)):
                yield part
                self.line += part.count("\n")


def _without_controls(file: CorpusFile) -> Iterator[str]:
    held = ""
    for piece in file.text(xml=True):
        # A piece may end in the middle of a reference.
        piece, held, *_ = *_UNFINISHED_REFERENCE.split(held + piece), ""
        yield _CONTROLS.sub("", _BREAKS.sub(" ", piece))
    yield held


def read_units(file: CorpusFile, root: str, tags: tuple[str, ...]) -> Iterator[Unit]:
    """Each element with one of `tags`. It is forgotten once the next is asked for."""
    source, parser = _XmlParts(file), XMLParser()
    # Tools write &nbsp; and the like, and leave them to a DTD.
    parser.entity.update((name.rstrip(";"), text) for name, text in html.entities.html5.items())
    parents: list[Unit] = []
    try:
        for event, element in iterparse(source, ["start", "end"], parser):
            tag = tag_of(element)
            if event == "start":
                if not parents and tag.lower() != root:
                    raise file.error(source.line, f"this XML is not TMX or XLIFF: it starts with <{tag}>")
                inherited = parents[-1].attributes if parents else {}
                own = {name: value for name, value in element.items() if name in _INHERITED}
                parents.append(Unit(source.line, element, inherited | own if own else inherited))
                continue
            unit = parents.pop()
            if tag in tags:
                yield unit
                parents[-1].element.remove(element)
    except ParseError as error:
        cause = str(error).partition(": line")[0]
        raise file.error(error.position[0] + source.skipped_lines, f"not well-formed XML: {cause}") from None


def tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def segment_texts(
    file: CorpusFile, line: int, segments: Iterable[Element], originals: Iterable[Element] = ()
) -> list[str]:
    """The texts of one unit's segments, in which elements stand for markup and placeholders."""
    texts = [*map(_InlineCodes(file.options.keep_tags, originals).text, segments)]
    file.check_length(f"{file.name}, line {line}: a segment is", *texts)
    return texts


class _InlineCodes:
    """For the segments of one unit. Codes are dropped, or become tags with the same number on each side."""

    def __init__(self, keep: bool, originals: Iterable[Element]) -> None:
        """XLIFF 2 keeps what its codes stand for apart, in `originals`."""
        self._keep = keep
        self._originals = {data.get("id", ""): data.text or "" for data in originals}
        self._numbers: dict[object, int] = {}

    def text(self, segment: Element) -> str:
        self._seen: Counter[object] = Counter()
        self._open: dict[str | None, int] = {}
        parts, pending = [], _contents(segment)
        while pending:  # Not by recursion, as elements may nest to any depth.
            item = pending.pop()
            if isinstance(item, str):
                parts.append(item)
            elif (tag := tag_of(item)) in _CODES:
                parts.append(self._code(item, _CODES[tag]))
            elif tag == "cp" and _CODE_POINT.fullmatch(point := item.get("hex", "")):
                parts.append(chr(int(point, 16)))
            elif tag in _AROUND_TEXT and self._keep:
                number = self._number(item)
                pending += [f"</{number}>", *_contents(item), f"<{number}>"]
            elif item.get("mtype") != "x-sdl-deleted":  # Trados keeps deleted text as a tracked change.
                pending += _contents(item)
        return "".join(parts)

    def _code(self, code: Element, form: str) -> str:
        signs = [*code.itertext(), *(code.get(name, "") for name in ("equiv-text", "equiv", "disp"))]
        signs.append(self._originals.get(code.get("dataRef", ""), ""))
        is_break = code.get("ctype") == "lb" or code.get("subType") == "xlf:lb"
        if is_break or any(map(_BREAK_CODE.match, signs)):
            return " "
        if not self._keep:
            return ""
        # TMX pairs a start with its end by `i`, XLIFF 1 by `rid` or `id`, and XLIFF 2 by `startRef`.
        link = next(filter(None, map(code.get, ("i", "rid", "startRef", "id"))), None)
        number = (self._open.get(link) if form == "</{}>" else None) or self._number(code)
        if form == "<{}>":
            self._open[link] = number
        return form.format(number)

    def _number(self, code: Element) -> int:
        """The sides agree on a code by its name, or else by its content and how often that has come."""
        kind = tag_of(code), code.get("x") or code.get("id") or "".join(code.itertext())
        self._seen[kind] += 1
        return self._numbers.setdefault((kind, self._seen[kind]), len(self._numbers) + 1)


def _contents(element: Element) -> list[str | Element]:
    """From the last to the first."""
    return [*(part for child in reversed(element) for part in (child.tail or "", child)), element.text or ""]
