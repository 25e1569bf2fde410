"""Draw an epoch from several corpora, so that each gives its share of the target tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Part(NamedTuple):
    """One corpus of a mix."""

    name: str
    share: float
    indices: np.ndarray  # of its pairs in the store
    mean_length: float  # of a target


def drawn(parts: Sequence[Part], random: np.random.Generator) -> np.ndarray:
    """About as many pairs as all the corpora have. None comes again before all of its corpus have come."""
    chosen = []
    for part, count in zip(parts, pair_counts(parts), strict=True):
        passes, rest = divmod(count, len(part.indices))
        chosen += [np.tile(part.indices, passes), random.choice(part.indices, rest, replace=False)]
    return np.concatenate(chosen)


def pair_counts(parts: Sequence[Part]) -> list[int]:
    weights = [part.share / part.mean_length for part in parts]
    total = sum(len(part.indices) for part in parts)
    return [max(1, round(total * weight / sum(weights))) for weight in weights]
