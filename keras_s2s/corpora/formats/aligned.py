"""Two files in which line N of one translates line N of the other."""

import logging
from collections.abc import Iterator
from itertools import islice

from keras_s2s.corpora.base import Corpus, OptionError, Pair, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.markup import holds_pairs, markup_of
from keras_s2s.corpora.languages import Languages, are_reversed, language_of_file, same_language
from keras_s2s.errors import UserError, named
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)


def languages_in_order(name: str, first: str | None, second: str | None, options: ReadOptions) -> Languages:
    """Check the languages that two files seem to be in."""
    if first == second:
        return None, None
    source_lang, target_lang = options.source_lang, options.target_lang
    if are_reversed((source_lang, target_lang), (first, second)):
        is_source = same_language(source_lang, second)
        flag = named("source_lang", source_lang) if is_source else named("target_lang", target_lang)
        raise UserError(f"the order of {name} contradicts {flag}; give the source file first")
    return first, second


class AlignedCorpus(Corpus):
    def __init__(self, source: CorpusFile, target: CorpusFile) -> None:
        self._source, self._target = source, target
        self.name = f"{source.name} and {target.name}"
        if source.options.columns:
            raise OptionError(f"{self.name} are two aligned files", f"{named('columns')} is for one file")
        if holds_pairs(source) and holds_pairs(target):
            raise UserError(
                f"{self.name} each hold a table or records, but two files must be the source text and its "
                "translation; give one of them, or join them into one file"
            )
        for file in (source, target):
            if kind := markup_of(file):
                raise UserError(
                    f"{file.name} is {kind}, whose lines cannot be paired with another file's; "
                    "extract the texts to a table, or to two files with one text a line"
                )
        first, second = (language_of_file(file.base_name) for file in (source, target))
        first, second = languages_in_order(self.name, first, second, source.options)
        self.source_lang = source.options.source_lang or first
        self.target_lang = source.options.target_lang or second
        # Counted now, so that no caller acts on pairs that later prove to be shifted.
        self._length = self._common_length()

    def __iter__(self) -> Iterator[Pair]:
        return islice(map(self._pair, self._source.lines(), self._target.lines()), self._length)

    def _common_length(self) -> int:
        source_count, target_count = (sum(1 for _ in file.lines()) for file in (self._source, self._target))
        if not (source_count or target_count):
            raise UserError(f"{self.name} are empty")
        length = min(source_count, target_count)
        longer = self._source if source_count > target_count else self._target
        if source_count != target_count:
            if not length or any(map(normalise, islice(longer.lines(), length, None))):
                raise UserError(
                    f"{self._source.name} has {source_count} lines but {self._target.name} has "
                    f"{target_count}; the two files must match line for line"
                )
            logger.info("%s: ignoring the blank lines after line %d", longer.name, length)
        return length
