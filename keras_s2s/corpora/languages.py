"""Recognise languages by code (en, eng, en-US, eng_Latn) or name (English, anglais), from Unicode's CLDR.

Babel supplies the tables. langcodes would take "tea", "car" and "yes" for codes and "French fries" for a
name, and so a first pair for a header.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

from babel import Locale
from babel.core import get_global

from keras_s2s.corpora.base import OptionError
from keras_s2s.errors import UserError, named

# Names of languages are known as they are written in each of these.
_NAMING_LANGUAGES = "en fr de es it pt nl pl cs sv da fi ro hu el tr ru uk ar he hi vi id th zh ja ko"
_TAG = re.compile(r"([a-z]{2,3})((?:[-_](?:[a-z]{2}|[a-z]{4}|\d{3}))*)")


def fold(text: str) -> str:
    """Without case or accents, so that "Francais" and "français" compare equal."""
    letters = unicodedata.normalize("NFKD", text.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _codes() -> dict[str, str]:
    codes = {code: code for code in map(str, Locale("en").languages) if "_" not in code}
    for alias, code in get_global("language_aliases").items():
        # The two-letter aliases are withdrawn codes, and some of them ("in") are common words.
        if len(alias) == 3 and (language := code.partition("_")[0]) in codes:
            codes.setdefault(alias, language)
    return codes | {"jp": "ja", "cn": "zh"}


@cache
def _names() -> dict[str, str]:
    names: dict[str, str] = {}
    for naming_language in _NAMING_LANGUAGES.split():
        for code, name in Locale(naming_language).languages.items():
            # Rare languages have names that are ordinary words elsewhere, so those count in English only.
            if naming_language == "en" or len(code) == 2:
                names.setdefault(fold(name), code.replace("_", "-").lower())
    return names


def language_of_code(text: str) -> str | None:
    """The tag in one spelling: "FRA_ca" gives "fr-ca"."""
    match = _TAG.fullmatch(text.strip().lower())
    if match is None or match[1] not in _codes():
        return None
    subtags = match[2].replace("_", "-")
    if any(len(tag) == 4 and tag.title() not in Locale("en").scripts for tag in subtags.split("-")):
        return None
    return _codes()[match[1]] + subtags


def language_of_name(text: str) -> str | None:
    return _names().get(fold(text))


@lru_cache(maxsize=1024)
def language_tag(text: str) -> str:
    """One spelling for a language. An unknown one, such as "old-spelling", stands for itself."""
    return language_of_code(text) or language_of_name(text) or fold(text).replace("_", "-")


def base_language(text: str) -> str:
    tag = language_tag(text)
    return tag.partition("-")[0] if language_of_code(tag) else tag


def same_language(first: str | None, second: str | None) -> bool:
    return bool(first and second and base_language(first) == base_language(second))


def matching(wanted: str, offered: Sequence[str | None]) -> list[int]:
    """Indices of the best matches: "fr" takes fr-CA if there is no plain fr, but "fr-FR" never does."""
    tag = language_tag(wanted)
    tags = {index: language_tag(language) for index, language in enumerate(offered) if language}
    related = [i for i, other in tags.items() if other.startswith(f"{tag}-") or tag.startswith(f"{other}-")]
    return [index for index, other in tags.items() if other == tag] or related


def direction(name: str, offered: Sequence[str], source: str | None, target: str | None) -> tuple[str, str]:
    """The source and target language. One that is not given is what the other leaves of those on offer."""
    if len(offered) == 1:
        raise UserError(f"{name} has text in {offered[0]} alone, so it holds no translations")
    taken: list[int] = []
    choice = f"choose two different languages with {named('source_lang')} and {named('target_lang')}"
    for language in filter(None, (source, target)):
        if not (found := matching(language, offered)):
            raise OptionError(f"{name} has no text in {language}, only in {', '.join(offered)}", choice)
        taken += found
    free = [language for index, language in enumerate(offered) if index not in taken]
    if len(set(taken)) < len(taken) or (not (source and target) and len(free) != (not source) + (not target)):
        raise OptionError(f"{name} has text in {', '.join(offered)}", choice)
    return source or free[0], target or free[-1]


def language_of_file(file_name: str) -> str | None:
    """The language in a name such as train.en or train.de-en.de.txt."""
    last = re.sub(r"(\.(txt|tok|raw|bpe))+$", "", file_name).rpartition(".")[2]
    tag = language_of_code(last)
    # Three-letter suffixes are mostly something else: src, ref, out.
    return last if tag and len(tag.partition("-")[0]) == 2 else None
