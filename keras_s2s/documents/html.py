"""A web page, or a part of one. turbohtml finds its tags as a browser does, in linear time."""

import html
import re
from collections.abc import Iterator

from babel import Locale, UnknownLocaleError
from turbohtml import TokenType, tokenize

from keras_s2s.documents.document import Document
from keras_s2s.documents.elements import (
    FRONT_MATTER,
    SPACES,
    TEMPLATE,
    TEMPLATES,
    Attribute,
    Elements,
    Tag,
    read_tag,
    references,
    without_templates,
)
from keras_s2s.documents.piece import WORDS, Mark, Part, Piece
from keras_s2s.text.languages import same_language
from keras_s2s.text.marks import ASIDE, BREAK, CUT
from keras_s2s.text.masking import Mask, Pass, Rule

_SHOWN = re.compile(
    r"alt|title|placeholder|label|abbr|summary|aria-(?:label|placeholder|valuetext|(?:role)?description)"
)
_SHOWN_META = re.compile(r"description|keywords|(?:og|twitter):(?:title|description|image:alt)")
_CHARSET = re.compile(
    rb"""(?is)<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w.:-]+)"""
)
_CHARSET_WITHIN = 65_536
# The tokenizer would skip what these hold, as a browser that runs scripts does.
_FALLBACKS = re.compile(r"(?i)(?<=[</])no(?=script|frames)")
# It would also take all that follows <script/> for a script.
_EMPTY_IN_XML = re.compile(r"<(?=(?:script|style|title|textarea|iframe)\b[^<>]*/>).")
_UNFINISHED_TAG = re.compile(r"</?[A-Za-z]|</>")


def declared_encoding(content: bytes) -> str | None:
    """As a browser takes it: Latin-1 means Windows' superset, and what reads as ASCII is not UTF-16."""
    label = next(filter(None, _CHARSET.findall(content[:_CHARSET_WITHIN])), b"").decode().lower()
    if re.fullmatch(r"iso[-_]?8859-1|latin-?1|(?:us-)?ascii", label):
        return "cp1252"
    return "utf-8" if label.startswith("utf") else label or None


class _Text(Piece):
    passes = (TEMPLATES, *SPACES)
    before = ""  # what its tag needs, once the text is another

    def escaped(self, text: str) -> str:
        return without_templates(html.escape(text, quote=False))

    def written(self, parts: list[Part]) -> str:
        return f"{self.before}{super().written(parts)}"


class _Value(_Text):
    # A tooltip shows its line ends.
    passes = (TEMPLATES, Pass(Rule(Mask(r"[\r\n]", BREAK)), needs=r"[\r\n]"))

    def __init__(self, source: str, attribute: Attribute) -> None:
        _, start, end, self._quote = attribute
        super().__init__(source, start, end, references(source, start, end))

    def escaped(self, text: str) -> str:
        quote = self._quote or '"'
        return super().escaped(text).replace(quote, html.escape(quote))

    def written(self, parts: list[Part]) -> str:
        value = super().written(parts)
        return value if self._quote else '"{}"'.format(value.replace('"', "&quot;"))


def read(document: Document) -> None:
    source, marks, done = document.source, list[Mark](), 0
    # The same places as in the source, without a template's code, whose < and > are no part of a tag.
    plain = TEMPLATE.sub(lambda code: "_" * len(code[0]), source)
    if front := FRONT_MATTER.match(source):
        marks.append(Mark(0, done := front.end(), CUT))
        plain = " " * done + plain[done:]
    elements, options, own_language = Elements(marks), set(), document.source_lang

    def add_text(start: int, end: int) -> None:
        if not elements.translates:
            marks.extend([Mark(start, end, CUT)] * (start < end))
        elif broken := _UNFINISHED_TAG.search(plain, start, end):
            marks.extend([*references(source, start, broken.start()), Mark(broken.start(), end, BREAK)])
        else:
            marks.extend(references(source, start, end))

    for start, end, is_tag in _markup(
        _EMPTY_IN_XML.sub("<x", plain) if ".xhtml" in document.name.lower() else plain
    ):
        add_text(done, start)
        done = end
        document.check_depth(start, len(elements.open))
        if not is_tag:  # React puts an empty comment between a text and its values.
            marks.append(Mark(start, end, ASIDE if source[start:end] == "<!-- -->" else BREAK))
            continue
        tag = read_tag(plain, start, end)
        language = tag.value("lang") or tag.value("xml:lang")
        if tag.name == "html" and not tag.closes:
            own_language = own_language or language
            _set_language(document, tag)
        is_other = tag.name not in ("html", "body") and language[:1].isalpha() and own_language
        if elements.add(tag, is_foreign=bool(is_other) and not same_language(language, own_language)):
            _read_attributes(document, tag)
        if tag.name == "option" and not tag.closes and "value" not in tag.attributes:
            options.add(end)
    add_text(done, len(source))
    for start, end, inside in _between_cuts(marks, len(source)):
        if not WORDS.search(source, start, end):
            continue
        if start not in options:
            document.add(_Text(source, start, end, inside))
        elif not TEMPLATE.search(source, start, end):
            document.add(_option(source, start, end, inside))
        elif WORDS.search(plain, start, end):
            document.doubt(start, "for_a_person")


