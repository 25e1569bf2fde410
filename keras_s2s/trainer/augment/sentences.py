"""Changes to where pairs end: long ones are cut into clauses, and short ones run together."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from random import Random

from rapidfuzz.distance import Levenshtein

from keras_s2s.corpora import Pair
from keras_s2s.text.marks import JOIN
from keras_s2s.text.masking import Masked, Pass
from keras_s2s.text.sentences import clauses
from keras_s2s.trainer.augment.prose import FINAL_STOP

# A signature does not split, so the model must also know sentences that fit but would be cut.
_SHARE_LEFT_WHOLE = 0.25
_ONE_IN = 3
# Two longer ones might not fit the model.
_MOST_CHARACTERS = 100


def in_clauses(longest: int, max_characters: int, pairs: Iterable[Pair], seed: str) -> Iterator[Pair]:
    """In characters, a long sentence would not fit the model, and much of a corpus's text is in those."""
    random, cuts = Random(f"clauses {seed}"), clauses(max_characters)
    for pair in pairs:
        stays = max(map(len, pair)) < max_characters and random.random() < _SHARE_LEFT_WHOLE
        yield from (
            [pair] if stays or len(pair.source) <= min(longest, max_characters - 1) else _clauses(pair, cuts)
        )


def _clauses(pair: Pair, cuts: Pass) -> Iterator[Pair]:
    """A cut is made only at a space that both sides have."""
    source, target = pair
    masked = Masked(source).apply([cuts])
    ends = [masked.bounds[place] for place, mark in enumerate(masked.text) if mark == JOIN]
    blocks = Levenshtein.editops(source, target).as_matching_blocks() if ends else []
    across = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}
    in_source = in_target = 0
    for end in ends:
        if source[end : end + 1] == " " and across.get(end, 0) > in_target:
            yield Pair(source[in_source:end], target[in_target : across[end]])
            in_source, in_target = end + 1, across[end] + 1
    yield Pair(source[in_source:], target[in_target:])


def with_run_ons(pairs: Iterable[Pair], _seed: str) -> list[Pair]:
    """Join some shuffled pairs, for a small corpus whose new words may never stand anywhere but last.

    A model that has seen a word only before a full stop ends the sentence there, or else breaks the word off.
    """
    given = list(pairs)
    return given + [
        Pair(*(f"{FINAL_STOP.sub('', start)} {end}" for start, end in zip(first, second, strict=True)))
        for first, second in list(pairwise(filter(_can_run_on, given)))[::_ONE_IN]
    ]


def _can_run_on(pair: Pair) -> bool:
    # A space would be foreign to Chinese.
    return all(" " in text and FINAL_STOP.search(text) and len(text) <= _MOST_CHARACTERS for text in pair)
