"""Text normalisation: NFC, white space folded, control characters dropped.

The tokenizer carries the same rules, so that a client in any language gets the same ids.
"""

import re
import unicodedata

from keras_s2s.text.characters import INVISIBLE, LIGATURES

# U+2581 is how SentencePiece writes a space, so it cannot stand for itself.
SPACES = "\t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u2581\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
# Control characters, the byte-order mark, and the mark that a failed decoding leaves.
DROPPED = "".join(
    character
    for character in map(chr, [*range(0x20), *range(0x7F, 0xA0), 0xFEFF, 0xFFFD])
    if character not in SPACES
)

# What undoes each character that comes along with pasted text.
PASTED = dict.fromkeys(INVISIBLE, "") | {one: unicodedata.normalize("NFKC", one) for one in LIGATURES}

CONTROL = re.compile(f"[{DROPPED}\ud800-\udfff]")
ODD_LINE_END = re.compile("[\v\f\x85\u2028\u2029]|\r(?!\n)")
_FOLD = re.compile(f"[ {SPACES}]+")


def without_controls(text: str) -> str:
    """With its white space kept, but for what some programs would take for a line's end."""
    return (
        text if text.isprintable() and "\ufffd" not in text else ODD_LINE_END.sub(" ", CONTROL.sub("", text))
    )


def is_tidy(text: str) -> bool:
    """Whether it has nothing to drop and no space to fold, as most texts have not."""
    return text.isprintable() and "  " not in text and "\u2581" not in text and "\ufffd" not in text


def normalise(text: str) -> str:
    if not is_tidy(text):
        text = _FOLD.sub(" ", CONTROL.sub("", text))
    return unicodedata.normalize("NFC", text).strip(" ")