def _markup(source: str) -> Iterator[tuple[int, int, bool]]:
    """Where each tag, comment and declaration is, and whether it is a tag."""
    source = _FALLBACKS.sub("x-", source).replace("\r", " ")
    lines = [0, *(match.end() for match in re.finditer("\n", source))]
    for token in tokenize(source, capture_source=True, capture_attributes=False):
        if token.source is not None:
            start = lines[token.line - 1] + token.col
            yield start, start + len(token.source), token.type in (TokenType.START_TAG, TokenType.END_TAG)


def _between_cuts(marks: list[Mark], length: int) -> Iterator[tuple[int, int, list[Mark]]]:
    start, inside = 0, list[Mark]()
    for mark in (*marks, Mark(length, length, CUT)):
        if mark.sign == CUT:
            yield start, mark.start, inside
            start, inside = mark.end, []
        else:
            inside.append(mark)


def _option(source: str, start: int, end: int, marks: list[Mark]) -> Piece:
    """With no `value`, a form sends an option's text. So the old text becomes its value."""
    piece = _Text(source, start - 1, end, [Mark(start - 1, start, BREAK), *marks])
    piece.before = ' value="{}"'.format(" ".join(source[start:end].split()).replace('"', "&quot;"))
    return piece


def _read_attributes(document: Document, tag: Tag) -> None:
    names = [] if tag.name in ("link", "style") else list(filter(_SHOWN.fullmatch, tag.attributes))
    if tag.name == "meta" and _SHOWN_META.fullmatch(tag.value("name") or tag.value("property")):
        names.append("content")
    if tag.name == "input" and tag.value("type") in ("submit", "reset", "button") and tag.value("value"):
        if tag.value("type") == "submit" and "name" in tag.attributes:  # The form sends its value.
            document.doubt(tag.start, "for_a_person")
        else:
            names.append("value")
    for name in filter(tag.attributes.__contains__, names):
        document.add(_Value(document.source, tag.attributes[name]))
    if tag.name != "html":
        is_language = tag.name == "meta" and tag.value("http-equiv") == "content-language"
        for name in ("lang", "xml:lang", *["content"] * is_language):
            if tag.value(name)[:1].isalpha() and document.target_lang:
                _set(document, tag, name, document.target_lang.replace("_", "-"))


def _set_language(document: Document, root: Tag) -> None:
    if not document.target_lang:
        return
    language = document.target_lang.replace("_", "-")
    for name in ("lang", *{"xml:lang"}.intersection(root.attributes)):
        _set(document, root, name, language)
    try:
        direction = Locale.parse(language, sep="-").text_direction
    except (UnknownLocaleError, ValueError):
        return
    if (root.value("dir") or "ltr") == {"ltr": "rtl", "rtl": "ltr"}[direction]:
        _set(document, root, "dir", direction)


def _set(document: Document, tag: Tag, name: str, value: str) -> None:
    value, old = html.escape(value), tag.attributes.get(name)
    if old is None:
        document.replace(place := tag.start + 1 + len(tag.name), place, f' {name}="{value}"')
    elif not TEMPLATE.search(document.source, old.start, old.end):
        document.replace(old.start, old.end, f'="{value}"' if old.quote is None else value)
