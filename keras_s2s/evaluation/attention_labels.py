"""From an attention map over pieces to one that people can read."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from keras_s2s.runtime import AttentionMap

_BYTE = re.compile("<0x([0-9A-F]{2})>")
_WORD_START = "\u2581"
_LONGEST_CHARACTER = 4


class AxisLabel(NamedTuple):
    text: str
    starts_word: bool

    @property
    def stays_upright(self) -> bool:
        """Above a column. One character fits, and Chinese, Japanese and Korean can be written downwards."""
        return len(self.text) == 1 or all(unicodedata.east_asian_width(sign) in "WF" for sign in self.text)


class LabelledMap(NamedTuple):
    sources: list[AxisLabel]
    targets: list[AxisLabel]
    weights: np.ndarray  # [targets, sources]

    @property
    def darkest(self) -> float:
        """The top of the colour scale. A mean over heads seldom nears 1, and would be pale on a fixed one."""
        return max(0.3, math.ceil(round(10 * self.weights.max(), 3)) / 10)


def labelled(attention: AttentionMap) -> LabelledMap:
    """Bytes are joined into their character. Its columns add up and its rows average, so a row sums to 1."""
    sources, columns = _labels(attention.source_pieces)
    targets, rows = _labels(attention.target_pieces)
    weights = np.zeros((len(targets), len(sources)))
    np.add.at(weights, (rows[:, None], columns), attention.weights)
    return LabelledMap(sources, targets, weights / np.bincount(rows)[:, None])


def _labels(pieces: list[str]) -> tuple[list[AxisLabel], np.ndarray]:
    """The labels, and for each piece the index of its own."""
    labels: list[AxisLabel] = []
    owners: list[int] = []
    while len(owners) < len(pieces):
        text, count = _spelling(pieces[len(owners) :][:_LONGEST_CHARACTER])
        owners += [len(labels)] * count
        labels.append(AxisLabel(_visible(text.removeprefix(_WORD_START)), text.startswith(_WORD_START)))
    return labels, np.array(owners, int)


def _spelling(pieces: list[str]) -> tuple[str, int]:
    """The text at the start of `pieces`, and how many of them spell it."""
    spelled = b""
    for piece in pieces:
        if not (byte := _BYTE.fullmatch(piece)):
            break
        spelled += bytes.fromhex(byte[1])
        if text := spelled.decode(errors="ignore"):
            if text.encode() == spelled:
                return text, len(spelled)
            break
    return (f"0x{spelled[0]:02X}" if spelled else pieces[0]), 1


def _visible(text: str) -> str:
    if not text.strip():
        return "␣"
    if all(unicodedata.category(character) in ("Cc", "Cf") for character in text):
        return " ".join(f"U+{ord(character):04X}" for character in text)
    # An accent or vowel sign that has lost its letter needs something to sit on.
    return f"◌{text}" if unicodedata.category(text[0]).startswith("M") else text
