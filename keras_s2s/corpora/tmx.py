"""Pairs from a TMX translation memory, which may hold any number of languages."""

import logging
from collections.abc import Iterator
from functools import lru_cache

from keras_s2s.corpora.base import Corpus, Pair
from keras_s2s.corpora.columns import requested_columns
from keras_s2s.corpora.file import CorpusFile
from keras_s2s.corpora.languages import base_language, language_tag, matching
from keras_s2s.corpora.tmx_parser import TmxParser, Unit
from keras_s2s.errors import UserError, named
from keras_s2s.text.normalisation import normalise

logger = logging.getLogger(__name__)

_SAMPLE_UNITS = 1000
_matching = lru_cache(maxsize=1024)(matching)


class TmxCorpus(Corpus):
    source_lang: str
    target_lang: str

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.name = file.name
        options = file.options
        source, target = requested_columns(options) or (options.source_lang, options.target_lang)
        offered, declared_source = self._survey([language for language in (source, target) if language])
        if not source and declared_source and not (target and matching(target, [declared_source])):
            source = next((offered[index] for index in matching(declared_source, offered)), None)
            source = declared_source if len(matching(declared_source, offered)) > 1 else source
        self.source_lang, self.target_lang = self._choose(source, target, offered)
        logger.info("%s: TMX; source is %s, target is %s", self.name, self.source_lang, self.target_lang)

    def __iter__(self) -> Iterator[Pair]:
        for unit in TmxParser(self._file).units():
            source, target = self._text(unit, self.source_lang), self._text(unit, self.target_lang)
            if source is not None or target is not None:
                yield Pair(source or "", target or "")

    def _survey(self, wanted: list[str]) -> tuple[list[str], str | None]:
        """The languages on offer, and the header's source. Reads on until the wanted ones have shown up."""
        parser = TmxParser(self._file)
        tags: dict[str, None] = {}
        variants_meet = False
        for count, unit in enumerate(parser.units(), 1):
            unit_tags = dict.fromkeys(map(language_tag, unit.languages))
            tags |= unit_tags
            variants_meet |= len(set(map(base_language, unit_tags))) < len(unit_tags)
            is_enough = count % _SAMPLE_UNITS == 0 and len(tags) > 1
            if is_enough and all(matching(language, list(tags)) for language in wanted):
                break
        if not tags:
            raise UserError(f"{self.name} has no translation units")
        # A memory merged from en-US and en-GB projects has one English, unless a unit holds both.
        bases = list(dict.fromkeys(map(base_language, tags)))
        is_merged = not variants_meet and all(language_tag(language) in bases for language in wanted)
        return bases if is_merged else list(tags), parser.source_language

    def _choose(self, source: str | None, target: str | None, offered: list[str]) -> tuple[str, str]:
        taken: set[int] = set()
        for language in filter(None, (source, target)):
            if not (found := matching(language, offered)):
                raise UserError(
                    f"{self.name} has no text in {language}; it has {', '.join(offered)}: "
                    f"choose with {named('source_lang')} and {named('target_lang')}"
                )
            if taken.intersection(found):
                raise UserError(f"{self.name}: {source} and {target} are the same language there")
            taken.update(found)
        free = [language for index, language in enumerate(offered) if index not in taken]
        if not (source and target) and len(free) != (not source) + (not target):
            raise UserError(
                f"{self.name} has text in {', '.join(offered)}; "
                f"choose two languages with {named('source_lang')} and {named('target_lang')}"
            )
        return source or free[0], target or free[-1]

    def _text(self, unit: Unit, language: str) -> str | None:
        found = _matching(language, unit.languages)
        if len(found) > 1 and len({language_tag(unit.languages[index]) for index in found}) > 1:
            variants = " and ".join(unit.languages[index] for index in found)
            raise self._file.error(
                unit.line,
                f"{language} could be {variants}; name one with {named('source_lang')} or "
                f"{named('target_lang')}",
            )
        return normalise(unit.texts[found[0]]) if found else None
