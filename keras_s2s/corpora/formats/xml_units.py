"""What TMX and XLIFF share: a stream of translation units, and the inline codes in their segments.

Nothing outside the file is ever opened.
"""

import html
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
# The kinds that the standards and the tools name, and the codes of HTML, Word, memoQ, RTF and C.
_SPACE_KIND = re.compile(r"(?i)(xlf:|x-)?(lb|[pc]b|br|tab|nbsp|space|line-?break)")
_SPACE_CODE = re.compile(
    r"""(?ix)\s*(<(\w+:)?(br|cr|tab|line-break)\b|<text:s\b|<mq:ch\ val="(nbsp|tab|\s)"
    |(\\[nrt~])+\s*$|\\(line|tab|par)\b|\s$)"""
)
# Any other code that opens, closes or styles something. A picture may stand for a word.
_MARKUP = re.compile(r"(?is)\s*(<(?!img\b|.*/>\s*$)|\{\\|\}|\\(-|[bi]0?|ul\w*|[a-z]+\d+)(?![a-z]))")
_PLACEHOLDER = re.compile(r"%\S+|[$#%]?\{[^\\]+\}|\$\w+\$?")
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
    """For the segments of one unit. Codes become tags with the same number on each side, or else only those
    that stand for a word are kept, as placeholders.
    """

    def __init__(self, keep: bool, originals: Iterable[Element]) -> None:
        """XLIFF 2 keeps what its codes stand for apart, in `originals`."""
        self._keep = keep
        self._originals = {data.get("id", ""): data.text or "" for data in originals}
        self._numbers: dict[object, int] = {}
        self._is_word: dict[int, bool] = {}  # by number, as the first segment shows it

    def text(self, segment: Element) -> str:
        self._seen: Counter[object] = Counter()
        self._open: dict[str | None, int] = {}
        parts: list[str] = []
        pending = _contents(segment)
        while pending:  # Not by recursion, as elements may nest to any depth.
            item = pending.pop()
            if isinstance(item, str):
                parts.append(item)
            elif (tag := tag_of(item)) in _CODES:
                parts.append(self._code(item, _CODES[tag], _stands_apart(parts[-1], item.tail or "")))
            elif tag == "cp" and _CODE_POINT.fullmatch(point := item.get("hex", "")):
                parts.append(chr(int(point, 16)))
            elif tag in _AROUND_TEXT and self._keep:
                number = self._number(item)
                pending += [f"</{number}>", *_contents(item), f"<{number}>"]
            elif item.get("mtype") != "x-sdl-deleted":  # Trados keeps deleted text as a tracked change.
                pending += _contents(item)
        return "".join(parts)

    def _code(self, code: Element, form: str, stands_apart: bool) -> str:
        signs = ["".join(code.itertext()), self._originals.get(code.get("dataRef", ""), "")]
        signs += [code.get(name, "") for name in ("equiv-text", "disp", "equiv")]
        signs = [html.unescape(sign) for sign in signs if sign]
        kinds = (code.get(name, "") for name in ("type", "ctype", "subType"))
        if any(map(_SPACE_KIND.fullmatch, kinds)) or any(map(_SPACE_CODE.match, signs)):
            return " "
        if not self._keep:
            is_single = tag_of(code) in ("ph", "x")
            return self._word(code, next(iter(signs), "").strip(), stands_apart) if is_single else ""
        # TMX pairs a start with its end by `i`, XLIFF 1 by `rid` or `id`, and XLIFF 2 by `startRef`.
        link = next(filter(None, map(code.get, ("i", "rid", "startRef", "id"))), None)
        number = (self._open.get(link) if form == "</{}>" else None) or self._number(code)
        if form == "<{}>":
            self._open[link] = number
        return form.format(number)

    def _word(self, code: Element, native: str, stands_apart: bool) -> str:
        """Dropping a code that stands for a word would leave a broken sentence on both sides."""
        if _MARKUP.match(native):
            return ""
        if _PLACEHOLDER.fullmatch(native) or len(native) == 1:
            return native
        number, is_text = self._number(code), bool(native) and not native.startswith("<")
        return f"{{{number}}}" if self._is_word.setdefault(number, is_text or stands_apart) else ""

    def _number(self, code: Element) -> int:
        """The sides agree on a code by its name, or else by its content and how often that has come."""
        kind = tag_of(code), code.get("x") or code.get("id") or "".join(code.itertext())
        self._seen[kind] += 1
        return self._numbers.setdefault((kind, self._seen[kind]), len(self._numbers) + 1)


def _stands_apart(before: str, after: str) -> bool:
    """As a word does: with a space on one side, and no letter or digit on either."""
    neighbours = before[-1:] + after[:1]
    return bool(re.search(r"\s", neighbours)) and not re.search(r"\w", neighbours)


def _contents(element: Element) -> list[str | Element]:
    """From the last to the first."""
    return [*(part for child in reversed(element) for part in (child.tail or "", child)), element.text or ""]
