"""Give words and short phrases in the forms that people type: in either case, and mostly with no stop.

    python training/first_words_en_fr.py clean/first_words.tsv clean/gatitos.tsv ... > clean/short.tsv

Where several corpora have a phrase, the first of them counts.
"""

import random
import re
import sys
from collections.abc import Iterable, Iterator

from keras_s2s import open_corpus

_MOST_WORDS = 3
# Of each pair in the first corpus, in the second, and in any other.
_COPIES = 16, 4, 1
_STOP = re.compile(r" ?([.!?]*)$")


def _in_forms(pair: tuple[str, str], is_sentence: bool, generator: random.Random) -> tuple[str, ...]:
    stop = _STOP.split(pair[0])[1]
    stop = generator.choice(["", "?"] if stop == "?" else ["", "", "", stop or ".", stop or "!"])
    english, french = (_STOP.sub("", side) for side in pair)
    sides = english + stop, french + " " * (stop in ("?", "!")) + stop
    if generator.random() < 0.6:
        return tuple(side[0].upper() + side[1:] for side in sides)
    # A sentence's capital may be a name's.
    is_name = is_sentence and french.split()[0] in english
    return sides if is_name or not is_sentence else tuple(side[0].lower() + side[1:] for side in sides)


def short_pairs(corpora: Iterable[Iterable[tuple[str, str]]], seed: int = 0) -> Iterator[tuple[str, ...]]:
    generator, taken = random.Random(seed), set[str]()
    for rank, corpus in enumerate(corpora):
        keyed = [(re.sub(r"\W", "", pair[0].lower()), pair) for pair in corpus]
        for key, pair in keyed:
            if key not in taken and (not rank or len(pair[0].split()) <= _MOST_WORDS):
                is_sentence = pair[0][0].isupper() and pair[0][-1] in ".!?"
                yield from (_in_forms(pair, is_sentence, generator) for _ in range(_COPIES[min(rank, 2)]))
        taken |= {key for key, _ in keyed}


if __name__ == "__main__":
    for sides in short_pairs(map(open_corpus, sys.argv[1:])):
        print(*sides, sep="\t")
