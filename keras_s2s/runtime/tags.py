"""Putting tags around the words of a translation that answer to the words they enclosed.

The model never sees a tag, so markup costs the translation nothing. Its attention says where each one goes.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_s2s.text.characters import UNSPACED

# What a tag does not divide. An elided article is a word of its own, as in "l'<b>eau</b>".
_UNIT = re.compile(
    rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff]|(?<=\d)[.,:](?=\d))+['’]?|\S"
)
# A sentence with more has them at its ends, which bounds the work and the depth of nesting.
MOST_TAGS = 128


class Tag(NamedTuple):
    text: str
    opens: bool
    place: int  # how many characters of the source come before it, spaces apart


class _Pair(NamedTuple):
    """Either tag may be missing, as when its partner is in another sentence."""

    opening: Tag | None
    closing: Tag | None
    inside: list["_Pair"]


def place_tags(tags: Sequence[Tag], source: str, output: str, weights: np.ndarray) -> list[tuple[int, Tag]]:
    """Each tag with its place in `output`, in order and nested as it was.

    `weights` is the attention [output characters, source characters], spaces apart.
    """
    units = [match.span() for match in _UNIT.finditer(output)]
    words = _UNIT.findall(source)
    source = "".join(words)
    if not units or not source or len(tags) > MOST_TAGS:
        return [(0 if tag.place < len(source) else len(output), tag) for tag in tags]
    sizes = np.array([end - start for start, end in units])
    by_unit = np.add.reduceat(weights, sizes.cumsum() - sizes) / sizes[:, None]  # [units, source characters]
    by_unit = _sharpened(by_unit, [output[start:end] for start, end in units], words)

    def belonging(start: int, end: int) -> np.ndarray:
        """[units], above 0 where a unit seems to translate that part of the source."""
        if (start, end) == (0, len(source)):
            return np.ones(len(units))
        same = np.array([output[left:right] == source[start:end] for left, right in units])
        share = by_unit[:, start : max(end, start + 1)].sum(1)
        if same.any():
            share = np.arange(len(units)) == (same * (1 + share)).argmax()
        return share - 0.5

    def placed(pairs: list[_Pair], low: int, high: int, edge: int) -> Iterator[tuple[int, Tag]]:
        """Among the units `low:high`. A pair that gets no unit stands at `edge`, where those units end."""
        free, chosen = np.ones(len(units), bool), []
        # Those that must reach an end of the sentence choose first.
        for order, pair in sorted(enumerate(pairs), key=lambda entry: all(entry[1][:2])):
            opening, closing, _ = pair
            first, last = opening.place if opening else 0, closing.place if closing else len(source)
            gains = np.where(free, belonging(first, last), -len(units) * 2.0)[low:high]
            start, end = (low + index for index in _best_run(gains, not opening, not closing))
            if not free[start:end].all() or first == len(source):
                start = end = high
            elif first == last:
                end = start
            free[start:end] = False
            chosen.append((low if not opening else start, not closing, end, order, pair))
        done = 0
        for start, _, end, _, (opening, closing, inside) in sorted(chosen, key=lambda entry: entry[:4]):
            left = max(done, units[start][0] if start < high else edge)
            done = units[end - 1][1] if start < end else left
            done = max(done, left)
            if opening:
                yield left, opening
            yield from placed(inside, start, end, done)
            if closing:
                yield done, closing

    return list(placed(_nested(tags), 0, len(units), len(output)))


def _sharpened(weights: np.ndarray, units: list[str], words: list[str]) -> np.ndarray:
    """Attention spreads over a word's neighbours. Here each word of the source goes mostly to one unit."""
    sizes = list(map(len, words))
    by_word = np.add.reduceat(weights + 1e-6, np.cumsum(sizes) - sizes, axis=1)  # [units, words]
    is_word = [np.array([text[0].isalnum() for text in side]) for side in (units, words)]
    links = (by_word * np.where(is_word[0][:, None] == is_word[1], 1, 0.01)) ** 2
    for axis in (1, 0, 1):
        links /= links.sum(axis, keepdims=True)
    return (weights + 1e-6) * np.repeat(links / by_word, sizes, axis=1)


def _nested(tags: Sequence[Tag]) -> list[_Pair]:
    open_pairs = [_Pair(None, None, [])]
    for tag in tags:
        if tag.opens:
            open_pairs.append(_Pair(tag, None, []))
        elif len(open_pairs) > 1:
            finished = open_pairs.pop()._replace(closing=tag)
            open_pairs[-1].inside.append(finished)
        else:
            open_pairs = [_Pair(None, None, [open_pairs[0]._replace(closing=tag)])]
    while len(open_pairs) > 1:
        unclosed = open_pairs.pop()
        open_pairs[-1].inside.append(unclosed)
    return open_pairs[0].inside


def _best_run(gains: np.ndarray, from_start: bool, to_end: bool) -> tuple[int, int]:
    """The stretch with the greatest sum, of at least one unit if there is any."""
    if not len(gains):
        return 0, 0
    before = np.concatenate([[0], gains.cumsum()])
    sums = np.where(np.tri(len(before), dtype=bool), -np.inf, before - before[:, None])  # [start, end]
    sums[1:] -= np.inf if from_start else 0
    sums[:, :-1] -= np.inf if to_end else 0
    start, end = np.unravel_index(sums.argmax(), sums.shape)
    return int(start), int(end)
