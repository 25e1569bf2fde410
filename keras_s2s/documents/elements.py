"""What HTML's tags are to the sentence around them, in a page, in Markdown or in a program's message."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from keras_s2s.documents.piece import Mark, cover, escaped_character
from keras_s2s.text.marks import ASIDE, BREAK, CLOSE, CUT, OPEN, WORD
from keras_s2s.text.masking import Mask, Pass, Rule


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BLOCKS = _names(
    "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li listing main menu "
    "nav ol p pre search section summary table tbody td tfoot th thead tr ul xmp"
)
_APART = _BLOCKS | _names(
    "audio base button canvas col colgroup datalist frame frameset iframe link meta noembed noframes "
    "noscript object optgroup option plaintext script select style template textarea title video"
)
_PICTURES = _names("area embed img input param source svg track")
_VOID = _PICTURES - {"svg"} | _names("base br col frame hr link meta wbr")
_CODE = _names("code iframe kbd listing math noembed plaintext pre samp script style svg textarea tt var xmp")
# An end tag may be left out before these, but not from inside a further list or table.
_ENDS = {
    name: _names(ended)
    for names, ended in [("a", "a"), ("li", "li"), ("dt dd", "dt dd"), ("td th", "td th"), ("tr", "tr td th")]
    for name in names.split()
} | {"option": _names("option"), "optgroup": _names("option optgroup"), "body": _names("head")}
_SCOPES = _names("button dl menu object ol select svg table template ul")

_NAME = re.compile(r"<(/?)([^\s/>]*)")
_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""", re.A)
_REFERENCE = re.compile(r"&#?\w{1,32};?", re.A)


def _between(start: str, end: str) -> str:
    return rf"{start}(?:(?!{start}|{end})[\s\S])*+{end}"


# Of Jinja, Liquid, Hugo, PHP, ERB and their like. A value is a word, and a statement must keep its place.
_VALUE = "|".join(
    [r"\{\{(?![<%#/^]|-?\s*(?:if|else|end|range|with)\b)[^{}\n]*+\}\}", _between("<[%?]=", "[%?]>")]
)
_STATEMENT = "|".join(
    [r"\{\{[^{}]*+\}\}", *map(_between, [r"\{%", r"\{# ", r"<\?", "<%"], [r"%\}", r"#\}", r"\?>", "%>"])]
)
TEMPLATE = re.compile(f"{_VALUE}|{_STATEMENT}")
TEMPLATES = Pass(Rule(Mask(_VALUE, WORD)), Rule(Mask(_STATEMENT, BREAK)), needs="[{<]")
# Of a site generator's page. A Markdown parser's own option would also take what stands between two rules.
FRONT_MATTER = re.compile(r"(?s)\s*(---|\+\+\+)[ \t]*\r?\n(?:.*?\n)??(?:\1|\.\.\.)[ \t]*(?![^\r\n])")
# A browser shows any run of spaces as one, so three that are still there are layout.
SPACES = [
    Pass(Rule(Mask(r"[ \t\r\n\f]{2,}|[\t\r\n\f]", " "))),
    Pass(Rule(Mask(r"\s{3,}", BREAK)), needs=r"[^\S ]"),
]


def without_templates(text: str) -> str:
    """The model's words, in which no template's code can start."""
    return re.sub(r"\{(?=[{%#])", "&#123;", text)


class Attribute(NamedTuple):
    value: str
    start: int  # of its value, or where one would follow its name
    end: int
    quote: str | None  # empty for a value without quotes, and None for no value


class Tag(NamedTuple):
    name: str
    start: int
    end: int
    closes: bool
    is_empty: bool
    attributes: dict[str, Attribute]

    def value(self, name: str) -> str:
        return self.attributes[name].value.strip().lower() if name in self.attributes else ""


def read_tag(source: str, start: int, end: int) -> Tag:
    """The parsers tell where a tag is, but not where its attributes are."""
    head = _NAME.match(source, start, end)
    assert head
    name, attributes, last = head[2].lower(), dict[str, Attribute](), head.end()
    for match in _ATTRIBUTE.finditer(source, head.end(), end - 1):
        group, last = match.lastindex or 1, match.end()
        if group == 1:
            found = Attribute("", last, last, None)
        else:
            found = Attribute(html.unescape(match[group]), *match.span(group), ['"', "'", ""][group - 2])
        attributes.setdefault(match[1].lower(), found)
    is_empty = name in _VOID or (source[end - 2] == "/" and last < end - 1)
    return Tag(name, start, end, bool(head[1]), is_empty, attributes)


def references(source: str, start: int, end: int) -> Iterator[Mark]:
    for match in _REFERENCE.finditer(source, start, end):
        if (meaning := html.unescape(match[0])) != match[0] or meaning.endswith(";"):
            yield escaped_character(*match.span(), meaning)


class _Element(NamedTuple):
    name: str
    mark: Mark
    translates: bool


class Elements:
    """Adds a mark to `marks` for each tag. A tag that ends the sentence is a CUT.

    Outside a page, a tag that is never closed, as in "give <your-name>", is an `unclosed` WORD.
    """

    def __init__(self, marks: list[Mark], unclosed: str = BREAK) -> None:
        self._marks, self._unclosed = marks, unclosed
        self.open: list[_Element] = []

    @property
    def translates(self) -> bool:
        """Whether text that came now would be prose."""
        return not self.open or self.open[-1].translates

    def add(self, tag: Tag, is_foreign: bool = False) -> bool:
        """Gives whether the tag's attributes are to be translated."""
        if tag.closes:
            self._close(tag)
            return False
        self._end_implied(tag.name)
        wish = tag.value("translate") if "translate" in tag.attributes else None
        is_kept = is_foreign or wish == "no" or "notranslate" in tag.value("class").split()
        translates = not is_kept and (self.translates or wish in ("yes", ""))
        sign = WORD if tag.is_empty else self._unclosed
        sign = CUT if tag.name in _APART else ASIDE if tag.name in _PICTURES else sign
        self._marks.append(mark := Mark(tag.start, tag.end, BREAK if tag.name == "br" else sign))
        if not tag.is_empty:
            self.open.append(_Element(tag.name, mark, translates and tag.name not in _CODE))
        return translates

    def _end_implied(self, name: str) -> None:
        ended = _ENDS.get(name, frozenset()) | ({"p"} if name in _BLOCKS else set())
        for depth in reversed(range(len(self.open))) if ended else ():
            if self.open[depth].name in _SCOPES:
                break
            if self.open[depth].name in ended:
                del self.open[depth:]

    def _close(self, tag: Tag) -> None:
        names = [element.name for element in self.open]
        element = None
        if tag.name in names:
            depth = len(names) - 1 - names[::-1].index(tag.name)
            element, *_ = self.open[depth:]
            del self.open[depth:]
        if tag.name in _APART or not element:
            self._marks.append(Mark(tag.start, tag.end, CUT if tag.name in _APART else BREAK))
        elif self.translates and not element.translates:
            cover(self._marks, element.mark.start, tag.end, ASIDE if tag.name in _PICTURES else WORD)
        else:
            element.mark.sign = OPEN
            self._marks.append(Mark(tag.start, tag.end, CLOSE))
