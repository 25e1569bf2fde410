"""Corpus metrics, kept as counts for each segment so that any subset or resample can be scored."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keras_s2s.artifacts.export_folder import EMPTY_SLOT_BELOW
from keras_s2s.errors import UserError, named
from keras_s2s.runtime import Score

if TYPE_CHECKING:
    from sacrebleu.metrics import BLEU
    from sacrebleu.metrics.base import Metric

# sacreBLEU's own, so that an interval equals that of `sacrebleu --confidence`.
RESAMPLES = 1000
SEED = 12345
# Keeps a perplexity finite, as JSON has no infinity.
_GREATEST_LOSS = 700
# A share of right answers moves in whole steps, so a resample can tie with a difference.
_ROUNDING = 1e-9
# sacreBLEU's others download a model.
TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")
# Spaces do not mark words in these. Korean has them, but between words that carry all their particles.
_BY_CHARACTER = ("HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_FEWEST_MEAN_WORDS = 2
Alternatives = Sequence[Sequence[str]]  # the references of each segment


class Interval(NamedTuple):
    """The middle 95% of the bootstrap's values."""

    low: float
    high: float

    @classmethod
    def of(cls, samples: np.ndarray) -> "Interval":
        ordered, tail = np.sort(samples), len(samples) // 40
        return cls(float(ordered[tail]), float(ordered[-1 - tail]))


class Difference(NamedTuple):
    """One value less another, from the same segments."""

    difference: float
    interval: Interval
    p_value: float  # how often chance alone would give a difference this large, in either direction


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric that is a function of counts summed over segments."""

    counts: np.ndarray  # [segments, counts]
    from_totals: Callable[[list[float]], float]
    signature: str | None = None

    @property
    def value(self) -> float:
        return self.from_totals(self.counts.sum(0).tolist())

    @property
    def interval(self) -> Interval:
        return Interval.of(self.resampled)

    @cached_property
    def resampled(self) -> np.ndarray:
        """Measures of equally many segments draw the same resamples, so their differences are paired."""
        generator, size = np.random.default_rng(SEED), len(self.counts)
        repeats = (np.bincount(generator.choice(size, size), minlength=size) for _ in range(RESAMPLES))
        return np.array([self.from_totals((times @ self.counts).tolist()) for times in repeats])

    def less(self, other: "Measure") -> Difference:
        """By the paired bootstrap (Koehn, 2004)."""
        difference, resampled = self.value - other.value, self.resampled - other.resampled
        # Moved to centre on 0, the resamples show what two equally good models would give.
        as_large = np.count_nonzero(np.abs(resampled - difference) >= abs(difference) * (1 - _ROUNDING))
        return Difference(difference, Interval.of(resampled), (int(as_large) + 1) / (RESAMPLES + 1))

    def of_rows(self, rows: Sequence[int] | np.ndarray) -> "Measure":
        return Measure(self.counts[rows], self.from_totals, self.signature)

    def by_segment(self) -> list[float]:
        return [self.from_totals(row) for row in self.counts.tolist()]


def bleu(outputs: Sequence[str], references: Alternatives, tokenize: str) -> Measure:
    return _from_sacrebleu(bleu_with(tokenize), outputs, references)


def chrf(outputs: Sequence[str], references: Alternatives) -> Measure:
    from sacrebleu.metrics import CHRF

    return _from_sacrebleu(CHRF(), outputs, references)


def exact_match(outputs: Sequence[str], references: Alternatives) -> Measure:
    counts = [(output in own, 1) for output, own in zip(outputs, references, strict=True)]
    return Measure(np.array(counts, float), ratio)


def character_error_rate(outputs: Sequence[str], references: Alternatives) -> Measure:
    """Insertions, deletions and substitutions, over the nearest references' length. It can pass 1."""
    from rapidfuzz.distance import Levenshtein

    counts = [
        min(((Levenshtein.distance(output, one), len(one)) for one in own), key=lambda both: both[0])
        for output, own in zip(outputs, references, strict=True)
    ]
    return Measure(np.array(counts, float), ratio)


def perplexity(scores: Sequence[Score]) -> Measure:
    """Without the tokens that the model may not write, such as a phoneme that training never had."""
    rows = ([value for value in score.token_log_probs if value > EMPTY_SLOT_BELOW] for score in scores)
    counts = np.array([(-sum(row), len(row)) for row in rows], float)
    return Measure(counts, lambda totals: math.exp(min(ratio(totals), _GREATEST_LOSS)))


def ratio(totals: list[float]) -> float:
    return totals[0] / max(totals[1], 1)


def _from_sacrebleu(metric: "Metric", outputs: Sequence[str], references: Alternatives) -> Measure:
    # sacreBLEU has no public access to a segment's counts. Its own significance tests use these two methods.
    counts = np.array(metric._extract_corpus_statistics(outputs, list(zip_longest(*references))), float)
    return Measure(
        counts,
        lambda totals: float(metric._compute_score_from_stats([int(total) for total in totals]).score),
        metric.get_signature().format(),
    )


def choose_tokenizer(references: Sequence[str], spell_single_words: bool = False) -> str:
    """By script and not by language code, which a model may lack and which says nothing of romanised text.

    BLEU over words is 0 for any output of one word. With `spell_single_words`, such text goes by character.
    """
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(references)).items():
        if character.isalpha():
            scripts[unicodedata.name(character, "?").split()[0]] += count
    han, others = scripts["CJK"], sum(scripts[script] for script in _BY_CHARACTER)
    # One such character says about as much as three letters.
    if 4 * (han + others) > scripts.total():
        return "zh" if han > 10 * others else "char"
    words = sum(len(reference.split()) for reference in references)
    return "char" if spell_single_words and words < _FEWEST_MEAN_WORDS * len(references) else "13a"


def bleu_with(tokenize: str) -> "BLEU":
    from sacrebleu.metrics import BLEU

    if tokenize not in TOKENIZERS:
        raise UserError(f"{named('tokenize')} cannot be {tokenize!r}; choose from {', '.join(TOKENIZERS)}")
    try:
        return BLEU(tokenize=tokenize, force=True)
    except RuntimeError as error:
        raise UserError(
            f"{named('tokenize', tokenize)} needs MeCab: pip install 'sacrebleu[{tokenize[:2]}]', "
            f"or use {named('tokenize', 'char')}"
        ) from error
