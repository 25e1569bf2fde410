"""Signs, in the two texts alone, that a translation has gone wrong."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from keras_s2s.text.characters import UNSPACED

# With its separators, as in 12,500.75 or 17:45.
NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")

_DIGITS = re.compile(r"\d+")
_THOUSANDS = re.compile(r"(?<=\d)[.,'’\s](?=\d{3}(?!\d))")
_DOUBLED = re.compile(rf"\b([^\W\d]++(?: \w++){{0,3}}?) \1\b|([{UNSPACED}]{{2,8}}?)\2\2")


def digits(text: str) -> Counter[str]:
    """The runs of digits, whatever the script and the separators: 12,500 is 12 500, and 17:45 is 17 h 45."""
    if not _DIGITS.search(text):
        return Counter()
    runs = _DIGITS.findall(_THOUSANDS.sub("", text))
    return Counter("".join(str(unicodedata.digit(digit)) for digit in run).lstrip("0") or "0" for run in runs)


def doubled_phrases(text: str) -> list[str]:
    """Words and short phrases that stand twice running; three times, in a script without spaces."""
    return [match[1] or match[2] for match in _DOUBLED.finditer(text.lower())]


def repeats_itself(source: str, usual: Iterable[str], output: str) -> bool:
    """Whether the output doubles more than its source does, apart from the phrases that are `usual` so."""
    doubled = set(doubled_phrases(output))
    return bool(doubled) and len(doubled.difference(usual)) > len(doubled_phrases(source))
