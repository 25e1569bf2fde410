"""Pairs from a TMX translation memory, which may hold any number of languages."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from keras_s2s.corpora.base import Corpus, OptionError, Pair, choose_direction
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.xml_units import XML_LANG, InlineCodes, read_units, tag_of
from keras_s2s.corpora.tables.columns import requested_columns
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import base_language, language_tag, matching

logger = logging.getLogger(__name__)

_SAMPLE_UNITS = 1000
_matching = lru_cache(maxsize=1024)(matching)


class _Unit(NamedTuple):
    line: int
    languages: tuple[str, ...]
    texts: list[str]
    declared_source: str | None  # the header's `srclang`


def _units(file: CorpusFile) -> Iterator[_Unit]:
    declared = None
    for unit in read_units(file, "tmx", ("header", "tu")):
        if tag_of(unit.element) == "header":
            language = unit.element.get("srclang", "*all*")
            declared = None if language.lower() == "*all*" else language
            continue
        found = [(tuv, seg) for tuv in unit.element for seg in tuv if tag_of(seg) == "seg"]
        languages = tuple(tuv.get(XML_LANG) or tuv.get("lang", "") for tuv, _ in found)
        if not all(languages):
            raise file.error(unit.line, "<tuv> has no xml:lang")
        codes = InlineCodes(file.options.keep_tags)
        texts = [codes.text(seg) for _, seg in found]
        file.check_length(f"{file.name}, line {unit.line}: a segment is", *texts)
        yield _Unit(unit.line, languages, texts, declared)


class TmxCorpus(Corpus):
    source_lang: str
    target_lang: str

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.name = file.name
        columns = requested_columns(file.options)
        source, target = columns or (file.options.source_lang, file.options.target_lang)
        offered, declared = self._survey([language for language in (source, target) if language])
        for column in columns:
            if not matching(column, offered):
                choices = f"{named('columns')} takes two of its languages: {', '.join(offered)}"
                raise OptionError(f"{self.name} has no text in {column}", choices)
        if not source and declared and not (target and matching(target, [declared])):
            found = [offered[index] for index in matching(declared, offered)]
            source = declared if len(found) > 1 else next(iter(found), None)
        self.source_lang, self.target_lang = choose_direction(self.name, offered, source, target)
        logger.info("%s: TMX; source is %s, target is %s", self.name, self.source_lang, self.target_lang)

    def __iter__(self) -> Iterator[Pair]:
        for unit in _units(self._file):
            source, target = self._text(unit, self.source_lang), self._text(unit, self.target_lang)
            if source is not None or target is not None:
                yield self._pair(source or "", target or "")

    def _survey(self, wanted: list[str]) -> tuple[list[str], str | None]:
        """The languages on offer, and the header's source. Reads on until the wanted ones have shown up."""
        tags: dict[str, None] = {}
        variants_meet = False
        for count, unit in enumerate(_units(self._file), 1):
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
        return bases if is_merged else list(tags), unit.declared_source

    def _text(self, unit: _Unit, language: str) -> str | None:
        found = _matching(language, unit.languages)
        if len(found) > 1 and len({language_tag(unit.languages[index]) for index in found}) > 1:
            variants = " and ".join(unit.languages[index] for index in found)
            role = "source_lang" if language == self.source_lang else "target_lang"
            option = named("columns") if self._file.options.columns else named(role, unit.languages[found[0]])
            cause = f"{self.name}, line {unit.line}: {language} could be {variants}"
            raise OptionError(cause, f"name one, as with {option}")
        return unit.texts[found[0]] if found else None
