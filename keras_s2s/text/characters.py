"""The kinds of character that the rules of text speak of. Each string fits inside a pattern's []."""

import re
import unicodedata

# What ends a sentence. The wide stops carry their own space, so none follows them.
WIDE_STOPS = "。．！？｡"
STOPS = f".!?…؟۔।॥։።፧။។{WIDE_STOPS}"
WIDE_PAUSES = "，；：、"
PAUSES = f",;:،؛–—{WIDE_PAUSES}"

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: scripts without spaces.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
)

_UNSPACED = re.compile(f"[{UNSPACED}]")


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


def is_word_character(character: str) -> bool:
    """Whether it would lengthen a word that it touched."""
    return unicodedata.category(character)[0] in "LMN" and not is_unspaced(character)
