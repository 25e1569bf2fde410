"""Adds run-on sentences to a small corpus, whose new words may never stand anywhere but last.

A model that has seen a word only before a full stop ends the sentence there, or else breaks the word off.
"""

from collections.abc import Iterable
from itertools import pairwise

from keras_s2s.corpora import Pair
from keras_s2s.text.conventions import LANGUAGE_TAG
from keras_s2s.trainer.augmentation import Augment
from keras_s2s.trainer.survey import FINAL_STOP

_ONE_IN = 3
# Two longer ones might not fit the model.
_MOST_CHARACTERS = 100


def with_run_ons(augment: Augment) -> Augment:
    """Adds to shuffled pairs, and then gives them to `augment`."""

    def more(pairs: Iterable[Pair]) -> list[Pair]:
        given = list(pairs)
        run_ons = [
            Pair(*(f"{FINAL_STOP.sub('', start)} {end}" for start, end in zip(first, second, strict=True)))
            for first, second in list(pairwise(filter(_can_run_on, given)))[::_ONE_IN]
        ]
        return given + run_ons

    return lambda pairs, seed: augment(more(pairs), seed)


def _can_run_on(pair: Pair) -> bool:
    # A space would be foreign to Chinese, and a language tag to the middle of a line.
    suits = all(" " in text and FINAL_STOP.search(text) and len(text) <= _MOST_CHARACTERS for text in pair)
    return suits and not LANGUAGE_TAG.match(pair.source)
