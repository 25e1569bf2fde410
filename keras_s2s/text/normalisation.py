"""Text normalisation: NFC, white space folded, control characters dropped.

The tokenizer carries the same rules, so that a client in any language gets the same ids.
"""

import re
import unicodedata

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

_DROP = re.compile(f"[{DROPPED}\ud800-\udfff]")
_FOLD = re.compile(f"[ {SPACES}]+")


def normalise(text: str) -> str:
    if not (text.isprintable() and "  " not in text and "\u2581" not in text and "\ufffd" not in text):
        text = _FOLD.sub(" ", _DROP.sub("", text))
    return unicodedata.normalize("NFC", text).strip(" ")
