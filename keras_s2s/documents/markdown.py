"""CommonMark with GitHub's extensions. pyromark gives the place of every inline mark."""

import html
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyromark
from pyromark import Options

from keras_s2s.documents import html as pages
from keras_s2s.documents.document import Document
from keras_s2s.documents.elements import (
    FRONT_MATTER,
    SPACES,
    TEMPLATES,
    Elements,
    read_tag,
    without_templates,
)
from keras_s2s.documents.piece import Mark, Part, Piece, cover, escaped_character
from keras_s2s.text.marks import ASIDE, BREAK, CLOSE, OPEN, RANGE, WORD
from keras_s2s.text.masking import Mask, Pass, Rule

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
# Code that CommonMark would take for prose: a block of maths, Jekyll's and Hugo's, and mkdocstrings' options.
_FOREIGN_CODE = re.compile(
    r"""(?mx) ^[ \t]*\$\$[ \t]*\r?\n (?:(?![ \t]*(?:\$\$|```|\r?$)).*\n)*+ [ \t]*\$\$[ \t]*(?=\r?$)
    | ^[ \t]*\{[%{]<?[ ]*highlight\b (?:(?!```|(?:end|/|[%<][ ]*)highlight)[\s\S])*+ (?:end|/)highlight.*
    | ^:::[ ]+[\w.]+[ \t]*\r?\n (?=[ \t]+\w+:) (?:[ \t]+\S.*\n?)*+"""
)
_OPENERS = {"Emphasis": 1, "Strong": 2, "Strikethrough": 1, "Link": 1, "Image": 2}  # with their lengths
_SIGNS = {"Code": WORD, "InlineMath": WORD, "FootnoteReference": ASIDE, "SoftBreak": "\n"}
_SIGNS |= dict.fromkeys(["HardBreak", "DisplayMath"], BREAK)
_FRAMES = {"Heading": "# {}", "TableCell": "| {} |\n|-|"}
_FRAGMENT = re.compile(r"""(?:\]\(<?|\]: *<?|href=["']?)#([^\s()<>"']+)""")
_NEXT_LINE = re.compile(r"(?:\r\n?|\n)[ \t>]*")

_LINE = f"[^\n{BREAK}]"
_DIRECTIVE = rf"(?<!{_LINE})(?::::|!!!|\?\?\?|\[!\w|\[TOC\]|=== |--8<--|\|)"
_EXTENSIONS = Pass(
    # What site generators read in a paragraph: admonitions, attribute lists, definitions and wiki links.
    Rule(Mask(rf"{_DIRECTIVE}(?={_LINE}*?\w \W?\w){_LINE}*", BREAK), warning="untranslated"),
    Rule(Mask(rf"{_DIRECTIVE}{_LINE}*|\{{(?::| ?[.#][A-Za-z])[^{{}}\n]*\}}|\n: +", BREAK)),
    Rule(Mask(r"\[\[[^\[\]\n]*\]\]", WORD)),
    # GitHub makes a link of a bare address, in which nothing may be escaped.
    Rule(Mask(rf"(?<!\w)(?:https?://|www\.)[^\s<{RANGE}]*[^\s<{RANGE}.,:;!?'\")]", WORD)),
    needs=r"[:!?\[=<|{.]",
)
# Each alternative ends in the character to escape.
_SPECIAL = re.compile(r"[`*_\[\]<>~${}]|^ *(?:[-+=#:(]|\d+[.)](?!\S))|[!#](?= *\Z)")
_READ_AS_ESCAPE = re.compile(r"\\(?![^\W_]| )|&(?=#?\w+;)")


class _Event(NamedTuple):
    name: str
    edge: str  # "Start", "End", or empty for a leaf
    data: Any
    start: int
    end: int


class _Parser:
    def __init__(self, source: str) -> None:
        self._labels = {
            label.casefold() for label in pyromark.reference_definitions(source, options=_OPTIONS)
        }

    def _undefined(self, link: Any) -> tuple[str, str] | None:
        """[text][label] is a link even if another file defines it. So is what the whole document defines."""
        label = link["reference"].casefold()
        return (label, "") if label in self._labels or link["link_type"] != "Shortcut" else None

    def events(self, source: str) -> Iterator[_Event]:
        # It counts bytes, and a character has one more for each of these.
        further = [match.start() for match in re.finditer(rb"[\x80-\xbf]", source.encode())]
        event: Any
        for event, span in pyromark.events_with_range(
            source, options=_OPTIONS, broken_link_callback=self._undefined
        ):
            edge, (name, data) = "", _item(event)
            if name in ("Start", "End"):
                edge, (name, data) = name, _item(data)
            start, end = span["start"], span["end"]
            yield _Event(
                name, edge, data, start - bisect_left(further, start), end - bisect_left(further, end)
            )

    def markup(self, source: str) -> Counter[str]:
        """All but the words."""
        return Counter(
            f"{name} {data['dest_url'] if name in ('Link', 'Image') else data}"
            for name, edge, data, _, _ in self.events(source)
            if edge != "End" and name not in ("Text", "SoftBreak")
        )


