"""A corpus's own spans as stand-ins. Only they show that "file %s" is not "%s of a file"."""

import re
from random import Random

from keras_s2s.corpora import Pair
from keras_s2s.text import marks
from keras_s2s.text.characters import CLOSING_QUOTES, IN_WORD, OPENING_QUOTES, QUOTES, is_word_character
from keras_s2s.text.masking import Masked
from keras_s2s.text.rules import TextRules
from keras_s2s.tokenizer.normalisation import normalise

Edit = tuple[int, int, str]

_MARK = re.compile(f"[{marks.RANGE}]")
_QUOTATION = re.compile(rf"(?<!{IN_WORD})(?<!=)([{OPENING_QUOTES}]\s?)[^{QUOTES}]*?(\s?[{CLOSING_QUOTES}])")
_QUOTE = f"[{QUOTES}'‘’]"
_AROUND = f"{QUOTES}'‘’ \xa0"


def with_stand_ins(pair: Pair, rules: TextRules, random: Random) -> Pair:
    """The source as translating would show it, as far as the target repeats its spans."""
    source, target = pair
    masked = Masked(source).apply([*rules.spans, *rules.layout])
    slots = random.sample(rules.stand_ins.slots, len(rules.stand_ins.slots))
    pairs = list(zip(rules.stand_ins.openers, rules.stand_ins.closers, strict=True))
    random.shuffle(pairs)
    changes = _Changes(target)
    unclosed: list[tuple[int, int]] = []

    def turn(mark: re.Match[str]) -> int:
        """The longest spans go first, or %1 would be found in %1$s. Tags keep their order."""
        return -len(masked.written(*mark.span())) if mark[0] == marks.WORD else 0

    for mark in sorted(_MARK.finditer(masked.text), key=turn):
        start, end = masked.bounds[mark.start()], masked.bounds[mark.end()]
        text = source[start:end]
        if mark[0] == marks.WORD and slots:
            if place := changes.find(normalise(masked.written(*mark.span()))) or changes.find(text):
                changes.make((start, end), place, slots.pop())
        elif mark[0] == marks.OPEN:
            unclosed.append((start, end))
        elif mark[0] == marks.CLOSE:
            opening = unclosed.pop()
            if pairs and (places := changes.find_pair(source[slice(*opening)], text)):
                for own, place, stand_in in zip((opening, (start, end)), places, pairs.pop(), strict=True):
                    changes.make(own, place, marks.spaced(stand_in, rules.stand_ins))
        # The model never reads the tags around a whole sentence.
        elif text.startswith("<") and text.endswith(">") and (place := changes.find(text)):
            changes.make((start, end), place, " " * (text[1] in "bh"))
    changed = Pair(_edited(source, changes.in_source), _edited(target, changes.in_target))
    return changed if all(changed) else pair


class _Changes:
    def __init__(self, target: str) -> None:
        self._free = target  # with a NUL for each character that is spoken for
        self.in_source: list[Edit] = []
        self.in_target: list[Edit] = []

    def make(self, in_source: tuple[int, int], in_target: tuple[int, int], text: str) -> None:
        start, end = in_target
        self.in_source.append((*in_source, text))
        self.in_target.append((start, end, text))
        self._free = self._free[:start] + "\0" * (end - start) + self._free[end:]

    def find(self, span: str, start: int = 0) -> tuple[int, int] | None:
        """Its first place as a whole word. A span in quotation marks may have any in the target."""
        bare, free = span.strip(_AROUND), self._free
        while bare and (start := free.find(bare, start)) >= 0:
            end = start + len(bare)
            edges = free[max(start - 1, 0) : start + 1], free[end - 1 : end + 1]
            if not any(len(edge) == 2 and all(map(is_word_character, edge)) for edge in edges):
                before, after = (
                    re.search(rf"{_QUOTE}\s?$", free[:start]),
                    re.match(rf"\s?{_QUOTE}", free[end:]),
                )
                return (
                    (before.start(), end + after.end()) if bare != span and before and after else (start, end)
                )
            start += 1
        return None

    def find_pair(self, opening: str, closing: str) -> list[tuple[int, int]]:
        if opening and opening in QUOTES:
            return [match.span(1), match.span(2)] if (match := _QUOTATION.search(self._free)) else []
        first = self.find(opening)
        second = first and self.find(closing, first[1])
        return [first, second] if first and second else []


def _edited(text: str, edits: list[Edit]) -> str:
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return normalise(text)
