"""Compare the languages that a caller asks for with those that a corpus offers."""

import re
from collections.abc import Sequence

from keras_s2s.corpora.base import OptionError
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import base_language, language_of_code, language_tag

Languages = tuple[str | None, str | None]


def same_language(first: str | None, second: str | None) -> bool:
    return bool(first and second and base_language(first) == base_language(second))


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