def _item(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _Prose(Piece):
    passes = (TEMPLATES, _EXTENSIONS, *SPACES)

    def __init__(self, reader: "_Reader", start: int, end: int, marks: list[Mark], frame: str = "{}") -> None:
        super().__init__(reader.source, start, end, marks)
        self._parser, self._frame, self.anchors = reader.parser, frame, ""
        # A link whose text is its label must name that label, once its text is another.
        self._links = {}
        for mark in marks:
            if mark.end in reader.labels:
                label, added = reader.labels[mark.end]
                self.rewritten[mark.end - 1] = added
                self._links[f"[{label}][{label}]"] = f"[{label}]" + "[]" * (added[0] != "]")

    def written(self, parts: list[Part]) -> str | None:
        """The first way to write it that the parser finds the source's markup in, and no other."""
        wanted = self._markup(self.source[self.start : self.end])
        # At first it leaves the signs that the source has too, and those that are mostly punctuation.
        own = {*self.bare, *"-+=:(.)!"}
        parts = _with_spaces_outside(parts)
        unwrapped = [Part(" ") if _sign(part) == " " else part for part in parts]
        for kept, attempt in ((own, parts), (set(), parts), (set(), _with_room(unwrapped))):
            text = "".join(part.text if part.mark else _escaped(part.text, kept) for part in attempt)
            if self._links:
                text = re.sub(
                    r"\[[^\[\]]*\]\[[^\[\]]*\]", lambda link: self._links.get(link[0], link[0]), text
                )
            if self._markup(text) == wanted:
                return self.anchors + text
        return None

    def _markup(self, text: str) -> Counter[str]:
        return self._parser.markup(self._frame.format(_NEXT_LINE.sub("\n", text)))


def _escaped(text: str, kept: set[str]) -> str:
    text = without_templates(_READ_AS_ESCAPE.sub(r"\\\g<0>", text))
    text = _SPECIAL.sub(lambda one: one[0] if one[0][-1] in kept else f"{one[0][:-1]}\\{one[0][-1]}", text)
    return text if "|" in kept else text.replace("|", "&#124;")  # Some parsers split cells at \| too.


def _sign(part: Part) -> str:
    return part.mark.sign if part.mark else ""


def _with_spaces_outside(parts: list[Part]) -> list[Part]:
    """In "* word *", the stars are no marks."""
    parts = list(parts)
    for at in range(len(parts) - 1, 0, -1):
        left, right = parts[at - 1 : at + 1]
        if _sign(left) == OPEN and not right.mark and right.text[0].isspace() and right.text.strip():
            parts[at - 1 : at + 1] = Part(right.text[0]), left, Part(right.text.lstrip())
        elif _sign(right) == CLOSE and not left.mark and left.text[-1].isspace() and left.text.strip():
            parts[at - 1 : at + 1] = Part(left.text.rstrip()), right, Part(left.text[-1])
    return parts


def _with_room(parts: list[Part]) -> list[Part]:
    """Nor are they in "**Note:**text", or where two spans of code touch."""
    spaced = parts[:1]
    for part in parts[1:]:
        left = spaced[-1]
        ends = _sign(left) in (CLOSE, WORD) or (not left.mark and re.match(r"\w", left.text[-1]))
        starts = _sign(part) in (OPEN, WORD) or (not part.mark and re.match(r"\w", part.text))
        spaced += [Part(" "), part] if ends and starts and (left.mark or part.mark) else [part]
    return spaced


class _Reader:
    """Gathers the inline events of a block as marks, and makes a piece of them where the block ends."""

    def __init__(self, document: Document, parser: _Parser) -> None:
        self.document, self.source, self.parser = document, document.source, parser
        self.labels: dict[
            int, tuple[str, str]
        ] = {}  # by a link's end: its label, and what its last ] becomes
        self._fragments = defaultdict(list)  # that links in this file point at, by `_slug`
        for fragment in dict.fromkeys(map(unquote, _FRAGMENT.findall(self.source))):
            self._fragments[_slug(fragment)].append(fragment)
        self._slugs = Counter[str]()
        self._open: list[_Event] = []
        self._skipped = ""  # the element whose end is awaited, as it holds no prose
        self._done, self._is_in_admonition = 0, False
        self._reset()

    def _reset(self) -> None:
        self._start: int | None = None
        self._marks: list[Mark] = []
        self._words: list[str] = []
        self._elements = Elements(self._marks, unclosed=WORD)

    def take(self, event: _Event) -> None:
        name, edge, data, start, end = event
        if self._skipped:
            self._skipped = "" if name == self._skipped else self._skipped
            return
        self.document.check_depth(start, len(self._open) + len(self._elements.open))
        if name == "Link" and edge == "Start" and data["link_type"] in ("Autolink", "Email"):
            self._add(start, end, WORD)
            self._skipped = name
        elif name in _OPENERS:
            self._open_pair(event) if edge == "Start" else self._close_pair(self._open.pop())
        elif name == "Text":
            self._text(data, start, end)
        elif name == "InlineHtml" and re.match("</?[A-Za-z]", data):
            self._add(start, end)
            self._elements.add(read_tag(self.source, start, end))
        elif name in _SIGNS or name == "InlineHtml":
            self._words += [data] * (name == "Code")
            self._add(self._done if name == "SoftBreak" else start, end, _SIGNS.get(name, BREAK))
        elif name != "TaskListMarker":
            self._block(event)

    def _add(self, start: int, end: int, sign: str = "") -> None:
        if self._start is None:
            self._start = start
        elif self._marks and self._marks[-1].end == self._done and self._marks[-1].sign in ("\n", BREAK):
            self._marks[-1].end = start  # over the next line's indentation and its >
        self._marks += [Mark(start, end, sign)] * bool(sign)
        self._done = end

    def _text(self, text: str, start: int, end: int) -> None:
        is_escaped = start > self._done and self.source[start - 1] == "\\"
        self._add(start - is_escaped, end)
        if is_escaped:
            self._marks.append(Mark(start - 1, start + 1, text[0]))
        elif text != self.source[start:end] and start < end:
            self._marks.append(escaped_character(start, end, text))
        self._words += [text] * all(one.name != "Image" for one in self._open)

    def _width(self, pair: _Event) -> int:
        return _OPENERS[pair.name] + self.source.startswith("~~", pair.start)

    def _open_pair(self, pair: _Event) -> None:
        self._open.append(pair)
        self._add(pair.start, pair.start + self._width(pair), OPEN)

    def _close_pair(self, pair: _Event) -> None:
        name, _, link, start, end = pair
        if not link:
            self._add(end - self._width(pair), end, CLOSE)
            return
        closer, kind = self.source.index("]", self._done), link["link_type"]
        label = _NEXT_LINE.sub(" ", self.source[start + _OPENERS[name] : closer])
        if kind.startswith("Collapsed"):
            self.labels[end := closer + len("][]")] = label, f"{label}]"
        elif kind.startswith("Shortcut"):
            self.labels[end] = label, f"][{label}]"
        self._add(closer, end, CLOSE)
        if name == "Image":
            inside = cover(self._marks, start, end, ASIDE)
            self.document.add(_Prose(self, self._marks[-1].start, end, inside))
            self.labels.pop(end, None)

    def _block(self, event: _Event) -> None:
        if self._start is not None:
            block = self._open[-1]
            piece = _Prose(self, self._start, self._done, self._marks, _FRAMES.get(block.name, "{}"))
            if block.name == "Heading" and not block.data["id"]:
                piece.anchors = self._anchors("".join(self._words))
            self.document.add(piece)
            self._reset()
        if event.name == "HtmlBlock":
            block_of_html = Document(self.source[event.start : event.end], self.document.name, (None, None))
            pages.read(block_of_html)
            if block_of_html.pieces:
                self.document.doubt(event.start + min(one.place(0) for one in block_of_html.pieces), "html")
        if event.data == "Indented" and self._is_in_admonition:  # There, indenting makes no code.
            self.document.doubt(event.start, "untranslated")
        if event.edge == "Start":
            self._is_in_admonition = self.source.startswith(("!!! ", "???", "=== "), event.start)
        if event.name in ("CodeBlock", "HtmlBlock"):
            self._skipped = event.name
        elif event.edge == "Start":
            self._open.append(event)
        elif event.edge == "End":
            self._open.pop()

    def _anchors(self, heading: str) -> str:
        """A heading's address comes from its words, so one that a link points at keeps its old address."""
        slug = _slug(heading)
        earlier = self._slugs[slug]
        self._slugs[slug] += 1
        names = self._fragments.pop(f"{slug}{earlier or ''}", [])
        return "".join(f'<a id="{html.escape(name)}"></a>' for name in names)


def _slug(text: str) -> str:
    """Renderers differ in what they do with signs and spaces, so these are left out."""
    return re.sub(r"[\W_]", "", text.lower())


def read(document: Document) -> None:
    source = re.sub(r"\r(?!\n)", "\n", document.source)
    if front := FRONT_MATTER.match(source):
        source = "\n" * front.end() + source[front.end() :]
    source = _FOREIGN_CODE.sub(lambda code: re.sub(r"[^\r\n]", " ", code[0]), source)
    reader = _Reader(document, _Parser(source))
    for event in reader.parser.events(source):
        reader.take(event)
