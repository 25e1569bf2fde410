"""Greedy decoding against beam search."""

from typing import Any, NamedTuple

from keras_s2s.evaluation.evaluator import Evaluation, text_measures
from keras_s2s.evaluation.metrics import Interval, Measure
from keras_s2s.runtime import Translation, Translator
from keras_s2s.runtime.options import DEFAULT_BEAM_SIZE


class Search(NamedTuple):
    beam_size: int
    translations: list[Translation]
    measures: dict[str, Measure]

    @property
    def length_ratio(self) -> float:
        """Output over reference, in BLEU's tokens."""
        output, reference = self.measures["bleu"].counts[:, :2].sum(0)
        return output / max(reference, 1)


class Gain(NamedTuple):
    value: float
    interval: Interval


class Comparison(NamedTuple):
    greedy: Search
    beam: Search

    def gain(self, name: str) -> Gain:
        """Beam less greedy."""
        return Gain(*self.beam.measures[name].less(self.greedy.measures[name])[:2])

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
    if done.beam_size > 1:
        return Comparison(_search(translator, evaluation, 1), done)
    return Comparison(
        done, _search(translator, evaluation, min(DEFAULT_BEAM_SIZE, translator.limits.max_beam))
    )


def _search(translator: Translator, evaluation: Evaluation, beam_size: int) -> Search:
    settings: dict[str, Any] = evaluation.search | {"beam_size": beam_size}
    translations = translator.translate_detailed(evaluation.sources, split=False, **settings)
    return Search(
        beam_size, translations, text_measures(translations, evaluation.references, evaluation.tokenize)
    )
