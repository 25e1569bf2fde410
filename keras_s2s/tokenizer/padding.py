"""Rows of ids as rectangular int32 arrays, right-padded with 0."""

from collections.abc import Sequence

import numpy as np


def padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """[rows, longest], with at least one column."""
    ids = np.zeros((len(rows), max([1, *map(len, rows)])), np.int32)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
    return ids


def padded_terms(rows: Sequence[Sequence[Sequence[int]]]) -> np.ndarray:
    """[rows, most terms, longest term]."""
    count = max([1, *map(len, rows)])
    return padded([term for row in rows for term in [*row, *[[]] * (count - len(row))]]).reshape(
        len(rows), count, -1
    )
