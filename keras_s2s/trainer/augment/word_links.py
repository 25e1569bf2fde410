"""Which words of a pair translate each other, judged by how often they occur together."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from keras_s2s.corpora import Pair
from keras_s2s.text.characters import UNSPACED, is_unspaced
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.terms import encode_terms

# Past the last of these come the vowel signs of Indic scripts, which Python takes for no letters.
_WORD = re.compile(
    rf"(?:(?=\w)[{UNSPACED}]|[\u0e31-\u0e4e])+|(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+"
)
_MOST_COMBINATIONS = 2_500_000
_APOSTROPHES = ("'", "’")
_CONTRACTION = re.compile(r"['’](?!s\b)\w")
_FEWEST_MEETINGS = 3
_LEAST_DICE = 0.15
# In characters: enough for "'s " or " de la ".
_WIDEST_GAP = 7


class Link(NamedTuple):
    source: slice
    target: slice
    is_shared: bool  # both sides have the very same word, such as a name or a number
    rarity: float  # of the source word, from 1 down; 0 for an article, a pronoun or the like


class WordLinks:
    def __init__(self, pairs: Sequence[Pair], tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        numbers: dict[str, int] = {}
        sources, targets, combinations = [], [], 0
        for pair in pairs:
            source, target = (
                np.array([numbers.setdefault(word, len(numbers)) for word in self._words(text)], np.int64)
                for text in pair
            )
            sources.append(source)
            targets.append(target)
            if (combinations := combinations + len(source) * len(target)) > _MOST_COMBINATIONS:
                break
        size, words = len(numbers), list(numbers)
        cells = [
            (source[:, None] * size + target).ravel() for source, target in zip(sources, targets, strict=True)
        ]
        met, meetings = np.unique(np.concatenate(cells), return_counts=True)
        left, right = np.divmod(met, max(size, 1))
        source_counts, target_counts = (
            np.bincount(np.concatenate(side), minlength=size) for side in (sources, targets)
        )
        dice = 2 * meetings / (source_counts[left] + target_counts[right])
        self._scores: dict[str, dict[str, float]] = {}
        for index in np.flatnonzero((meetings >= _FEWEST_MEETINGS) & (dice >= _LEAST_DICE)):
            self._scores.setdefault(words[left[index]], {})[words[right[index]]] = float(dice[index])
        # Common words make up the first half of running text.
        ranked = np.argsort(-source_counts, kind="stable")
        is_common = source_counts[ranked].cumsum() < 0.5 * source_counts.sum()
        rarities = np.where(is_common, 0.0, np.maximum(source_counts[ranked], 1) ** -0.5)
        self._rarities = dict(zip((words[index] for index in ranked), rarities.tolist(), strict=True))
        self.target_words = [words[index] for index in np.flatnonzero(target_counts)]

    def __call__(self, source: str, target: str) -> list[Link]:
        """In the source's order. Two words are linked if each stands once and is the other's best match."""
        sources, targets = self._words(source), self._words(target)
        candidates = []
        for word, place in sources.items():
            scores = self._scores.get(word, {})
            if word in targets:  # The same word on both sides is a sure link, unless it is in lower case.
                scores = scores | {
                    word: scores.get(word, 0.0) if source[place or slice(0)].islower() else 2.0
                }
            candidates += [(scores[other], word, other) for other in targets if other in scores]
        links, linked_sources, linked_targets = [], set(), set()
        for score, word, other in sorted(candidates, reverse=True):
            left, right = sources[word], targets[other]
            if score and left and right and word not in linked_sources and other not in linked_targets:
                # Such as "ll" in "we'll", and "don" in "don't"; but not "cat" in "cat's".
                is_clitic = source.endswith(_APOSTROPHES, 0, left.start) or _CONTRACTION.match(
                    source, left.stop
                )
                rarity = 0.0 if is_clitic else self._rarities.get(word, 1.0)
                links.append(Link(left, right, source[left] == target[right], rarity))
            linked_sources.add(word)
            linked_targets.add(other)
        return sorted(links, key=lambda link: link.source.start)

    def _words(self, text: str) -> dict[str, slice | None]:
        """Where each word stands, or None if it stands twice. Without spaces, a piece counts as a word."""
        places: dict[str, slice | None] = {}
        for match in _WORD.finditer(text):
            edges = list(match.span())
            if is_unspaced(match[0]):
                pieces = self._tokenizer.pieces(encode_terms(self._tokenizer, [match[0]])[0])
                if "".join(pieces) == match[0]:
                    edges = list(accumulate(map(len, pieces), initial=match.start()))
            for start, end in pairwise(edges):
                word = text[start:end].lower()
                places[word] = None if word in places else slice(start, end)
        return places


def joined(first: Link, second: Link, links: Sequence[Link]) -> Link | None:
    """The phrase from one word to the next, if they are near on both sides with no other link between."""
    left = slice(first.source.start, second.source.stop)
    right = slice(min(first.target.start, second.target.start), max(first.target.stop, second.target.stop))
    gaps = (
        second.source.start - first.source.stop,
        max(second.target.start - first.target.stop, first.target.start - second.target.stop),
    )
    is_sound = max(gaps) <= _WIDEST_GAP and not _is_crossed(left, right, links)
    return Link(left, right, False, second.rarity) if is_sound else None


def any_phrase(source: str, target: str, links: Sequence[Link], random: Random) -> Link | None:
    """A few words in a row, wherever they are. One with no link keeps its distance from the nearest link."""
    # The commonest words meet everything, so their links are the least sure.
    links = [link for link in links if link.rarity or link.is_shared] or links
    starts, ends = zip(*(word.span() for word in _WORD.finditer(source)), strict=True)
    new_starts, new_ends = zip(*(word.span() for word in _WORD.finditer(target)), strict=True)
    places = {
        bisect(starts, link.source.start) - 1: bisect(new_starts, link.target.start) - 1 for link in links
    }
    words = range(len(starts))[random.randrange(len(starts)) :][: random.choice([1, 1, 2, 3])]

    def place(word: int) -> int:
        nearest = min(places, key=lambda linked: (linked not in words, abs(linked - word)))
        return max(0, min(places[nearest] + word - nearest, len(new_starts) - 1))

    left = slice(starts[words[0]], ends[words[-1]])
    right = slice(new_starts[min(map(place, words))], new_ends[max(map(place, words))])
    return None if _is_crossed(left, right, links) else Link(left, right, False, 0.0)


def _is_crossed(left: slice, right: slice, links: Sequence[Link]) -> bool:
    return any(
        (left.start <= link.source.start < left.stop) != (right.start <= link.target.start < right.stop)
        for link in links
    )


def numerals(texts: Iterable[str]) -> set[str]:
    """Number words, known by standing before the words that digits stand before."""
    neighbours = [pair for text in texts for pair in pairwise(_WORD.findall(text))]
    seen = Counter(after for _, after in neighbours)
    counted = Counter(after for word, after in neighbours if word.isdigit())
    counts = Counter(word for word, _ in neighbours if word.isalpha())
    hits = Counter((word, after) for word, after in neighbours if counted[after] > max(1, seen[after] / 40))
    total, kinds = Counter[str](), Counter(word for word, _ in hits)
    for (word, _), count in hits.items():
        total[word] += count
    return {word for word, count in counts.items() if total[word] > count / 4 and kinds[word] >= 4}
