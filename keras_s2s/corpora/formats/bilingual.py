"""Corpora whose format says which text is the original, and which entries are not yet translations."""

import logging
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from keras_s2s.corpora.base import OptionError, Reader, ReadOptions
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import (
    Languages,
    are_reversed,
    disagree,
    matching,
    show_direction,
)

logger = logging.getLogger(__name__)

FUZZY, OBSOLETE, UNTRANSLATED = "fuzzy", "obsolete", "untranslated"


class Entry(NamedTuple):
    original: str = ""
    translation: str = ""
    languages: Languages = (None, None)
    skipped_as: str | None = None


class BilingualCorpus(Reader):
    """Asking for its languages in the other order reads it backwards."""

    def __init__(self, name: str, kind: str, options: ReadOptions) -> None:
        self.name, self._options = name, options
        if options.columns:
            advice = f"{named('source_lang')} and {named('target_lang')} choose its direction"
            raise OptionError(f"{name} is {kind}, which has no columns", advice)
        self._languages, self._backwards = self._choose_languages()
        source, target = self._directed(self._languages)
        self.source_lang, self.target_lang = options.source_lang or source, options.target_lang or target
        self._reported = False
        sides = self._directed(("the original", "the translation"))
        logger.info("%s: %s; source is %s, target is %s", name, kind, *sides)

    @abstractmethod
    def _entries(self) -> Iterator[Entry]: ...

    def as_written(self) -> Iterator[tuple[str, str]]:
        skipped: Counter[str] = Counter()
        count = 0
        for count, entry in enumerate(self._entries(), 1):  # noqa: B007
            if reason := self._reason_to_skip(entry):
                skipped[reason] += 1
            else:
                yield self._directed((entry.original, entry.translation))
        self.skipped = skipped
        reasons = ", ".join(f"{number} {reason}" for reason, number in skipped.most_common())
        if skipped.total() == count:
            raise UserError(f"{self.name} has no translated entries, only {reasons}")
        if skipped and not self._reported:
            self._reported = True
            logger.info("%s: skipped %d of %d entries: %s", self.name, skipped.total(), count, reasons)

    def _directed(self, sides: tuple) -> tuple:
        return sides[::-1] if self._backwards else sides

    def _choose_languages(self) -> tuple[Languages, bool]:
        """Those of the first entry that fits the options, and whether it does so backwards."""
        wanted = self._options.source_lang, self._options.target_lang
        offered: dict[Languages, None] = {}
        for languages in (entry.languages for entry in self._entries() if entry.languages not in offered):
            offered[languages] = None
            backwards = are_reversed(languages, wanted)
            if _languages_match(languages[::-1] if backwards else languages, wanted):
                return languages, backwards
        if not offered:
            raise UserError(f"{self.name} has no entries")
        advice = f"correct {named('source_lang')} or {named('target_lang')}"
        found = " and ".join(map(show_direction, offered))
        raise OptionError(f"{self.name} is {found}, not {show_direction(wanted)}", advice)

    def _reason_to_skip(self, entry: Entry) -> str | None:
        if entry.languages != self._languages and not self._has_the_languages(entry):
            return "in other languages"
        return entry.skipped_as or (None if entry.translation.strip() else UNTRANSLATED)

    def _has_the_languages(self, entry: Entry) -> bool:
        wanted = self._directed((self._options.source_lang, self._options.target_lang))
        if not _languages_match(entry.languages, wanted):
            return False
        if disagree(entry.languages, self._languages):
            both = f"{show_direction(self._languages)} and {show_direction(entry.languages)}"
            advice = f"choose with {named('source_lang')} and {named('target_lang')}"
            raise OptionError(f"{self.name} is both {both}", advice)
        return True


def _languages_match(offered: Languages, wanted: Languages) -> bool:
    return all(
        not (own and asked) or matching(asked, [own]) for own, asked in zip(offered, wanted, strict=True)
    )
