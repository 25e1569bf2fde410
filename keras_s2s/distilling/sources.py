"""The texts that a teacher is given: the corpus's own, and then new ones.

A teacher knows its training pairs by heart. Only on other text does it show what it has learned.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from keras_s2s.text.sides import LETTERS, units
from keras_s2s.trainer.data.training_data import TrainingData

_CHUNK_PAIRS, _POOL_PAIRS = 2048, 100_000
# A corpus is made up to this many times its size, but not past this many sources.
_TIMES, _ENOUGH = 12, 400_000


def sources_to_teach(data: TrainingData, side: str) -> Iterator[str]:
    """Each once, and none that is validated on. The corpus's are shuffled, as time may end before they do."""
    seen = {hash(source) for source, _ in data.valid}

    def all_of_them() -> Iterator[str]:
        order = np.random.default_rng(0).permutation(data.indices)
        for start in range(0, len(order), _CHUNK_PAIRS):
            yield from (source for source, _ in data.store.pairs(order[start : start + _CHUNK_PAIRS]))
        pool = [source for source, _ in data.sample(_POOL_PAIRS)]
        yield from crossed(pool, side, min(_TIMES * len(order), _ENOUGH) - len(order))

    for source in all_of_them():
        if hash(source) not in seen:
            seen.add(hash(source))
            yield source


def crossed(texts: Sequence[str], side: str, count: int) -> Iterator[str]:
    """The start of one text and the end of another, joined at a word or letter that both have."""
    rows, random = [row for text in texts if (row := units(text, side))], Random(0)
    places = defaultdict(list)
    for row in rows:
        for place, unit in enumerate(row):
            places[unit].append((row, place))
    longest = max(map(len, rows), default=0)
    for _ in range(count if rows else 0):
        first = random.choice(rows)
        cut = random.randrange(len(first))
        second, place = random.choice(places[first[cut]])
        if cut + len(second) - place <= longest:
            yield ("" if side == LETTERS else " ").join(first[:cut] + second[place:])
