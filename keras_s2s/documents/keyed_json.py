"""A program's strings by key: i18next, ARB, a browser extension's messages, FormatJS and their like."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from keras_s2s.corpora.formats.two_files import MESSAGE_FIELDS, NOTE_FIELDS, PLURAL_FIELDS, without_comments
from keras_s2s.documents.document import TOO_DEEP, Document
from keras_s2s.documents.message import fit, read_message
from keras_s2s.errors import UserError
from keras_s2s.text.languages import language_of_code, same_language
from keras_s2s.text.messages import is_date_format

logger = logging.getLogger(__name__)

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_NOTES = NOTE_FIELDS | {"meaning", "context", "comment", "example"}
_METADATA = re.compile(
    r"@@.*|\$(?:schema|id|ref|comment)|//.*|_+(?:comment|meta|description).*|_.*[._]comment"
)
# In {"icon": "home"}, the word is a name that the program looks up.
_NAMING_KEY = re.compile(r"(?:.*[_-])?(?:id|key|slug|icon|href|src|class|variant)|.*[a-z](?:Id|Key|Icon)")
_NAME = re.compile(r"[a-z][\w.-]*")
_FORM = re.compile(rf"(.*_|)({'|'.join(sorted(PLURAL_FIELDS))}|other)")
_INTERVALS = re.compile(r"\(\d[^()]*\)[\[{]")  # i18next's "(1)[one item];(2-7)[a few];"


_Path = tuple[str | int, ...]
# Where each number, truth value, comment and list is, by its path and its value or length.
_Others = dict[tuple[_Path, Any], int]


class _Object(list[tuple[str, Any]]):
    """Every member in its order, even where a key comes twice."""


class _String(NamedTuple):
    path: _Path
    value: str
    start: int  # inside its quotes
    end: int
    is_note: bool


def read(document: Document, earlier: Document | None = None) -> None:
    """`earlier` is a translation of the same file, whose strings are kept."""
    strings, others = _contents(document)
    kept, count = _translations(strings, others, earlier) if earlier else {}, 0
    seen, plurals = set(), defaultdict[Any, dict[str, _String]](dict)
    for string in strings:
        path, value, start, end, is_note = string
        if path in seen:
            document.doubt(start, "duplicate")
        seen.add(path)
        if path == ("@@locale",) or (path == ("locale",) and language_of_code(value)):
            if language := document.target_lang:
                document.replace(start, end, language.replace("-", "_") if path[0] != "locale" else language)
        elif path in kept:
            document.replace(start, end, kept[path])
            count += not is_note
        elif is_note or _is_a_name(string, document.source_lang):
            continue
        elif is_date_format(value) or _INTERVALS.match(value):
            document.doubt(start, "for_a_person")
        else:
            form = _FORM.fullmatch(str(path[-1]))
            read_message(document, start, end, form[2] if form else "")
            if form:
                plurals[path[:-1], form[1]][form[2]] = string
    for forms in plurals.values():
        texts = {name: string.value for name, string in forms.items()}
        if {"one", "other"} <= forms.keys() and not fit(texts, document.target_lang):
            document.doubt(forms["one"].start, "plural")
    if earlier and count:
        logger.info(
            "%s: kept its %d translations; delete those that are to be made anew", earlier.name, count
        )


def _is_a_name(string: _String, language: str | None) -> bool:
    if len(string.value.partition("-")[0]) == 2 and same_language(string.value, language):
        return True
    key, is_record = str(string.path[-1]), any(isinstance(step, int) for step in string.path)
    return bool(
        (_NAMING_KEY.fullmatch(key) or (is_record and key == "type")) and _NAME.fullmatch(string.value)
    )


def _translations(strings: list[_String], others: _Others, earlier: Document) -> dict[_Path, str]:
    """As they are written. A string that is empty, or the same as its source, is still to be translated."""
    sources, (old, old_others) = {string.path: string.value for string in strings}, _contents(earlier)
    lost = [(one.path, one.start) for one in old if one.value and not one.is_note and one.path not in sources]
    lost += [(path, place) for (path, value), place in old_others.items() if (path, value) not in others]
    if lost:
        key = ".".join(map(str, lost[0][0]))[:60]
        raise UserError(
            f"{earlier.name} holds what would be lost, as the input has no such key, value, comment or "
            f"length of list: {key!r} on line {earlier.line(lost[0][1])}; make the two agree, or write to "
            "another file"
        )
    changed = (one for one in old if one.value and sources.get(one.path) != one.value)
    return {one.path: earlier.source[one.start : one.end] for one in changed}


def _contents(document: Document) -> tuple[list[_String], _Others]:
    """The parser gives the strings in the order of the file, which tells where each one is."""
    plain = without_comments(document.source)
    try:
        tree = json.loads(plain, object_pairs_hook=_Object, parse_int=float, strict=False)
    except RecursionError:
        raise document.error(0, TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise document.error(error.pos, f"not valid JSON ({error.msg}, column {error.colno})") from None
    if not isinstance(tree, list):
        raise document.error(0, "not a JSON object, so its strings have no keys")
    places, strings, others = _STRING.finditer(plain), [], _Others()
    for line in re.finditer(".+", document.source) if plain != document.source else ():
        if comment := "".join(
            a for a, b in zip(line[0], plain[line.start() : line.end()], strict=True) if a != b
        ):
            others[(comment,), None] = line.start()
    # Browser extensions and FormatJS give each message an object, with notes for its translator.
    entries = [value for _, value in _members(tree)]
    has_notes = 2 * sum(map(_is_message, entries)) > len(entries)

    def walk(value: Any, path: _Path, is_note: bool, place: int) -> None:
        if value not in (None, []) and not (is_note or isinstance(value, str | _Object)):
            # A list's strings have only their places to be known by.
            others[path, len(value) if isinstance(value, list) else value] = place
        if isinstance(value, str):
            strings.append(_String(path, value, *next(places).span(1), is_note))
        elif isinstance(value, list):
            document.check_depth(place, len(path) + 1)
            notes = _NOTES if has_notes and len(path) == 1 else ()
            for key, item in _members(value):
                place = next(places).start() if isinstance(key, str) else place
                walk(item, (*path, key), is_note or key in notes or _is_metadata(str(key), item), place)

    walk(tree, (), False, 0)
    return strings, others


def _members(value: list[Any]) -> Iterator[tuple[str | int, Any]]:
    return iter(value) if isinstance(value, _Object) else enumerate(value)


def _is_metadata(key: str, value: Any) -> bool:
    """In ARB, the object under "@save" describes the message "save"."""
    return bool(_METADATA.fullmatch(key)) or (key.startswith("@") and isinstance(value, _Object))


def _is_message(value: Any) -> bool:
    keys = {key for key, _ in value} if isinstance(value, _Object) else set()
    return any(keys - _NOTES - PLURAL_FIELDS == {name} for name in (*MESSAGE_FIELDS, "string", "translation"))
