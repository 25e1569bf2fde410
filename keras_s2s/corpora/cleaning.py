"""Drop the pairs that would harm training, say which and why, and describe the rest."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from keras_s2s.corpora.base import Corpus, Pair
from keras_s2s.corpora.symptoms import Symptoms
from keras_s2s.errors import UserError
from keras_s2s.text.characters import INVISIBLE

logger = logging.getLogger(__name__)

BLANK = "blank side"
TOO_LONG = "too long"
LENGTH_RATIO = "length ratio"

# A ratio says little about a word or an abbreviation, so shorter sides count as this long.
_SHORTEST_LENGTH = 8
# About how many letters it takes to spell out a digit, or a Chinese, Japanese or Korean character.
_LETTERS_PER_DIGIT = 5
_LETTERS_PER_WIDE_CHARACTER = 3
_NOT_SHOWN = f" {INVISIBLE}"

_MEASURES = ("source characters", "target characters", "source words", "target words")


class Cleaner:
    """A filter of pairs. `read`, `kept` and `dropped` count the latest pass.

    Args:
        max_characters: A pair with a longer side is dropped.
        max_length_ratio: A pair is dropped if one side is more than this many times as long as the other.

    Example:
        >>> cleaner = Cleaner()
        >>> list(cleaner.clean([Pair("cat", "chat"), Pair("dog", "")], "my pairs"))
        [Pair(source='cat', target='chat')]
        >>> cleaner.dropped
        Counter({'blank side': 1})
    """

    def __init__(self, max_characters: int = 2000, max_length_ratio: float = 9.0) -> None:
        self.max_characters = max_characters
        self.max_length_ratio = max_length_ratio
        self.read = 0
        self.kept = 0
        self.dropped: Counter[str] = Counter()
        self._last_report = ""
        self._warned: set[tuple[str, str]] = set()

    def clean(self, pairs: Iterable[Pair], name: str) -> Iterator[Pair]:
        """Yield the pairs fit for training, and report the rest after the last one."""
        self.read, self.kept, self.dropped = 0, 0, Counter()
        symptoms = Symptoms()
        for pair in pairs:
            self.read += 1
            symptoms.add(*pair)
            if reason := self._reason_to_drop(*pair):
                self.dropped[reason] += 1
            else:
                self.kept += 1
                yield pair
        self._report(name)
        for warning in symptoms.warnings():
            if (name, warning) not in self._warned:
                self._warned.add((name, warning))
                logger.warning("%s: %s", name, warning)

    def explain(self, reason: str) -> str:
        """A key of `dropped`, with the setting behind it."""
        return {
            TOO_LONG: f"{TOO_LONG} (max_characters is {self.max_characters})",
            LENGTH_RATIO: f"{LENGTH_RATIO} (max_length_ratio is {self.max_length_ratio:g})",
        }.get(reason, reason)

    def _reason_to_drop(self, source: str, target: str) -> str | None:
        shorter, longer = (source, target) if len(source) <= len(target) else (target, source)
        if is_blank(source) or is_blank(target):
            return BLANK
        if len(longer) > self.max_characters:
            return TOO_LONG
        least = len(longer) / self.max_length_ratio
        if len(shorter) < least and _length_in_letters(shorter) < least:
            return LENGTH_RATIO
        return None

    def _report(self, name: str) -> None:
        if not self.read:
            raise UserError(f"{name} has no pairs")
        reasons = ", ".join(f"{count} {self.explain(reason)}" for reason, count in self.dropped.most_common())
        if not self.kept:
            raise UserError(f"{name} has no usable pairs: all {self.read} were dropped: {reasons}")
        report = f"{name}: dropped {self.read - self.kept} of {self.read} pairs: {reasons}"
        if not self.dropped or report == self._last_report:
            return
        self._last_report = report
        if 2 * self.kept < self.read:
            advice = "check the alignment and the limits"
            logger.warning("%s. MOST OF THE CORPUS IS LOST: only %d remain; %s", report, self.kept, advice)
        else:
            logger.info("%s", report)


def is_blank(text: str) -> bool:
    """Whether a normalised text shows nothing, so that a tokenizer may give it no token."""
    return not text.strip(_NOT_SHOWN)


def _length_in_letters(text: str) -> int:
    return max(_SHORTEST_LENGTH, sum(map(_letters_in, text)))


def _letters_in(character: str) -> int:
    if character.isdigit():
        return _LETTERS_PER_DIGIT
    return _LETTERS_PER_WIDE_CHARACTER if unicodedata.east_asian_width(character) == "W" else 1


def describe(corpus: Corpus, cleaner: Cleaner) -> str:
    """Read the corpus once. Lengths are those of the kept pairs, held as histograms to bound memory.

    Args:
        corpus: The corpus to describe.
        cleaner: Decides which pairs are kept.

    Example:
        >>> from pathlib import Path
        >>> from keras_s2s.corpora import open_corpus
        >>> _ = Path("a.tsv").write_text("cat\\tchat\\ndog\\t\\n")
        >>> print(describe(open_corpus("a.tsv"), Cleaner()))
        corpus     a.tsv
        read       2 pairs
        kept       1 (50.0%)
        ...
    """
    histograms: dict[str, Counter[int]] = {title: Counter() for title in _MEASURES}
    for source, target in cleaner.clean(corpus, corpus.name):
        lengths = len(source), len(target), source.count(" ") + 1, target.count(" ") + 1
        for histogram, length in zip(histograms.values(), lengths, strict=True):
            histogram[length] += 1

    lines = [f"corpus     {corpus.name}"]
    if corpus.source_lang or corpus.target_lang:
        lines.append(f"languages  {corpus.source_lang or 'unknown'} to {corpus.target_lang or 'unknown'}")
    if corpus.skipped:
        lines.append(f"skipped    {sum(corpus.skipped.values())} entries")
        lines += [f"           {count} {reason}" for reason, count in corpus.skipped.items()]
    lines += [
        f"read       {cleaner.read} pairs",
        f"kept       {cleaner.kept} ({cleaner.kept / cleaner.read:.1%})",
        f"dropped    {cleaner.read - cleaner.kept}",
        *(f"           {count} {cleaner.explain(reason)}" for reason, count in cleaner.dropped.most_common()),
        "",
        f"{'':17}{'min':>7}{'median':>8}{'mean':>8}{'95%':>7}{'max':>7}{'total':>13}",
        *(_length_row(title, histogram) for title, histogram in histograms.items()),
    ]
    return "\n".join(lines)


def _length_row(title: str, histogram: Counter[int]) -> str:
    lengths, counts = np.transpose(list(histogram.items()))
    least, median, high, most = np.quantile(lengths, [0, 0.5, 0.95, 1], method="inverted_cdf", weights=counts)
    total = lengths @ counts
    return f"{title:17}{least:7}{median:8}{total / counts.sum():8.1f}{high:7}{most:7}{total:13}"
