"""Pairs from a TMX translation memory, which may hold any number of languages."""

import logging
from collections.abc import Iterator
from functools import lru_cache

from keras_s2s.corpora.base import OptionError, Reader, choose_direction
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.xml_units import XML_LANG, read_units, segment_texts, tag_of
from keras_s2s.corpora.tables.columns import requested_columns
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import base_language, language_tag, matching

logger = logging.getLogger(__name__)

_SAMPLE_UNITS = 1000
_matching = lru_cache(maxsize=1024)(matching)


class TmxCorpus(Reader):
    source_lang: str
    target_lang: str
    _declared: str | None = None  # the header's `srclang`, once `_units` has passed it

    def __init__(self, file: CorpusFile) -> None:
        self._file, self.name = file, file.name
        columns = requested_columns(file.options)
        source, target = columns or (file.options.source_lang, file.options.target_lang)
        offered = self._survey([language for language in (source, target) if language])
        for column in columns:
            if not matching(column, offered):
                choices = f"{named('columns')} takes two of its languages: {', '.join(offered)}"
                raise OptionError(f"{self.name} has no text in {column}", choices)
        if not source and (declared := self._declared) and not (target and matching(target, [declared])):
            found = [offered[index] for index in matching(declared, offered)]
            source = declared if len(found) > 1 else next(iter(found), None)
        self.source_lang, self.target_lang = choose_direction(self.name, offered, source, target)
        logger.info("%s: TMX; source is %s, target is %s", self.name, self.source_lang, self.target_lang)

    def as_written(self) -> Iterator[tuple[str, str]]:
        for unit in self._units():
            source, target = self._text(*unit, self.source_lang), self._text(*unit, self.target_lang)
            if source is not None or target is not None:
                yield source or "", target or ""

    def _units(self) -> Iterator[tuple[int, tuple[str, ...], list[str]]]:
        """Each unit's line, its languages, and its text in each."""
        for line, element, _ in read_units(self._file, "tmx", ("header", "tu")):
            if tag_of(element) == "header":
                language = element.get("srclang", "*all*")
                self._declared = None if language.lower() == "*all*" else language
                continue
            found = [(tuv, seg) for tuv in element for seg in tuv if tag_of(seg) == "seg"]
            languages = tuple(tuv.get(XML_LANG) or tuv.get("lang", "") for tuv, _ in found)
            if not all(languages):
                raise self._file.error(line, "<tuv> has no xml:lang")
            yield line, languages, segment_texts(self._file, line, [seg for _, seg in found])

    def _survey(self, wanted: list[str]) -> list[str]:
        """The languages on offer. Reads on until the wanted ones have shown up."""
        tags: dict[str, None] = {}
        variants_meet = False
        for count, (_, languages, _) in enumerate(self._units(), 1):
            unit_tags = dict.fromkeys(map(language_tag, languages))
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
        return bases if is_merged else list(tags)

    def _text(self, line: int, languages: tuple[str, ...], texts: list[str], language: str) -> str | None:
        found = _matching(language, languages)
        if len(found) > 1 and len({language_tag(languages[index]) for index in found}) > 1:
            variants = " and ".join(languages[index] for index in found)
            role = "source_lang" if language == self.source_lang else "target_lang"
            option = named("columns") if self._file.options.columns else named(role, languages[found[0]])
            cause = f"{self.name}, line {line}: {language} could be {variants}"
            raise OptionError(cause, f"name one, as with {option}")
        return texts[found[0]] if found else None
