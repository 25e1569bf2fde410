"""Quality against the length of the source."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_s2s.evaluation.evaluator import Evaluation
from keras_s2s.evaluation.metrics import Measure

_MOST_BANDS = 6
_FEWEST_PAIRS_IN_A_BAND = 20


class Band(NamedTuple):
    """The pairs whose sources have a length in one range."""

    shortest: int
    longest: int
    pairs: int
    measures: dict[str, Measure]

    @property
    def has_bleu(self) -> bool:
        """Without a single 4-gram, which is BLEU's last count, even perfect output scores 0."""
        return bool(self.measures["bleu"].counts[:, -1].any())

    @property
    def label(self) -> str:
        return str(self.longest) if self.shortest == self.longest else f"{self.shortest}–{self.longest}"


def quality_by_length(
    evaluation: Evaluation, lengths: Sequence[int], limits: Sequence[int] | None = None
) -> list[Band]:
    """Split the pairs into bands by length, and score each band as a corpus of its own.

    Args:
        evaluation: From `evaluate`.
        lengths: One for each pair, in any unit.
        limits: A band ends at each of these lengths, and one more takes the rest. By default the bands
            have about equally many pairs.

    Example:
        >>> from keras_s2s import Translator
        >>> from keras_s2s.evaluation import evaluate
        >>> pairs = [("a cat.", "un chat."), ("the cat sees a dog.", "le chat voit un chien.")]
        >>> result = evaluate(Translator.load("exports/a"), pairs)
        >>> words = [len(source.split()) for source in result.sources]
        >>> [(band.label, band.pairs) for band in quality_by_length(result, words, limits=[3])]
        [('2', 1), ('5', 1)]
    """
    sizes = np.asarray(lengths)
    if limits is None:
        count = min(_MOST_BANDS, len(sizes) // _FEWEST_PAIRS_IN_A_BAND)
        limits = [int(np.quantile(sizes, part / count, method="lower")) for part in range(1, count)]
    places = np.searchsorted(sorted(limits), sizes)
    return [
        Band(
            int(sizes[rows].min()),
            int(sizes[rows].max()),
            len(rows),
            {name: measure.of_rows(rows) for name, measure in evaluation.measures.items()},
        )
        for rows in (np.flatnonzero(places == place) for place in np.unique(places))
    ]
