"""Choose the source and target among a table's columns or a record's keys, by their titles or content."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from keras_s2s.corpora.base import OptionError, ReadOptions
from keras_s2s.errors import UserError, named
from keras_s2s.text.characters import STOPS
from keras_s2s.text.languages import (
    are_reversed,
    fold,
    language_of_code,
    language_of_name,
    language_tag,
    matching,
)

logger = logging.getLogger(__name__)

_ROLES = {
    "source": "source src input original quelle ausgangstext quelltext origen origem",
    "target": "target tgt trg dst output translation translated reference cible traduction ziel zieltext "
    "ubersetzung destino traduccion",
}
_ROLE_OF_WORD = {word: role for role, words in _ROLES.items() for word in words.split()}
_GENERAL_WORD = re.compile(r"(text[eo]?|sentence|sent|segment|phrase|term|word|string|content|satz)s?")
_ROW_NUMBER = re.compile(r"(.*[ _.-])?(id|no|nr|num|number|idx|index|key)\.?|#|n°|row|line|unnamed: 0")
# A row of two short words, such as "no, non" or "my, mon", is often also two language codes. So a header of
# bare codes needs one of these, which are common as languages and not words of English.
_COMMON_CODES = "en de fr es pt nl ru zh ja ko ar cs pl sv fi tr uk ro hu vi th el bg fa"

# One token with a digit in it (17, 0.93, doc4-s12, a hash), a time stamp, a link, a flag, or NESTED.
_METADATA = re.compile(r"[!-~]*\d[!-~]*|[\d\s:./,TZ+-]+|\w+://\S+|[Tt]rue|[Ff]alse|TRUE|FALSE|\[…\]")
NESTED = "[…]"
"""Stands in a sample for a JSON array or object."""
SENTENCE_END = (*STOPS, *'"”»')


class Label(NamedTuple):
    role: str | None = None
    language: str | None = None
    could_be_a_word: bool = False


def read_label(title: str, options: ReadOptions) -> Label:
    """Understand titles such as "en", "French", "src_text", "sentence_eng_Latn" and "Target (fr-CA)"."""
    if not 0 < len(title) <= 60 or title.endswith(tuple(STOPS)):
        return Label()
    words = re.findall(r"[^\s_:.()\[\]/-]+", fold(re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", title)))
    role = next((_ROLE_OF_WORD[word] for word in words if word in _ROLE_OF_WORD), None)
    for wanted in (options.source_lang, options.target_lang):
        if wanted and language_tag(wanted) == language_tag(title):
            return Label(role, language_tag(wanted))
    rest = [word for word in words if word not in _ROLE_OF_WORD and not _GENERAL_WORD.fullmatch(word)]
    if not rest:
        return Label(role)
    if len(words) > 1 and names_row_numbers(title):
        return Label()
    if code := language_of_code("-".join(rest)):
        is_common = code.partition("-")[0] in _COMMON_CODES.split()
        has_context = len(words) > 1 and " " not in title
        return Label(role, code, could_be_a_word=not (is_common or has_context))
    if language := language_of_name(" ".join(rest)):
        return Label(role, language)
    # A name with a remark, such as "French (Canada)" or "English (en-GB)".
    match = re.fullmatch(r"(.+?) ?[(\[](.+)[)\]]", title)
    if not (match and (language := language_of_name(match[1]))):
        return Label()
    tags = [] if fold(match[2]) == language else map(language_of_code, (match[2], f"{language}-{match[2]}"))
    return Label(role, next((tag for tag in tags if tag and tag.startswith(f"{language}-")), language))


def names_row_numbers(title: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(title.lower()))


def is_header(titles: Sequence[str], options: ReadOptions) -> bool:
    """A header tells two columns apart. "English, Anglais" names one language twice, so it is a pair."""
    labels = [read_label(title, options) for title in titles]
    known = [label for label in labels if label.role or label.language]
    if all(label.could_be_a_word for label in known):
        return False
    roles = {label.role for label in known} - {None}
    if len(roles) == 2 or len({label.language for label in known} - {None}) >= 2:
        return True
    # One role is enough beside a language or a general word: "Source, French" or "Term, Translation".
    has_plain_language = any(not (label.role or label.could_be_a_word) for label in known)
    return bool(roles) and (has_plain_language or (roles == {"target"} and any(map(is_general_word, titles))))


def is_general_word(title: str) -> bool:
    return bool(_GENERAL_WORD.fullmatch(title.lower()))


class Columns(NamedTuple):
    """Indices count from 0."""

    source: int
    target: int
    source_lang: str | None
    target_lang: str | None


def requested_columns(options: ReadOptions) -> list[str]:
    if options.columns is None:
        return []
    requested = [part.strip() for part in options.columns.split(",")]
    if len(requested) != 2 or not all(requested):
        raise UserError(f"{named('columns', options.columns)} must name two columns, such as en,fr or 2,3")
    return requested


def choose_columns(
    name: str, titles: Sequence[str] | None, rows: Sequence[Sequence[str]], width: int, options: ReadOptions
) -> Columns:
    """`rows` is a sample of the data, and `titles` its header if it has one."""
    values = [[row[index] for row in rows if index < len(row) and row[index]] for index in range(width)]
    labels = _labels(titles, values, options) if titles else [Label()] * width
    if requested := requested_columns(options):
        source, target = (_find_requested(name, column, titles, labels) for column in requested)
        if source == target:
            raise UserError(f"{named('columns', options.columns)} names the same column of {name} twice")
    elif titles and is_header(titles, options):
        source, target = _choose_by_label(name, titles, labels, options)
    else:
        source, target = _choose_by_position(name, titles, values)
    found = labels[source].language, labels[target].language
    if are_reversed(found, (options.source_lang, options.target_lang)):
        logger.warning("%s: by the header, the chosen columns are in the other direction", name)
    return Columns(source, target, options.source_lang or found[0], options.target_lang or found[1])


def holds_no_text(values: Sequence[str]) -> bool:
    return bool(values) and sum(bool(_METADATA.fullmatch(value)) for value in values) >= 0.8 * len(values)


def _labels(titles: Sequence[str], values: list[list[str]], options: ReadOptions) -> list[Label]:
    """Read the titles. "id" and "no" are Indonesian and Norwegian only if they stand over text."""
    labels = [read_label(title, options) for title in titles]
    numbering = [index for index, title in enumerate(titles) if names_row_numbers(title)]
    others = sum(label != Label() for index, label in enumerate(labels) if index not in numbering)
    for index in numbering:
        is_wanted = labels[index].language and not labels[index].could_be_a_word
        if holds_no_text(values[index]) or (others >= 2 and not is_wanted):
            labels[index] = Label()
    return labels


def _find_requested(name: str, column: str, titles: Sequence[str] | None, labels: list[Label]) -> int:
    if column.isdecimal():
        found = [index for index in range(len(labels)) if index + 1 == int(column)]
    else:
        found = [index for index, title in enumerate(titles or ()) if fold(title) == fold(column)]
        found = found or matching(column, [label.language for label in labels])
    if len(found) != 1:
        choices = f"1 to {len(labels)}" + (
            f", or {_show_titles(titles)}" if titles else " (it has no header)"
        )
        count = "more than one" if found else "no"
        raise OptionError(f"{name} has {count} column {column}", f"{named('columns')} takes {choices}")
    return found[0]


def _choose_by_label(
    name: str, titles: Sequence[str], labels: list[Label], options: ReadOptions
) -> tuple[int, int]:
    languages = [label.language for label in labels]
    known = [index for index, label in enumerate(labels) if label.role or label.language]
    has_both_roles = {"source", "target"} <= {label.role for label in labels}
    # Beside "en" and "fr", a column called "source" tells where the text came from.
    if sum(map(bool, languages)) >= 2 and not has_both_roles:
        known = [index for index in known if languages[index]]
    if len(known) == 1:
        known += [index for index, title in enumerate(titles) if is_general_word(title)]
    may_be_any_language = any(not languages[index] for index in known)

    chosen: dict[str, int] = {}
    for role, wanted in (("source", options.source_lang), ("target", options.target_lang)):
        found = matching(wanted, languages) if wanted else []
        if len(found) == 1:
            chosen[role] = found[0]
        elif len(found) > 1 or (wanted and not may_be_any_language):
            cause = f"{name} has {len(found) or 'no'} columns in {wanted} among {_show_titles(titles)}"
            raise OptionError(cause, f"correct {named(f'{role}_lang')}, or choose with {named('columns')}")
    for role in ("source", "target"):
        found = [index for index in known if labels[index].role == role and index not in chosen.values()]
        # "source" outranks a synonym such as "input" or "reference".
        found = [index for index in found if fold(titles[index]) == role] or found
        if role not in chosen and len(found) == 1:
            chosen[role] = found[0]
    open_roles = [role for role in ("source", "target") if role not in chosen]
    free = [index for index in known if index not in chosen.values()]
    if open_roles and len(free) == len(open_roles):
        chosen.update(zip(open_roles, free, strict=True))
    if len(set(chosen.values())) != 2:
        ways = f"choose two with {named('columns')}"
        if sum(languages.count(language) == 1 for language in languages if language) > 1:
            ways += f", or with {named('source_lang')} and {named('target_lang')}"
        raise OptionError(f"{name} has the columns {_show_titles(titles)}", ways)
    return chosen["source"], chosen["target"]


def _choose_by_position(name: str, titles: Sequence[str] | None, values: list[list[str]]) -> tuple[int, int]:
    filled = [index for index, column in enumerate(values) if column]
    # A table may sit anywhere on a sheet; with just two columns in use there is nothing to choose.
    source, target = filled if len(filled) == 2 else (0, 1)
    for index, other in ((source, target), (target, source)):
        if not values[index] and any(values[2:]):
            fault = "is empty"
        elif values[index] and _is_metadata(values[index], values[other], has_spare_columns=len(filled) > 2):
            fault = f"does not look like text (it begins {values[index][0][:40]!r})"
        else:
            continue
        texts = _text_columns(values)
        first, second = (index + 1 for index in sorted([*dict.fromkeys([*texts, *filled, 0, 1])][:2]))
        purpose = "choose the source and target, as with" if len(texts) > 1 else "to use it as it is, give"
        advice = f"{purpose} {named('columns', f'{first},{second}')}"
        among = f" of {_show_titles(titles)}" if titles else ""
        raise OptionError(f"{name}: column {index + 1}{among} {fault}", advice)
    return source, target


def _text_columns(values: list[list[str]]) -> list[int]:
    most_varied = max(values, key=lambda column: len(set(column)))
    return [
        index
        for index, column in enumerate(values)
        if not (
            all(map(language_of_code, column)) or _is_metadata(column, most_varied, has_spare_columns=True)
        )
    ]


def _is_metadata(column: list[str], other: list[str], *, has_spare_columns: bool) -> bool:
    if has_spare_columns:
        distinct = set(column)
        is_category = all(" " not in value for value in distinct) and 3 * len(distinct) <= len(set(other))
        is_constant = len(distinct) == 1 and len(column) > 1 and bool(language_of_code(column[0]))
        return holds_no_text(column) or is_category or is_constant
    # With only two columns, numbers may be the text itself: a glossary, or digits to spell out.
    if len(column) < 3 or not holds_no_text(column):
        return False
    numbers_sentences = 2 * sum(value.endswith(SENTENCE_END) for value in other) > len(other)
    return numbers_sentences or (len(column) >= 20 and all(map(str.isdecimal, column + other)))


def _show_titles(titles: Sequence[str]) -> str:
    return ", ".join(repr(title[:40]) for title in titles[:30])
