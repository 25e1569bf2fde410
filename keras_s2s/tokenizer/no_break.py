"""Where a corpus's targets have no-break spaces.

The model sees plain spaces only. The tokenizer puts the others back as it decodes, so every client gets them.
"""

import re
from collections import Counter, defaultdict
from itertools import product
from string import digits

NO_BREAK = "\xa0\u202f"

# Beside a sign, or between digits.
_SPACE = re.compile(rf"(?<=(\S))([ {NO_BREAK}])(?:(?=\W)|(?<=\W.)|(?<=[0-9].)(?=[0-9]))(?=(\S))")
_FEWEST_EXAMPLES = 3
_MOST_TEXTS = 200_000


class Spacing:
    """Counts the kinds of space in each setting."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._texts = 0

    def add(self, text: str) -> None:
        self._texts += 1
        for before, space, after in _SPACE.findall(text) if self._texts <= _MOST_TEXTS else ():
            if before in digits and after in digits:
                self._counts["0", "0"][space] += 1
            if not before.isalnum():
                self._counts[before, ""][space] += 1
            if not after.isalnum():
                self._counts["", after][space] += 1

    def rules(self) -> dict[str, str]:
        """Where most spaces are no-break ones: the spelling with a plain space, and the commonest without."""
        rules = {}
        for setting, spaces in self._counts.items():
            if spaces.total() - spaces[" "] >= max(_FEWEST_EXAMPLES, spaces[" "] + 1):
                for sides in product(digits, digits) if setting == ("0", "0") else [setting]:
                    rules[" ".join(sides)] = max(NO_BREAK, key=spaces.__getitem__).join(sides)
        return rules
