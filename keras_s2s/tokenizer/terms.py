"""How a required target phrase is spelled in pieces, and which pieces would run on from it."""

import re
from collections.abc import Sequence

from keras_s2s.text.characters import is_unspaced, is_word_character
from keras_s2s.tokenizer.normalisation import normalise
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END

# A tokenizer puts a space before its text. Behind this non-character, which is then cut off, there is none.
GLUE = "\U0010ffff"

_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
# First bytes in UTF-8 of the letters of scripts that use spaces.
_LEAD_BYTES = {*range(0xC3, 0xE2), *range(0xEA, 0xEE)}


def capitalised(term: str) -> str:
    """As it starts a sentence. One with a capital inside, such as iPhone, keeps its spelling."""
    return term if any(map(str.isupper, term.split(" ")[0][1:])) else term[:1].upper() + term[1:]


def count_term(text: str, term: str) -> int:
    """How often it stands as whole words. At the start of the text it may have a capital."""
    text = normalise(text)
    if text.startswith(capitalised(term)):
        text = term + text[len(term) :]
    return sum(
        not any(
            is_word_character(inner) and outer and is_word_character(outer)
            for inner, outer in ((term[0], text[: match.start()][-1:]), (term[-1], text[match.end() :][:1]))
        )
        for match in re.finditer(re.escape(term), text)
    )


def encode_terms(tokenizer: Tokenizer, phrases: Sequence[str]) -> list[list[int]]:
    glue = len(tokenizer.encode([GLUE])[0]) if phrases else 0
    return [
        tokenizer.encode([GLUE + phrase])[0][glue:] if is_unspaced(phrase) else tokenizer.encode([phrase])[0]
        for phrase in phrases
    ]


def joining_ids(tokenizer: Tokenizer) -> list[int]:
    """The pieces that continue a word."""
    ids = range(END + 1, tokenizer.size)
    return [index for index, piece in zip(ids, tokenizer.pieces(ids), strict=True) if _joins(piece)]


def _joins(piece: str) -> bool:
    if match := _BYTE_PIECE.fullmatch(piece):
        byte = int(match[1], 16)
        # A stray continuation byte spells nothing, and would hide the piece after it.
        return is_word_character(chr(byte)) if byte < 0x80 else byte in _LEAD_BYTES or byte < 0xC0
    return is_word_character(piece[0])
