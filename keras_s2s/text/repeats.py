"""A model that has lost its place says a thing twice."""

import re
from collections.abc import Container

from keras_s2s.text.characters import UNSPACED

# A phrase of up to so many words counts when it stands twice running.
LONGEST_PHRASE = 4
# Without spaces, a run of so many characters counts when it stands three times.
RUN_LENGTHS = range(2, 9)

_PHRASE = re.compile(rf"\b(?=([^\W\d]\w*+(?: \w++){{0,{LONGEST_PHRASE - 1}}}?) \1\b)")
_RUN = re.compile(rf"(?=([{UNSPACED}]{{{RUN_LENGTHS[0]},{RUN_LENGTHS[-1]}}}?)\1\1)")


def doubled_phrases(text: str) -> list[str]:
    """For each place where something is said twice, the shortest such thing."""
    return _PHRASE.findall(text.lower()) + ([] if text.isascii() else _RUN.findall(text))


def repeats_itself(source: str, usual: Container[str], output: str) -> bool:
    """Whether the output doubles more than its source does, apart from the words that are `usual` so."""
    doubled = sum(" " in phrase or phrase not in usual for phrase in doubled_phrases(output))
    return bool(doubled) and doubled > len(doubled_phrases(source))
