"""Vary the times of day and the centuries of English-French pairs, whose digits change in translation.

    python training/times_en_fr.py clean/tatoeba.tsv clean/europarl.tsv > clean/times.tsv

A corpus has too few for a model to learn that "8 p.m." is "20 heures", so it copies the 8.
"""

import random
import re
import sys
from collections.abc import Iterable, Iterator

from keras_s2s import open_corpus

# Of a pair with this many characters. A short pair teaches as much for less, so it gets more.
_COPIES, _CHARACTERS = 80, 30
_ENGLISH_HOUR = r"\d\d?(?:[:.]\d\d)?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_FRENCH_HOUR = r"\d\d?|une|deux|trois|quatre|cinq|six|sept|huit|neuf|dix|onze|douze"
_ENGLISH_TIME = re.compile(
    rf"\b(?:{_ENGLISH_HOUR}) ?(?:o'clock|[ap]\.m\.?|[ap]m\b)|(?<=\bat )(?:{_ENGLISH_HOUR})(?=[.?]$)", re.I
)
_FRENCH_TIME = re.compile(rf"\b(?:{_FRENCH_HOUR}) ?(?:heures?|h)(?: ?\d\d)?\b", re.I)
_PART_OF_THE_DAY = re.compile(
    r"morning|evening|afternoon|night|half|quarter|matin|soir|midi|demie|quart|heures? (?:dix|vingt|trente)",
    re.I,
)
_ENGLISH_CENTURY = re.compile(r"\b(?:\d\d(?:st|th)|(?:twenty-first|\w+teenth|twentieth))(?= century)", re.I)
_FRENCH_CENTURY = re.compile(r"\b(?:[XVI]+|\d\d)(?:e|ème)(?= siècle)")
_ROMAN = "X XI XII XIII XIV XV XVI XVII XVIII XIX XX XXI".split()  # noqa: SIM905


def _time(generator: random.Random) -> tuple[str, str]:
    hour, is_late = generator.randint(1, 11), generator.random() < 0.7
    minutes = generator.choice([0, 0, 0, 0, 30, 5 * generator.randint(1, 11)])
    mark = generator.choice([" {}.m.", " {}.m.", " {}m", " {}m", "{}m"]).format("p" if is_late else "a")
    english = f"{hour}{generator.choice('::.')}{minutes:02}" if minutes else str(hour)
    hour += 12 * is_late
    return english + mark, f"{hour} h {minutes:02}" if minutes else f"{hour} heure{'s' * (hour > 1)}"


def _century(generator: random.Random) -> tuple[str, str]:
    number = generator.randint(10, 21)
    return f"{number}{'st' if number == 21 else 'th'}", f"{_ROMAN[number - 10]}e"


def varied(pairs: Iterable[tuple[str, str]], seed: int = 0) -> Iterator[tuple[str, str]]:
    """Copies of each pair that has one time or one century on both sides."""
    generator = random.Random(seed)
    kinds = (_ENGLISH_TIME, _FRENCH_TIME, _time), (_ENGLISH_CENTURY, _FRENCH_CENTURY, _century)
    for source, target in pairs:
        copies = (
            0 if _PART_OF_THE_DAY.search(source + target) else _COPIES * _CHARACTERS**2 // len(source) ** 2
        )
        for english, french, make in kinds:
            is_once = len(english.findall(source)) == 1 and len(french.findall(target)) == 1
            # Another number, copied so often, would pass for a habit of the corpus.
            is_alone = not re.search(r"\d", english.sub("", source))
            for _ in range(copies if is_once and is_alone else 0):
                new_english, new_french = make(generator)
                # The stop of "p.m." may be the sentence's too.
                changed = english.sub(new_english, source).replace("m..", "m.")
                yield changed + "." * (source[-1] == "." != changed[-1]), french.sub(new_french, target)


if __name__ == "__main__":
    for pair in varied(pair for path in sys.argv[1:] for pair in open_corpus(path)):
        print(*pair, sep="\t")
