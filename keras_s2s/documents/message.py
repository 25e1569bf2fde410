"""One string of a JSON file: a program's message, with its placeholders, tags and ICU's choices."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from babel import Locale, UnknownLocaleError

from keras_s2s.documents.document import Document
from keras_s2s.documents.elements import Elements, read_tag
from keras_s2s.documents.piece import TAG, Mark, Part, Piece, escaped_character
from keras_s2s.text.marks import BREAK, WORD

_FORMAT = r"[-+#0]?\d*(?:\.\d+)?l*[sdifu@]"
_DIRECTIVE = rf"%(?:\d+\$)?{_FORMAT}"
_INVENTED = re.compile(rf"(?<!\d){_DIRECTIVE}(?!\w)|@:\w")
_TOKEN = re.compile(
    r"""(?x) (?P<escapes>\\ud[89ab]..\\ud[c-f]..|\\uD[89AB]..\\uD[C-F]..|\\u....|\\.)
    | (?P<word>'[{}]+'|\$t\((?:[^()]|\([^()]*+\))*+\)|\$\w+\$|\$+\d*(?![\w{])|__\w+__|%\w\w+%
        | @(?:\.\w+)?:(?:\([\w.-]+\)|[\w-]+(?:\.[\w-]+)*)|%\d+\$(?:l+[a-z]|[a-z@])|(?<!\d)"""
    + _DIRECTIVE.replace("#", r"\#")
    + r"""(?!\w))
    | (?P<braces>(?:[$%#]|(?<!\w)')?\{) | (?P<tag></?\w[^<>]*+>) | (?P<apostrophes>'') | (?P<count>\#)
    | (?P<bar>\|)"""
)
_BRACE = re.compile(r"'[{}]+'|[{}]")
_CHOICE = re.compile(r"\{(?:\s|\\n)*[\w.]+\s*,\s*(plural|select|selectordinal|choice)\s*,")
_TAKES_NEXT = re.compile(rf"%{_FORMAT}|\{{(?::[^{{}}]*)?\}}")
_COUNT = re.compile(
    r"#|%(?:\d\$)?l*d|%?\{+ *(?:n|num|number|total|\w*[cC]ount|num[A-Z_]\w+)(?:, *number)? *\}+"
)
_BEFORE_A_WORD = re.compile(r"(?<![^\s(>])<\d+/>(?=(?:</\d+>)? [^\W\d_])")


class _Message(Piece):
    """A model reads a span as a name, and writes "items {count}". So a count is shown to it as a number."""

    def __init__(self, source: str, start: int, end: int, marks: list[Mark], form: str) -> None:
        super().__init__(source, start, end, marks)
        self._signs = "<>{}|" + "#" * bool(form)  # which the program would read
        self._counts: dict[str, str] = {}  # their tags, by the numbers that stand for them
        numbers = [] if any(map(str.isdecimal, self.bare)) else ["1" if form in ("one", "=1") else "12", "15"]
        for tag in _BEFORE_A_WORD.findall(self.text):
            if numbers and _COUNT.fullmatch(source, self.marks[tag].start, self.marks[tag].end):
                self.text = self.text.replace(tag, numbers[0])
                self._counts[numbers.pop(0)] = tag

    def restored(self, translation: str, raw: Callable[[int, int], str]) -> str | None:
        owed = dict(self._counts)
        tagged = re.sub(rf"{TAG.pattern}|\d+", lambda one: owed.pop(one[0], one[0]), translation)
        return super().restored(tagged, raw)

    def escaped(self, text: str) -> str:
        # A browser takes $ before a word or a digit for a placeholder.
        text = re.sub(r"\$(?=\w)", "$ ", self.defused(text, self._signs))
        return json.dumps(text, ensure_ascii=False)[1:-1]

    def written(self, parts: list[Part]) -> str | None:
        unnumbered = [mark.start for text, mark in parts if mark and _TAKES_NEXT.fullmatch(text)]
        if unnumbered != sorted(unnumbered) or any(
            _INVENTED.search(text) for text, mark in parts if not mark
        ):
            return None
        # In ICU's syntax, an apostrophe before a brace or a tag would make plain text of it.
        if any(not mark and (text.endswith("'") or "''" in text) for text, mark in parts):
            parts = [part if part.mark else Part(part.text.replace("'", "’")) for part in parts]
        return super().written(parts)


def read_message(document: Document, start: int, end: int, form: str) -> None:
    """The string between these places, without its quotes. `form` is its plural form, if it has one."""
    source, partners, unclosed = document.source, {}, []
    for brace in _BRACE.finditer(source, start, end):
        if brace[0] == "{":
            unclosed.append(brace.start())
            document.check_depth(start, len(unclosed))
        elif brace[0] == "}" and unclosed:
            partners[unclosed.pop()] = brace.end()
    # Not a choice that is broken, or that makes the end of a word, as in "file{n, plural, one{} other{s}}".
    for choice in _CHOICE.finditer(source, start, end):
        at = choice.start()
        is_ending = source[at - 1].isalpha() and source[at - 2] != "\\"
        if is_ending or at not in partners or choice[1] == "choice":
            document.doubt(start, "for_a_person")
            return
    _read(document, start, end, partners, form)


def _read(document: Document, start: int, end: int, partners: dict[int, int], form: str) -> None:
    source, marks, at, has_choice = document.source, list[Mark](), start, False
    elements = Elements(marks, unclosed=WORD)
    while token := _TOKEN.search(source, at, end):
        first, at = token.span()
        match token.lastgroup:
            case "escapes":
                meaning = json.loads(f'"{token[0]}"')
                marks.append(
                    Mark(first, at, BREAK) if meaning in "\r\n\t" else escaped_character(first, at, meaning)
                )
            case "braces" if at - 1 in partners:
                if choice := _CHOICE.match(source, at - 1, end):
                    has_choice = True
                    _read_branches(document, choice, partners, form)
                at = partners[at - 1]
                if not choice and {*":|"} <= {*source[first:at]}:
                    document.doubt(first, "untranslated")  # as MediaWiki's {{PLURAL:$1|file|files}}
                at += token[0][0] == "'" == source[at]
                marks.append(Mark(first, at, WORD))
            case "tag":
                document.check_depth(first, len(elements.open))
                elements.add(read_tag(source, first, at))
            case "apostrophes":
                marks.append(Mark(first, at, "'"))
            case "bar":  # between the plural forms of Vue and Laravel
                marks.append(Mark(first, at, BREAK))
            case kind if kind == "word" or (kind == "count" and form):  # In a plural, # is the number.
                marks.append(Mark(first, at, WORD))
    document.add(piece := _Message(source, start, end, marks, form))
    if has_choice and piece.text:
        document.doubt(start, "parts")


def _read_branches(document: Document, choice: re.Match[str], partners: dict[int, int], form: str) -> None:
    source, at, forms = document.source, choice.end(), {}
    while (opener := source.find("{", at, partners[choice.start()])) in partners:
        name = "".join(source[at:opener].replace("\\n", " ").split()[-1:])
        at = partners[opener]
        forms[name] = source[opener + 1 : at - 1]
        _read(document, opener + 1, at - 1, partners, form if choice[1] == "select" else name)
    if choice[1] == "selectordinal" or (choice[1] == "plural" and not fit(forms, document.target_lang)):
        document.doubt(choice.start(), "plural")


def fit(forms: Mapping[str, str], language: str | None) -> bool:
    """Whether a plural's forms serve every count. French has "one" for 0, and Polish needs "few"."""
    for number, name in enumerate(_plural_names(language)):
        if f"={number}" in forms or (number == 0 and ("zero" in forms or name not in forms)):
            continue
        if name not in forms or (name == "one" and number != 1 and not re.search("[#{%$]", forms[name])):
            return False
    return True


@lru_cache
def _plural_names(language: str | None) -> list[str]:
    """The form that each of the small numbers takes."""
    try:
        return list(map(Locale.parse((language or "").replace("-", "_")).plural_form, range(32)))
    except (UnknownLocaleError, ValueError):
        return []
