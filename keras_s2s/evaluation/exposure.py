"""Exposure bias: a model trains on correct histories, and then has to go on from its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_s2s.runtime import Score
from keras_s2s.tokens import END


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
