"""Group pairs of like length into batches of like token counts.

Lengths here are in pieces, and a target's includes END.
"""

import math
from typing import NamedTuple

import numpy as np

# A bucket's rows are capped so that its padded size, and so its time, stays near that of the others.
_MOST_PADDING = 1.25


class Bucket(NamedTuple):
    rows: int
    source_length: int
    target_length: int
    tokens: int  # the most target tokens in a batch, padding apart


def choose_buckets(
    sources: np.ndarray, targets: np.ndarray, count: int, batch_tokens: int, max_tokens: int
) -> list[Bucket]:
    """At most `count` shapes that pad these lengths least, then one for any pair within `max_tokens`."""
    ratio = sources.sum() / targets.sum()
    keys, group = np.unique(np.maximum(np.ceil(sources / ratio), targets), return_inverse=True)
    groups = range(len(keys))
    source_limits = np.maximum.accumulate([sources[group == index].max() for index in groups])
    target_limits = np.maximum.accumulate([targets[group == index].max() for index in groups])

    def bucket(source_length: int, target_length: int, mean_target: float) -> Bucket:
        rows = min(batch_tokens / mean_target, _MOST_PADDING * batch_tokens / target_length)
        rows = max(1, round(rows))
        tokens = min(rows * target_length, max(batch_tokens, target_length))
        return Bucket(rows, int(source_length), int(target_length), int(tokens))

    buckets, start = [], 0
    for end in _cheapest_cuts(np.bincount(group), source_limits + target_limits, count):
        mean_target = targets[(start <= group) & (group < end)].mean()
        buckets.append(bucket(source_limits[end - 1], target_limits[end - 1], mean_target))
        start = end
    return [*buckets, bucket(max_tokens, max_tokens + 1, max_tokens + 1)]


def _cheapest_cuts(sizes: np.ndarray, widths: np.ndarray, count: int) -> list[int]:
    """Cut ordered groups into at most `count` runs, where a run costs its size times its last width."""
    before = np.concatenate([[0], np.cumsum(sizes)])
    run_cost = (before[None] - before[:, None]) * np.concatenate([[0], widths])  # [start, end]
    run_cost = np.where(before[None] >= before[:, None], run_cost, math.inf)
    cheapest, starts = np.where(before == 0, 0, math.inf), []
    for _ in range(count):
        totals = cheapest[:, None] + run_cost
        cheapest = totals.min(0)
        starts.append(totals.argmin(0))
    ends = [len(sizes)]
    for start in reversed(starts):
        ends.append(int(start[ends[-1]]))
    return sorted(set(ends) - {0})


def plan_batches(
    sources: np.ndarray, targets: np.ndarray, buckets: list[Bucket], random: np.random.Generator
) -> list[tuple[int, np.ndarray]]:
    """Each batch's bucket and pair indices, in random order. A pair that fits no bucket is left out."""
    batches = []
    unplaced = np.ones(len(sources), bool)
    for number, bucket in enumerate(buckets):
        fits = unplaced & (sources <= bucket.source_length) & (targets <= bucket.target_length)
        unplaced &= ~fits
        members = np.flatnonzero(fits)
        while len(members):
            totals = np.cumsum(targets[members[: bucket.rows]])
            taken = np.searchsorted(totals, bucket.tokens, side="right")
            batches.append((number, members[:taken]))
            members = members[taken:]
    return [batches[index] for index in random.permutation(len(batches))]
