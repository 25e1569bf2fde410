"""Giving the model text in its usual case, whatever case it was typed in.

A word in capitals falls apart into letters, which no amount of augmentation makes up for.
`exporters/text_graph/casing.py` does the same in both exports, from the same tables.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

# Latin, Greek, Cyrillic and Armenian, spelt out so that Python and RE2 agree.
_LETTERS = [*map(chr, [*range(0x41, 0x587), *range(0x1E00, 0x1F00)])]
UPPER = "".join(letter for letter in _LETTERS if letter.isupper())
LOWER = "".join(letter for letter in _LETTERS if letter.islower() and letter.upper() != letter)

WORD = f"[{UPPER}{LOWER}]+"
# Both are matched against a whole text.
ALL_CAPITALS = f"[^{UPPER}{LOWER}]*[{UPPER}][^{UPPER}{LOWER}]*[{UPPER}][^{LOWER}]*"
TITLE = f"(?:[^ {LOWER}][^ ]* ){{2,}}[^ {LOWER}][^ ]*"
# A word that is stressed by capitals. Shorter ones are mostly acronyms, such as US and IT.
SHOUTED = f"[{UPPER}]{{3,}}"

_WORD, _ALL_CAPITALS, _TITLE, _SHOUTED = map(re.compile, (WORD, ALL_CAPITALS, TITLE, SHOUTED))
_BEFORE_THE_FIRST_WORD = re.compile(f"[^ {UPPER}{LOWER}]*")
_MOST_WORDS = 30_000
# A common word that one corpus has as a title, as debates have "House", is seldom a title elsewhere.
_LOWER_CASE_WEIGHT = 4


def key(word: str) -> str:
    return word.upper().replace("İ", "I")


def usual_spellings(texts: Iterable[str]) -> list[str]:
    """The commonest words, each as it is usually written. A sentence's first word counts for little."""
    first: Counter[str] = Counter()
    later: Counter[str] = Counter()
    for text in texts:
        if not text.isupper():
            words = _WORD.findall(text)
            first.update(words[:1])
            later.update(words[1:])
    for word in filter(str.islower, later):
        later[word] *= _LOWER_CASE_WEIGHT
    usual: dict[str, str] = {}
    for word, _ in later.most_common() + first.most_common():
        usual.setdefault(key(word), word)
    return [word for folded, word in usual.items() if len(folded) == len(word)][:_MOST_WORDS]


class Casing:
    def __init__(self, spellings: str) -> None:
        self._spellings = spellings

    @cached_property
    def usual(self) -> dict[str, str]:
        return dict(zip(key(self._spellings).split(), self._spellings.split(), strict=True))

    def is_capitals(self, text: str) -> bool:
        return bool(self._spellings and _ALL_CAPITALS.fullmatch(text))

    def ordinary(self, text: str) -> str:
        """Normalised `text` as the corpus would have it, with every character in its place."""
        if not self._spellings:
            return text
        capitals = self.is_capitals(text)
        whole = capitals or _TITLE.fullmatch(text)
        if not (whole or _SHOUTED.search(text)):
            return text
        start = _BEFORE_THE_FIRST_WORD.match(text)

        def respelt(match: re.Match[str]) -> str:
            word = match[0]
            if not ((whole and word[0] in UPPER) or _SHOUTED.fullmatch(word)):
                return word
            # An unknown word is taken for a name, or outside a text in capitals for an acronym.
            unknown = word[0] + word[1:].replace("İ", "i").lower() if capitals else word
            usual = self.usual.get(key(word), unknown)
            usual = word[0] + usual[1:] if start and match.start() == start.end() else usual
            return usual if len(usual) == len(word) else word

        return _WORD.sub(respelt, text)

    def stressed(self, text: str, ordinary: str) -> list[re.Match[str]]:
        """The words in capitals that `ordinary` has lowered, in a text that is not all capitals."""
        if text == ordinary or self.is_capitals(text):
            return []
        return [
            word
            for word in _WORD.finditer(text)
            if _SHOUTED.fullmatch(word[0]) and not ordinary.startswith(word[0], word.start())
        ]
