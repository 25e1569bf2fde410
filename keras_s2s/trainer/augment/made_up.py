"""Random strings of the kinds that a translation repeats from its source."""

import string
from collections.abc import Callable, Sequence
from random import Random

_PLACEHOLDERS = (
    "%s",
    "%d",
    "%N$s",
    "%N$d",
    "%(W)s",
    "%(W)d",
    "%.Nf",
    "%N",
    "%@",
    "{}",
    "{N}",
    "{W}",
    "{W_W}",
    "{{W}}",
    "{{W_W}}",
    "{{ W }}",
    "${W}",
    "$W",
    "%{W}",
)
_NUMBERS = (
    "N",
    "NN",
    "NN",
    "NN",
    "NNN",
    "NNN",
    "NNN",
    "NNNN",
    "NNNNN",
    "NN.NN",
    "N.N",
    "NN:NN",
    "NN,NNN",
    "NNNN-NN-NN",
)
_IDENTIFIERS = ("CC-NNN", "CC-NNNN", "CC-NNNNN", "CCNN", "CNNN", "CCC-N", "CCC", "CCCC", "W_W", "W.W")
_LINKS = ("https://W.com/W", "http://www.W.org", "https://W.net/W?W=NNN", "W@W.org", "W@W.com", "@W", "/W/W")
_TAGS = (
    ("<b>", "</b>"),
    ("<i>", "</i>"),
    ("<W>", "</W>"),
    ('<a href="/W">', "</a>"),
    ("**", "**"),
    ("“", "”"),
    ('"', '"'),
)
_EMOJI = [
    *range(0x1F300, 0x1F700),
    *range(0x1F900, 0x1FA00),
    *range(0x1F600, 0x1F650),
    *range(0x2600, 0x27C0),
]


class MadeUp:
    """The targets' `words` and the tokenizer's `pieces` keep what is made in the corpus's alphabet."""

    def __init__(self, random: Random, words: Sequence[str], pieces: Sequence[str]) -> None:
        self._random, self._words = random, words
        short = [piece for piece in pieces if piece.lstrip("▁").isalpha() and len(piece.lstrip("▁")) <= 5]
        self._capitalised = [piece[1:] for piece in short if piece[0] == "▁" and piece.istitle()] or words
        self._inner = [piece for piece in short if piece[0] != "▁" and piece.islower()] or words
        self._letters = [piece for piece in self._inner if len(piece) <= 2] or words
        self.kinds: dict[str, Callable[[], str]] = {
            "name": self.name,
            "number": lambda: self._filled(random.choice(_NUMBERS)),
            "identifier": lambda: self._filled(random.choice(_IDENTIFIERS)),
            "placeholder": lambda: self._filled(random.choice(_PLACEHOLDERS)),
            "link": lambda: self._filled(random.choice(_LINKS)),
            "emoji": self.emoji,
        }

    def word(self) -> str:
        """Parts of real words, with now and then a letter that no word would have there."""
        random, parts = self._random, []
        for index in range(random.randint(2, 4)):
            word = random.choice(self._words)
            start = random.randrange(len(word)) if index else 0
            stray = word.isascii() and random.random() < 0.3
            parts.append(
                random.choice(string.ascii_lowercase) if stray else word[start : start + random.randint(2, 4)]
            )
        return "".join(parts)

    def name(self) -> str:
        return " ".join(self._name().capitalize() for _ in range(1 + (self._random.random() < 0.1)))

    def _name(self) -> str:
        """Any piece may turn up in a name, those that are words or endings to translate as well."""
        random = self._random
        if random.random() < 0.25:
            return self.word()
        first = random.choice(random.choice([self._capitalised, self._capitalised, self._letters]))
        rest = (
            random.choice(random.choice([self._inner, self._letters])) for _ in range(random.randint(1, 4))
        )
        return first + "".join(rest)

    def emoji(self) -> str:
        random = self._random
        code = random.choice(_EMOJI)
        if code < 0x10000:
            return chr(code) + random.choice(["", "\ufe0f"])
        return chr(code) + (chr(random.randint(0x1F3FB, 0x1F3FF)) if random.random() < 0.2 else "")

    def tags(self) -> tuple[str, str]:
        word = self._ascii_word()
        opening, closing = self._random.choice(_TAGS)
        return opening.replace("W", word), closing.replace("W", word)

    def _ascii_word(self) -> str:
        word = self._random.choice(self._words) if self._random.random() < 0.5 else self.word()
        return word if word.isascii() else "".join(self._random.choices(string.ascii_lowercase, k=4))

    def _filled(self, form: str) -> str:
        """With a digit for each N, a capital for each C and a word for each W."""
        choices = {"N": string.digits, "C": string.ascii_uppercase}
        parts = (
            self._ascii_word() if sign == "W" else self._random.choice(choices.get(sign, sign))
            for sign in form
        )
        return "".join(parts)
