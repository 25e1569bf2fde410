"""Made-up examples for tasks such as inflection, whose targets repeat most of a word of their sources.

A few thousand words are too few to learn to copy from. So the letters that both sides share are replaced
with others, the same in both (Anastasopoulos and Neubig, 2019).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from random import Random

from keras_s2s.corpora import Pair
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.sides import LETTERS, units

_SHORTEST_STEM = 3
# An ending depends on the letters beside it, so those stay.
_KEPT_AT_START, _KEPT_AT_END = 1, 2
_CHANGED_LETTERS = 0.7
_SHARE = 0.7
_FEW_PAIRS = 5000


class NewStems:
    """Called with pairs and a seed, it gives the same changed pairs every time."""

    def __init__(self, sample: Sequence[Pair], conventions: Conventions) -> None:
        self._side = conventions.target
        self._share = _SHARE * min(1.0, _FEW_PAIRS / len(sample))
        # A letter gives way to one that is seen between the same neighbours, which keeps a word speakable.
        self._between: dict[tuple[str, str], list[str]] = defaultdict(list)
        for _, target in sample:
            letters = ["", *units(target, self._side), ""]
            for before, letter, after in zip(letters, letters[1:], letters[2:], strict=False):
                if letter.isalpha():
                    self._between[before, after].append(letter)

    def __call__(self, pairs: Iterable[Pair], seed: str) -> Iterator[Pair]:
        random = Random(seed)
        return (self._changed(pair, random) if random.random() < self._share else pair for pair in pairs)

    def _changed(self, pair: Pair, random: Random) -> Pair:
        source, target = (units(text, self._side) for text in pair)
        in_source, in_target, size = shared_stem(pair, self._side)
        for offset in range(_KEPT_AT_START, size - _KEPT_AT_END):
            at = in_target + offset
            others = self._between.get(("".join(target[at - 1 : at]), "".join(target[at + 1 : at + 2])))
            if others and target[at].isalpha() and random.random() < _CHANGED_LETTERS:
                source[in_source + offset] = target[at] = random.choice(others)
        return Pair(*map(("" if self._side == LETTERS else " ").join, (source, target)))


@lru_cache(maxsize=4 * _FEW_PAIRS)
def shared_stem(pair: Pair, side: str) -> tuple[int, int, int]:
    """Where the longest run that both sides have starts in each, and its length: 0 if it is too short."""
    source, target = (units(text, side) for text in pair)
    match = SequenceMatcher(None, source, target, autojunk=False).find_longest_match()
    return match.a, match.b, match.size if match.size >= _SHORTEST_STEM else 0
