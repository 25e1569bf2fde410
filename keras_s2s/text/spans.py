"""Finding the parts of a text that a translation must not change."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from keras_s2s.errors import UserError, named
from keras_s2s.text import marks
from keras_s2s.text.characters import UNSPACED

# Every pattern starts only where a run starts, or has a bound, so that the time stays linear.
_W = f"[^\\W{UNSPACED}]"
_NAME = f"(?:{_W}|-)"
_STEP = rf"(?:{_NAME}|\.+(?={_W})|\.\.?(?=[/\\]))++"
_START = rf"(?<!{_W})(?<![./\\+-])"
_IN_LINK = rf"""[^\s<>"“”«»`()\[\]{UNSPACED}]"""
_LINK_REST = rf"(?:{_IN_LINK}|[\w]|\({_IN_LINK}*+\))*(?<![.,;:!?'’*…])"
_PICTURES = "\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff"
_ATTRIBUTES = r"""(?:[^<>=]++|="[^"]{0,2000}+"|='[^']{0,2000}+'|=){0,200}+"""
# Of a Markdown link: an address with perhaps a title, or a reference.
_DESTINATION = r"""(?:\((?:[^()\s]|\([^()\s]*+\)){0,2000}+(?: "[^"\n]*+")?\)|\[[\w -]*+\])"""
_STRESS = r"(?:[*_]{1,3}+|~~)"
_END_OF_STRESS = rf"(?<=[^\s*_~]){_STRESS}(?![\w*~])"
# Comments, declarations and marks of footnotes, which are no words of the sentence beside them.
_ASIDE = r"<!--[\s\S]{0,1000}?-->|<[!?][^<>]*+>|\[(?:\^[\w-]++|\d{1,3})\](?!\()"
_ENDINGS = (
    "com|org|net|edu|gov|io|dev|app|info|eu|uk|txt|md|pdf|docx?|xlsx?|pptx?|od[tsp]|csv|tsv|json|xml|ya?ml"
    "|toml|ini|cfg|conf|log|html?|css|js|ts|py|sh|cpp"
    "|rs|java|exe|dll|zip|gz|tar|png|jpe?g|gif|svg|mp[34]|wav"
)


def _braces(depth: int) -> str:
    return rf"\{{(?:[^{{}}\n]++{'|' + _braces(depth - 1) if depth else ''})*+\}}"


KINDS = {
    "code": r"```[^`]{1,5000}```|``[^`\n]{1,1000}``|`[^`\n]{1,1000}`"
    r"|<(?P<verbatim>code|kbd|samp|pre|script|style)\b[^<>]*+>"
    r"(?:[^<]++|<(?!/?(?P=verbatim)\b))*+</(?P=verbatim)>",
    "tag": rf"{_ASIDE}|</?(?P<element>[A-Za-z][\w:.-]*+|\d++)(?:\s{_ATTRIBUTES})?/?>"
    r"|\[/?(?:[biu]|url(?:=[^\[\]\s]*+)?)\]"
    rf"|!?\[(?=[^\[\]\n]*+\]{_DESTINATION})|\]{_DESTINATION}"
    rf"|(?<![\w*~])(?P<stress>{_STRESS})(?=[^\s*_~].{{0,500}}?{_END_OF_STRESS})|{_END_OF_STRESS}",
    "link": rf"{_START}(?:[A-Za-z][a-z\d+]{{1,15}}://|www\.|mailto:){_LINK_REST}",
    "address": rf"{_START}(?:{_W}|[.+-])++@{_NAME}++(?:\.{_NAME}++)+|(?<![\w&])[@#](?=[^\W\d]){_W}++(?!\{{)",
    "placeholder": rf"[$#%]?{_braces(5)}|<%[^<>]*+>|\$\([^()\n]*+\)|(?<!{_W})\$[A-Za-z_]{_W}*+"
    r"|%[A-Z_]{2}[A-Z_\d]*+%?"
    r"|(?<!\d)%(?:\d+\$|\(\w+\))?[-+#0]?[\d*]{0,3}(?:\.[\d*]{1,3})?(?:hh?|ll?|z)?[sSdiufFeEgGxXcpr@]"
    r"|(?<!\d)%L?\d{1,2}(?!\d)|%%|&#?\w{2,8};|\\[nt]",
    "path": rf"{_START}(?:(?:~|\.\.?)?/{_STEP}|[A-Za-z]:[\\/](?:{_STEP})?|\\\\{_STEP})(?:[/\\](?:{_STEP})?)*+"
    rf"|{_START}(?:{_NAME}++[./\\]){{0,20}}{_NAME}++\.(?:{_ENDINGS})(?!{_W})(?:/{_LINK_REST})?",
    "identifier": rf"{_START}(?:[A-Z]++-?\d{_NAME}*+(?:\.\d++)*+"
    rf"|[A-Za-z\d]++(?:_[A-Za-z\d]++)+|--[a-z]{_NAME}++)",
    "emoji": f"(?:[{_PICTURES}]|[^\\s\ufe0f](?=\ufe0f)|[\\d#*](?=\u20e3))"
    f"(?:[{_PICTURES}\ufe0f\u20e3\U000e0020-\U000e007f]|\u200d[^\\s\\w])*+",
}
# No span can be found without one of these, and most sentences have none.
_SIGNS = re.compile(rf"[<{{%$@#&*_`~/\\\[\d{_PICTURES}\ufe0f{marks.RANGE}]|\.\w|--|:\w")
_BLOCK_TAG = re.compile(
    r"</?(?:br|hr|p|div|li|[uod]l|d[dt]|h[1-6]|t[rdh]|table|title|option|blockquote)\b", re.I
)
_QUOTED = re.compile(r"""[\s(\[:=]?(?:'\0'|"\0"|‘\0’|“\0”|«\0»)[\s)\].,;:!?]?""")
_NO_WORD = re.compile(rf"{_ASIDE}|\{{%")
_EMPTY_TAG = re.compile(r"<(?:img|input)\b|.*/>$", re.I | re.S)


@cache
def _pattern(unprotected: tuple[str, ...]) -> re.Pattern[str]:
    kinds = [f"(?P<{kind}>{pattern})" for kind, pattern in KINDS.items() if kind not in unprotected]
    return re.compile("|".join([*kinds, f"(?P<mark>[{marks.RANGE}])"]))


def find_spans(text: str, unprotected: tuple[str, ...] = ()) -> Iterable[re.Match[str]]:
    """The `lastgroup` of each match is its kind."""
    return _pattern(unprotected).finditer(text) if _SIGNS.search(text) else ()


def compile_patterns(patterns: Iterable[str | re.Pattern[str]]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in patterns]
    except re.error as error:
        raise UserError(f"{named('protect', error.pattern)} is not a regular expression: {error}") from None


class Span(NamedTuple):
    start: int
    end: int
    role: str  # one of `marks.ROLES`
    term: str = ""  # for a glossary's match, what it must become


def protected_spans(
    text: str, unprotected: tuple[str, ...], patterns: Iterable[re.Pattern[str]]
) -> list[Span]:
    """In order, of the built-in kinds and of `patterns`. Those that overlap become one."""
    found = [*_with_roles(list(find_spans(text, unprotected)))]
    found += [Span(*match.span(), marks.WORD) for one in patterns for match in one.finditer(text) if match[0]]
    spans: list[Span] = []
    for span in sorted(found, key=lambda span: (span.start, -span.end)):
        # Two words that touch would be one word to the model.
        if spans and span.start < spans[-1].end + (span.role == spans[-1].role == marks.WORD):
            spans[-1] = spans[-1]._replace(end=max(span.end, spans[-1].end))
        else:
            spans.append(span)
    return [_with_its_quotes(text, span) for span in spans]


def _with_its_quotes(text: str, span: Span) -> Span:
    """A corpus seldom has them around one word, as in "Cannot open '%s'", so the model would drop them."""
    before, after = text[max(span.start - 2, 0) : span.start], text[span.end : span.end + 2]
    if span.role == marks.WORD and _QUOTED.fullmatch(f"{before}\0{after}"):
        return span._replace(start=span.start - 1, end=span.end + 1)
    return span


def _with_roles(matches: list[re.Match[str]]) -> Iterator[Span]:
    closed = {match["element"] for match in matches if match.lastgroup == "tag" and match[0].startswith("</")}
    stresses = 0
    for match in matches:
        span, role = match[0], marks.WORD
        if match.lastgroup == "emoji" or _NO_WORD.match(span):
            role = marks.EMOJI
        elif span == r"\n" or _BLOCK_TAG.match(span):
            role = marks.BREAK
        elif match.lastgroup != "tag" or _EMPTY_TAG.match(span):
            pass
        elif span[0] in "*_~":
            if not (match["stress"] or stresses):
                continue  # It closes nothing, so it may be a footnote's star.
            stresses += 1 if match["stress"] else -1
            role = marks.OPEN if match["stress"] else marks.CLOSE
        elif span.startswith(("</", "[/", "]")):
            role = marks.CLOSE
        # Otherwise it stands for a word, as in "Press <Enter>."
        elif (
            span[0] != "<"
            or match["element"] in closed
            or match.string[match.end() : match.end() + 1].isalnum()
        ):
            role = marks.OPEN
        yield Span(*match.span(), role)
