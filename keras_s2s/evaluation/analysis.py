"""What the report looks into: length, exposure bias, greedy against beam, and the pairs that stand out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_s2s.evaluation.attention_plot import LabelledMap, labelled
from keras_s2s.evaluation.evaluator import Evaluation, text_measures
from keras_s2s.evaluation.metrics import Difference, Measure
from keras_s2s.runtime import AttentionMap, Score, Translation, Translator
from keras_s2s.runtime.options import DEFAULT_BEAM_SIZE
from keras_s2s.tokens import END

_MOST_BANDS = 6
_FEWEST_PAIRS_IN_A_BAND = 20
_NO_MAP = AttentionMap([], [], np.zeros((0, 0)))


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


class Accuracy(NamedTuple):
    """Counts for each position of the references, END included."""

    references: np.ndarray  # that reach the position
    teacher_forced: np.ndarray  # right, after the reference's tokens
    free_running: np.ndarray  # right, after the model's own


def accuracy_by_position(scores: Sequence[Score], outputs: Sequence[Sequence[int]]) -> Accuracy:
    """`outputs` are ids without END. One that has ended is wrong at every later position."""
    counts = np.zeros((3, max(score.tokens for score in scores)), int)
    for score, output in zip(scores, outputs, strict=True):
        own = [*output, END][: score.tokens]
        counts[0, : score.tokens] += 1
        counts[1, : score.tokens] += np.equal(score.predicted_ids, score.ids)
        counts[2, : len(own)] += np.equal(own, score.ids[: len(own)])
    return Accuracy(*counts)


class Search(NamedTuple):
    beam_size: int
    translations: list[Translation]
    measures: dict[str, Measure]

    @property
    def length_ratio(self) -> float:
        """Output over reference, in BLEU's tokens."""
        output, reference = self.measures["bleu"].counts[:, :2].sum(0)
        return output / max(reference, 1)


class Comparison(NamedTuple):
    greedy: Search
    beam: Search

    def gain(self, name: str) -> Difference:
        """Beam less greedy."""
        return self.beam.measures[name].less(self.greedy.measures[name])

    @property
    def differing(self) -> int:
        pairs = zip(self.greedy.translations, self.beam.translations, strict=True)
        return sum(greedy.text != beam.text for greedy, beam in pairs)


def has_fixed_beam(translator: Translator) -> bool:
    return translator.info.kind == "savedmodel"


def compare_searches(translator: Translator, evaluation: Evaluation) -> Comparison | None:
    """Runs whichever of the two `evaluation` did not, if the runtime can."""
    if has_fixed_beam(translator):
        return None
    done = Search(evaluation.search["beam_size"], evaluation.translations, dict(evaluation.measures))
    beam_size = 1 if done.beam_size > 1 else min(DEFAULT_BEAM_SIZE, translator.limits.max_beam)
    settings: dict[str, Any] = evaluation.search | {"beam_size": beam_size}
    found = translator.translate_detailed(evaluation.sources, split=False, **settings)
    other = Search(beam_size, found, text_measures(found, evaluation.all_references, evaluation.tokenize))
    return Comparison(other, done) if done.beam_size > 1 else Comparison(done, other)


class Example(NamedTuple):
    number: int  # of the pair, from 1
    chrf: float  # which unlike BLEU can rank single sentences
    source: str
    references: list[str]
    output: str
    attention: LabelledMap | None = None


def _examples(evaluation: Evaluation) -> list[Example]:
    chrf = evaluation.measures["chrf"].by_segment()
    rows = zip(chrf, evaluation.sources, evaluation.all_references, evaluation.outputs, strict=True)
    return [Example(number, *row) for number, row in enumerate(rows, 1)]


def worst_examples(translator: Translator, evaluation: Evaluation, count: int) -> list[Example]:
    """With their attention. A pair with a blank side teaches nothing."""
    examples = _examples(evaluation)
    wrong = (examples[row] for row in sorted(evaluation.word_errors.wrong_rows))
    whole = (one for one in wrong if one.source and any(one.references))
    worst = sorted(whole, key=lambda one: one.chrf)[:count]
    # Translated again, as the model may have read a text in another case, or with stand-ins for its spans.
    texts = [one.source for one in worst]
    again = translator.translate_detailed(texts, split=False, attention=True, **evaluation.search)
    maps = (labelled(found.hypotheses[0].attention or _NO_MAP) for found in again)
    return [one._replace(attention=attention) for one, attention in zip(worst, maps, strict=True)]


def greatest_leads(evaluation: Evaluation, other: Evaluation, count: int) -> list[tuple[Example, Example]]:
    """Each model's example, where the first's chrF is furthest ahead of the other's, greatest first."""
    pairs = zip(_examples(evaluation), _examples(other), strict=True)
    leads = ((ours, theirs) for ours, theirs in pairs if ours.chrf > theirs.chrf)
    return sorted(leads, key=lambda both: both[1].chrf - both[0].chrf)[:count]
