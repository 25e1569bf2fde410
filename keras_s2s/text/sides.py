"""What one side of a corpus is made of: sentences, words spelled in letters, or symbols between spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

SENTENCES, LETTERS, SYMBOLS = "sentences", "letters", "symbols"

# With the sign before it, which keeps a tag such as ";PL" apart from the same letters in a word.
_FIELD = re.compile(r"[ ;,+|]?[^ ;,+|]+")
_SEPARATORS = ";,+|"
_TAG_SIGN = re.compile(r"[<=\[]")
_MOST_SYMBOLS = 1000
_ABOUT_ONE_WORD, _MOST_MEAN_WORDS, _MOST_MEAN_LETTERS = 1.4, 2.5, 30


def sides_of(sources: Sequence[str], targets: Sequence[str]) -> tuple[str, str]:
    tags = set(tags_in(sources, targets))
    bare = ["".join(field for field in _FIELD.findall(f" {text}") if field not in tags) for text in sources]
    sides = SYMBOLS if are_symbols(sources) else _spelled(bare), side_of(targets)
    # One word may become a few. Where both sides have a few, they are short sentences, as in a menu.
    if sides == (LETTERS, LETTERS) and min(_mean_words(bare), _mean_words(targets)) > _ABOUT_ONE_WORD:
        return SENTENCES, SENTENCES
    return sides


def side_of(texts: Sequence[str]) -> str:
    return SYMBOLS if are_symbols(texts) else _spelled(texts)


def are_symbols(texts: Sequence[str]) -> bool:
    """Phonemes and tags come several to a row, from a closed list. So do number words, but they are words."""
    counts = Counter(symbol for text in texts for symbol in text.split())
    total = counts.total()
    return (
        total > 1.5 * len(texts)
        and len(counts) <= _MOST_SYMBOLS
        and sum(count == 1 for count in counts.values()) <= 0.05 * total
        and sum(count for symbol, count in counts.items() if _is_word(symbol)) <= 0.2 * total
    )


def tags_in(sources: Sequence[str], targets: Sequence[str]) -> list[str]:
    """The labels that recur beside the sources' words, such as " V" and ";PST" in "V;PST sing"."""
    rows = (_FIELD.findall(f" {source}") for source in sources)
    counts = Counter(field for row in rows if len(row) > 1 for field in row)
    written = Counter(field for target in targets for field in _FIELD.findall(f" {target}"))
    return sorted(
        field
        for field, count in counts.items()
        if count >= max(3, len(sources) / 2000, 10 * written[field])
        and (field[0] in _SEPARATORS or field.isupper() or field[1:].isdigit() or _TAG_SIGN.search(field))
    )


def units(text: str, side: str) -> list[str]:
    """What an error rate counts: letters, or else what stands between spaces."""
    return list(text) if side == LETTERS else text.split()


def _spelled(texts: Sequence[str]) -> str:
    is_short = _mean_words(texts) < _MOST_MEAN_WORDS and fmean(map(len, texts)) <= _MOST_MEAN_LETTERS
    return LETTERS if is_short else SENTENCES


def _mean_words(texts: Sequence[str]) -> float:
    return fmean(len(text.split()) for text in texts)


def _is_word(symbol: str) -> bool:
    # Marks and modifier letters do not count, so "t͡ɕʰ" has two letters.
    letters = sum(unicodedata.category(character) in ("Ll", "Lu", "Lo") for character in symbol)
    return letters > 2 and not symbol.isupper() and not _TAG_SIGN.search(symbol)
