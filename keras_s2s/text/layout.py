"""Dividing a text into the sentences that the model translates, and the layout around them that stays.

The text is masked: each protected span is one of `marks.ROLES`.
"""

import re
from collections.abc import Callable, Iterator

from keras_s2s.text.marks import BREAK, CLOSE, EMOJI, OPEN, TERM, WORD

Range = tuple[int, int]

_CLOSER_OF = dict(zip("\"“„«»‘'‹「『(（[", "\"”“»«’'›」』)）]", strict=True))
_QUOTES = {*_CLOSER_OF, *_CLOSER_OF.values()} - {"'", "’"}
# Without one of these, a text is sentences and single spaces.
_SIGN_OF_LAYOUT = re.compile(rf"^(?![^\W\d_])|[^\S ]| \s|\s$|[{re.escape(''.join(_QUOTES))}]|[.!?…。] ?\W")
_BLOCK = re.compile(f"[^\r\n{BREAK}]+")
_TABLE_ROW = re.compile(r"^[ \t]*+\|.*\|(?=[ \t\r]*+$)", re.M)
BULLETS = "•◦▪‣"
_LIST_MARKS = re.compile(
    rf"(?:\s*+(?:[{BULLETS}]"
    r"|(?:[-*+·–—]|>++|#{1,6}|\(?\d{1,3}(?:\.\d{1,2})*[.)]|\(?[a-z]\)|\[[ xX]\])(?=\s)))*+"
)
# To the sentence splitter, a span that stands for a word is a capitalised word, and the others are not there.
_FOR_SPLITTING = str.maketrans({WORD: "Ω", TERM: "Ω", EMOJI: " ", OPEN: " ", CLOSE: " "})
_SPACE = re.compile(r"\s")
_AROUND = f" \t\xa0\u202f{EMOJI}"


def has_layout(text: str) -> bool:
    return bool(_SIGN_OF_LAYOUT.search(text))


def sentence_ranges(
    masked: str, split: Callable[[str], list[str]], has_lists: bool = True
) -> Iterator[Range]:
    """Where the sentences are. `split` divides text that has no spans into stripped parts."""
    masked = _TABLE_ROW.sub(lambda row: row[0].replace("|", BREAK), masked)
    for block in _BLOCK.finditer(masked):
        marks = _LIST_MARKS.match(masked, *block.span()) if has_lists else None
        start = done = marks.end() if marks else block.start()
        bare = _SPACE.sub(" ", masked[start : block.end()]).translate(_FOR_SPLITTING)
        for sentence in filter(None, split(bare.strip())):
            left = start + bare.index(sentence, done - start)
            right = left + len(sentence)
            while left > done and masked[left - 1] == OPEN:
                left -= 1
            while masked.startswith(CLOSE, right):
                right += 1
            done = right
            left, right = _without_wrapping(masked, left, right)
            if left < right:
                yield left, right


def _without_wrapping(masked: str, left: int, right: int) -> Range:
    """Leave out quotation marks and brackets around the whole, or whose partner is in another sentence."""
    for _ in range(4):
        text = masked[left:right]
        if len(text) < 2:
            break
        inner, closer = text[1:-1], _CLOSER_OF.get(text[0])
        alone = not _QUOTES.intersection(inner)
        if text[-1] == closer and (alone or not {text[0], closer}.intersection(inner)):
            left, right = left + 1, right - 1
        elif alone and (text[0] in _QUOTES) != (text[-1] in _QUOTES) and (not closer or closer not in inner):
            left, right = left + (text[0] in _QUOTES), right - (text[-1] in _QUOTES)
        else:
            break
        text = masked[left:right]
        left += len(text) - len(text.lstrip(_AROUND))
        right -= len(text) - len(text.rstrip(_AROUND))
    return left, right
