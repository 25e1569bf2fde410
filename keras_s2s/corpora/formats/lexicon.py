"""Pronouncing dictionaries as CMUdict, Kaldi and the Montreal Forced Aligner publish them.

;;; a comment
TOMATO(1)  T AH0 M AA1 T OW2
tomato(2) T AH0 M AA1 T OW2 # british
tomato<tab>0.99<tab>0.27<tab>1.0<tab>1.0<tab>t ə m ɑː t əw
"""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from statistics import fmean
from unicodedata import category

from keras_s2s.corpora.base import Reader
from keras_s2s.corpora.files.file import CorpusFile

logger = logging.getLogger(__name__)

_SAMPLE_LINES = 500
_SUFFIXES = (".dict", ".lex")
_LEAST_PHONES = 8
_LONGEST_LINE = 1000
_COMMENT = re.compile(r"\s*(;;;|##|# |$)")
# Phones may hold # as a boundary, but no word follows that.
_REMARK = re.compile(r"\s#\s*\w{3}.*")
_ENTRY = re.compile(
    r"(?P<word>[^\t]+?(?=(?:\(\d+\))?\t)|\S[^\s,;|]*?)(?P<variant>\(\d+\))?"
    r"(?P<probabilities>(?:\s++(?:\d\.\d+(?:e-\d+)?|1(?=\s))){1,4})?\s++(?P<phones>[^\t,;|]+)"
)


def is_lexicon(file: CorpusFile) -> bool:
    """Two plain columns, and anything under a header, are left to the reader of tables."""
    lines = list(islice(file.lines(), _SAMPLE_LINES))
    texts = [line for line in lines if not _COMMENT.match(line)]
    entries = list(filter(None, map(_entry, texts)))
    # A few faulty lines must not hide the format: the real pass will name them.
    if file.options.columns or len(entries) <= 0.9 * len(texts):
        return False
    is_marked = (
        lines[0].startswith(";;;")
        or not any("\t" in text for text in texts)
        or any(entry["variant"] or entry["probabilities"] for entry in entries)
    )
    phones = [phone for entry in entries for phone in entry["phones"].split()]
    is_evident = len(phones) >= _LEAST_PHONES and _share_of_phones([entry["word"] for entry in entries]) < 0.5
    # The first row may be a title. But a lexicon may start with silence, as "<unk> spn".
    has_title = entries[0]["word"][0].isalpha() and _share_of_phones(entries[0]["phones"].split()) < 0.5
    has_phones = not has_title and _share_of_phones(phones) > 0.75
    return is_marked and has_phones and (is_evident or file.suffix in _SUFFIXES)


def _entry(line: str) -> re.Match[str] | None:
    return _ENTRY.fullmatch(_REMARK.sub("", line).strip()) if len(line) <= _LONGEST_LINE else None


def _share_of_phones(texts: list[str]) -> float:
    """A phone is one or two letters of an alphabet, with any marks of stress, length or tone."""
    return fmean(
        sum(category(letter) in ("Ll", "Lu") or letter in "ʔʕ" for letter in text) in (1, 2) for text in texts
    )


class LexiconCorpus(Reader):
    """Each word with its phones. The number of a variant, probabilities and comments are left out."""

    def __init__(self, file: CorpusFile) -> None:
        self._file, self.name = file, file.name
        self.source_lang, self.target_lang = file.options.source_lang, file.options.target_lang
        logger.info("%s: a lexicon; source is the word, target is its pronunciation", self.name)

    def as_written(self) -> Iterator[tuple[str, str]]:
        for number, line in enumerate(self._file.lines(), 1):
            if _COMMENT.match(line):
                continue
            if not (entry := _entry(line)):
                raise self._file.error(number, "not a word and its phones, as this lexicon's other lines are")
            yield entry["word"], entry["phones"]
