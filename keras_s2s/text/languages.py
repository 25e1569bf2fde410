"""Recognise and compare languages, by code (en, eng, en-US, eng_Latn) or name (English, anglais).

Babel supplies CLDR's tables. langcodes would take "tea", "car" and "yes" for codes and "French fries" for
a name, and so a first pair for a header.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global

# Names of languages are known as they are written in each of these.
_NAMING_LANGUAGES = "en fr de es it pt nl pl cs sv da fi ro hu el tr ru uk ar he hi vi id th zh ja ko"
_TAG = re.compile(r"([a-z]{2,3})((?:[-_](?:[a-z]{2}|[a-z]{4}|\d{3}))*)")

Languages = tuple[str | None, str | None]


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


def usual_plural_rule(language: str) -> str:
    """As the Plural-Forms field of a gettext catalogue gives it. An unknown language gets that of English."""
    from babel.messages.plurals import get_plural

    try:
        return get_plural(language.replace("-", "_")).plural_forms
    except (UnknownLocaleError, ValueError):
        return get_plural("en").plural_forms


def same_language(first: str | None, second: str | None) -> bool:
    return bool(first and second and base_language(first) == base_language(second))


def disagree(first: Languages, second: Languages) -> bool:
    """Whether the sources, or the targets, are known to be in different languages."""
    return any(a and b and not same_language(a, b) for a, b in zip(first, second, strict=True))


def are_reversed(given: Languages, wanted: Languages) -> bool:
    """Whether a side is in the other side's language, and not in its own."""
    return any(
        same_language(language, other) and not same_language(language, own)
        for language, own, other in zip(given, wanted, reversed(wanted), strict=True)
    )


def matching(wanted: str, offered: Sequence[str | None]) -> list[int]:
    """Indices of the best matches: "fr" takes fr-CA if there is no plain fr, but "fr-FR" never does."""
    tag = language_tag(wanted)
    tags = {index: language_tag(language) for index, language in enumerate(offered) if language}
    related = [i for i, other in tags.items() if other.startswith(f"{tag}-") or tag.startswith(f"{other}-")]
    return [index for index, other in tags.items() if other == tag] or related


def show_direction(languages: Languages) -> str:
    return " to ".join(language or "?" for language in languages)
