"""What a column's title or a JSON key says about the text under it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from keras_s2s.corpora.base import ReadOptions
from keras_s2s.text.languages import fold, language_of_code, language_of_name, language_tag

_ROLES = {
    "source": "source src input original quelle ausgangstext quelltext origen origem",
    "target": "target tgt trg dst output translation translated reference cible traduction ziel zieltext "
    "ubersetzung destino traduccion",
}
_ROLE_OF_WORD = {word: role for role, words in _ROLES.items() for word in words.split()}
_FILLER = re.compile(r"(text[eo]?|sentence|sent|segment|phrase|term|word|string|content|satz)s?")
_ROW_NUMBER = re.compile(r"(.*[ _.-])?(id|no|nr|num|number|idx|index|key)\.?|#|n°|row|line|unnamed: 0")
# A row of two short words, such as "no, non" or "my, mon", is often also two language codes. So a header of
# bare codes needs one of these, which are common as languages and not words of English.
_COMMON_CODES = "en de fr es pt nl ru zh ja ko ar cs pl sv fi tr uk ro hu vi th el bg fa"


class Label(NamedTuple):
    role: str | None = None
    language: str | None = None
    could_be_a_word: bool = False


def read_label(title: str, options: ReadOptions) -> Label:
    """Understand titles such as "en", "French", "src_text", "sentence_eng_Latn" and "Target (fr-CA)"."""
    if not 0 < len(title) <= 60 or title.endswith((".", "!", "?", "。")):
        return Label()
    words = re.findall(r"[^\s_:.()\[\]/-]+", fold(re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", title)))
    role = next((_ROLE_OF_WORD[word] for word in words if word in _ROLE_OF_WORD), None)
    for wanted in (options.source_lang, options.target_lang):
        if wanted and language_tag(wanted) == language_tag(title):
            return Label(role, language_tag(wanted))
    rest = [word for word in words if word not in _ROLE_OF_WORD and not _FILLER.fullmatch(word)]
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
    return bool(_FILLER.fullmatch(title.lower()))
