"""The kinds of character that the rules of text speak of. Each string fits inside a pattern's []."""

import re
import unicodedata
from collections.abc import Callable

from keras_s2s.text.masking import ranges

# What ends a sentence. The wide stops carry their own space, so none follows them.
WIDE_STOPS = "。．！？｡"
STOPS = f".!?…؟۔।॥։።፧။។{WIDE_STOPS}"
WIDE_PAUSES = "，；：、"
PAUSES = f",;:،؛–—{WIDE_PAUSES}"

# German closes a quotation with the marks that English and French open one with.
OPENING_QUOTES, CLOSING_QUOTES = '"“„«»「『', '"”“»«」』'
QUOTES = OPENING_QUOTES + CLOSING_QUOTES
APOSTROPHES = "'’"
OPENING = f"{OPENING_QUOTES}'‘‚‹(（《¿¡"
CLOSING = f"{CLOSING_QUOTES}{APOSTROPHES}‘›)）》"
PUNCTUATION = STOPS + PAUSES + OPENING + CLOSING

# What comes along when text is copied from a page or a PDF: soft hyphens, zero-width spaces, marks of
# direction, and ligatures. A tokenizer undoes those that its corpus does not use.
INVISIBLE = "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\u200c"
LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: scripts without spaces.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
)
# A whole pattern, for a character of a word in a script with spaces.
IN_WORD = rf"[^\W{UNSPACED}]"

_UNSPACED = re.compile(f"[{UNSPACED}]")


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


def is_word_character(character: str) -> bool:
    """Whether it would lengthen a word that it touched."""
    return unicodedata.category(character)[0] in "LMN" and not is_unspaced(character)


class Alphabet:
    """The characters that a model has learned to read, by kind."""

    def __init__(self, characters: str) -> None:
        # Accents may come apart from their letters, and the tokenizer joins them again.
        self.known = {*characters, *unicodedata.normalize("NFD", characters), *APOSTROPHES, "-"}
        if {*"fil"} <= self.known:
            self.known |= {*LIGATURES}
        self.all = ranges({*self.known, *INVISIBLE})
        self.letters = self._where(lambda one: _is_letter(one) and not is_unspaced(one))
        self.upper = self._where(str.isupper)
        self.lower = self._where(str.islower)
        self.digits = self._where(str.isdecimal)
        # With their punctuation, which no space parts from a word either.
        self.unspaced = self._where(is_unspaced)
        self.unspaced_letters = self._where(lambda one: _is_letter(one) and is_unspaced(one))
        self.currencies = self._where(lambda one: unicodedata.category(one) == "Sc")
        self.units = self.currencies + self._where("%‰°".__contains__)
        # What joins the parts of a word in some languages, as in Catalan "col·legi".
        self.joiners = self._where(lambda one: one in "-'’–‐‑·־׳״\u200d")

    def _where(self, test: Callable[[str], bool]) -> str:
        # A pattern's [] cannot be empty, and no text holds a NUL.
        return ranges(filter(test, self.known)) or r"\x00"


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"
