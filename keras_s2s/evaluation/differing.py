"""The pairs on which two models differ most."""

from typing import NamedTuple

from keras_s2s.evaluation.evaluator import Evaluation


class Contrast(NamedTuple):
    number: int  # of the pair, from 1
    source: str
    reference: str
    output: str
    chrf: float
    other_output: str
    other_chrf: float


def greatest_leads(evaluation: Evaluation, other: Evaluation, count: int) -> list[Contrast]:
    """Where the first model's chrF is furthest ahead of the other's, greatest first."""
    ours, theirs = (one.measures["chrf"].by_segment() for one in (evaluation, other))
    columns = evaluation.sources, evaluation.references, evaluation.outputs, ours, other.outputs, theirs
    contrasts = map(Contrast, range(1, len(ours) + 1), *columns)
    leads = (one for one in contrasts if one.chrf > one.other_chrf)
    return sorted(leads, key=lambda one: one.other_chrf - one.chrf)[:count]
