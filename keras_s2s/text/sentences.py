"""Splitting a line into sentences, and joining their translations."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from keras_s2s.text.characters import is_unspaced

# Most lines have no stop inside them, and need not wait for the splitter.
_INNER_STOP = re.compile(r"[.!?…。．！？｡؟۔।॥։።፧။។].")
_QUOTE_OR_BRACKET = re.compile(r"""["“”„«»‹›「」『』《》()\[\]（）]|(?<!\w)['‘’]|['’](?!\w)""")
_CLOSING = re.compile(r"""["“”'’«‹]| ?[»›」』》)\]）]""")
# Any sign that the library might take to open a quotation or a bracket.
_MARK = re.compile(r"[^\w\s.,]")
_MARKS_IN_A_STRETCH = 100
# Where text that is too long may be broken: after any stop, and failing that after a clause.
_BREAKS = (re.compile(r"(?<=[.!?…؟۔।॥]) |(?<=[。！？｡])"), re.compile(r"(?<=[,;:،؛–—]) |(?<=[，；：、])"))
# Letter by letter, attention loses its place in a long text. A spelling seldom depends on another clause.
_RESPELT_CHARACTERS = 80


def split_sentences(text: str, language: str | None) -> list[str]:
    """`text` is normalised. Blank text is one empty sentence."""
    code = _code_of(language or "en")
    return [part for sentence in _segment(text, code) for part in _split_inside_quotes(sentence, code)]


def _code_of(language: str) -> str:
    """The splitter knows German only as "de", and would take "deu" or "German" for English."""
    code = re.split("[-_]", language)[0].lower()
    if len(code) == 2:  # Most are, and the tables take time to load.
        return code
    from keras_s2s.text.languages import base_language

    return base_language(language.partition("(")[0]).partition("-")[0]


def _segment(text: str, code: str) -> list[str]:
    """The library searches on from each unclosed mark to the end, so it gets a few stretches at a time."""
    if not _INNER_STOP.search(text):
        return [text]
    import sentencex

    marks = [mark.start() for mark in _MARK.finditer(text)]
    cuts = [0, 0, 0, *marks[_MARKS_IN_A_STRETCH::_MARKS_IN_A_STRETCH]]
    starts = [0]
    for earliest, latest, cut in zip(cuts, [*cuts[2:-1], len(text)], [*cuts[3:], len(text)], strict=False):
        # A cut may fall inside a quotation, so the last stretch is only there to show how the others go on.
        end = max(starts[-1], earliest)
        for part in list(filter(None, map(str.strip, sentencex.segment(code, text[end:cut]))))[:-1]:
            if (end := text.index(part, end) + len(part)) <= latest:
                starts.append(end)
    return [text[start:stop].strip() for start, stop in pairwise([*starts, len(text)])]


def _split_inside_quotes(sentence: str, code: str) -> list[str]:
    """The library keeps a quotation whole, but a model of sentences would then translate only one of them."""
    masked = _QUOTE_OR_BRACKET.sub(" ", sentence)
    if masked == sentence:
        return [sentence]
    ends, end = [], 0
    for part in _segment(masked, code)[:-1]:
        end = masked.index(part, end) + len(part)
        # The library has already judged a stop that ends a quotation.
        if not _CLOSING.match(sentence, end):
            ends.append(end)
    return [sentence[start:stop].strip() for start, stop in pairwise([0, *ends, len(sentence)])]


def split_to_fit(sentences: list[str], fits: Callable[[str], bool]) -> list[str]:
    for breaks in _BREAKS:
        parts = ([text] if fits(text) else breaks.split(text) for text in sentences)
        sentences = [part.strip() for split in parts for part in split if part.strip() or len(split) == 1]
    return sentences


def split_to_respell(sentences: list[str], fits: Callable[[str], bool]) -> list[str]:
    """Into short clauses. One that still does not fit is halved between words."""

    def halves(text: str) -> list[str]:
        words = text.split(" ")
        if fits(text) or len(words) == 1:
            return [text]
        middle = len(words) // 2
        return [*halves(" ".join(words[:middle])), *halves(" ".join(words[middle:]))]

    clauses = split_to_fit(sentences, lambda text: len(text) <= _RESPELT_CHARACTERS and fits(text))
    return [part for clause in clauses for part in halves(clause)]


def join_sentences(sentences: Iterable[str]) -> str:
    parts: list[str] = []
    for sentence in filter(None, sentences):
        # Full-width punctuation carries its own space.
        after_wide_stop = bool(parts) and is_unspaced(parts[-1][-1]) and not parts[-1][-1].isalnum()
        parts.append(sentence if not parts or after_wide_stop else f" {sentence}")
    return "".join(parts)
