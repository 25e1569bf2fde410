"""One sentence on its way through the model: what the model reads, and how its output becomes text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle, islice
from typing import NamedTuple

import numpy as np

from keras_s2s.runtime.results import AttentionMap, Hypothesis
from keras_s2s.runtime.tags import Tag, place_tags
from keras_s2s.text import marks
from keras_s2s.text.characters import is_word_character
from keras_s2s.text.faults import NUMBER, digits
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.terms import count_term

_ROLE = re.compile(f"([{marks.ROLES}])")
_SLOT = re.compile(f"[{marks.LEARNED}]")
_DIGITS = re.compile(r"\d+")
_CLOSING_PUNCTUATION = re.compile(r"(?<![\s.!?…。！？])[\s.!?…。！？]*$")


class Hidden(NamedTuple):
    """What a role in masked text stands for. A pair of tags with no text marks a word in capitals."""

    text: str
    term: str = ""


class Draft:
    """`masked` is a normalised sentence in ordinary case, whose roles stand for `hidden`, in order.

    Spans reach the model as stand-ins: slots if it has learned them, and otherwise small numbers, which it
    is likelier to keep than anything else. A `strict` draft has stand-ins for numbers, terms and the `names`
    that tags enclose too, so that a constrained search can force them all.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        masked: str,
        hidden: Sequence[Hidden],
        capitals: bool,
        numbers: bool,
        names: Sequence[str] = (),
        strict: bool = False,
    ) -> None:
        self._tokenizer, self._masked, self._hidden = tokenizer, masked, hidden
        self._capitals, self._keeps_numbers, self._names = capitals, numbers, () if strict else names
        self._is_strict = strict
        self.text = ""
        self.terms: list[str] = []
        self.stand_ins: list[tuple[str, str]] = []  # each with the text that it stands for
        self.tags: list[Tag] = []
        stand_ins, remaining = self._fresh_stand_ins(), iter(hidden)
        also = [NUMBER.pattern] * numbers + [f"(?<={marks.OPEN}){name}(?={marks.CLOSE})" for name in names]
        cuts = re.compile(f"([{marks.ROLES}]|{'|'.join(also)})") if strict and also else _ROLE
        for index, part in enumerate(cuts.split(masked)):
            if index % 2 == 0:
                self.text += part
                continue
            text, term = (
                next(remaining) if part in marks.ROLES else Hidden(part.upper() if capitals else part)
            )
            if part in (marks.OPEN, marks.CLOSE):
                self.tags.append(Tag(text, part == marks.OPEN, len(self.text.replace(" ", ""))))
            elif term and not strict:
                self.terms.append(term)
                self.text = (
                    marks.with_term(self.text, text.lower() if capitals else text, term)
                    if tokenizer.has_marks
                    else self.text + text
                )
            else:
                self.stand_ins.append((next(stand_ins), (term.upper() if capitals else term) or text))
                self.text += self.stand_ins[-1][0] if tokenizer.has_marks else f" {self.stand_ins[-1][0]}"
        self._starts_with_a_capital = _ROLE.sub(lambda _: hidden[0].text, masked, count=1)[:1].isupper()
        self._numbers = digits(_ROLE.sub(" ", masked)) if numbers and not strict else Counter()

    def _fresh_stand_ins(self) -> Iterator[str]:
        if self._tokenizer.has_marks:
            return cycle(marks.SLOTS)
        taken = set(_DIGITS.findall(self._masked))
        return (str(number) for number in count(21, 11) if str(number) not in taken)

    @property
    def is_checked(self) -> bool:
        return bool(self.stand_ins or self.terms or self._numbers or self._names)

    def strict(self) -> "Draft":
        return Draft(
            self._tokenizer,
            self._masked,
            self._hidden,
            self._capitals,
            self._keeps_numbers,
            self._names,
            True,
        )

    def accepts(self, output: str) -> bool:
        """Whether the model's output has each stand-in, term, name and number as often as it should."""
        numbers = digits(output)
        return (
            Counter(match[0] for match in self._stand_ins_in(output))
            == Counter(sign for sign, _ in self.stand_ins)
            and all(
                count_term(output, term) >= times
                for term, times in Counter([*self.terms, *self._names]).items()
            )
            and all(numbers[number] == times for number, times in self._numbers.items())
        )

    def _stand_ins_in(self, output: str) -> list[re.Match[str]]:
        if self._tokenizer.has_marks:
            return list(_SLOT.finditer(output))
        signs = {sign for sign, _ in self.stand_ins}
        return [match for match in _DIGITS.finditer(output) if match[0] in signs]

    def restored(self, found: Hypothesis, source_ids: list[int]) -> Hypothesis:
        """With the spans, the tags and the case put back. Placing tags takes `found.attention`."""
        output = found.text
        cells = [character.upper() if self._capitals else character for character in output] + [""]
        before = [""] * len(cells)
        if self.tags:
            assert found.attention is not None
            length = len("".join(self.text.split()))
            weights = self._by_character(found.attention.weights, source_ids, found.ids, length)
            start = 0
            for place, tag in place_tags(self.tags, self.text, output, weights):
                before[place] += tag.text
                if not tag.text and tag.opens:
                    start = place
                elif not tag.text:
                    cells[start:place] = map(str.upper, cells[start:place])
        self._put_spans_back(output, cells)
        terms = [one.term for one in self._hidden if one.term] if self._tokenizer.has_marks else []
        if self._starts_with_a_capital and terms and (output[:1].islower() or cells[0] in terms):
            cells[0] = cells[0][:1].upper() + cells[0][1:]
        text = "".join(map(str.__add__, before, cells))
        return replace(found, text=text, attention=found.attention and self._labelled(found.attention))

    def _put_spans_back(self, output: str, cells: list[str]) -> None:
        """Each exactly once, whatever the model wrote."""
        owed = list(self.stand_ins)
        for match in self._stand_ins_in(output):
            start, end = match.span()
            entry = next((entry for entry in owed if entry[0] == match[0]), None)
            cells[start:end] = [entry[1] if entry else "", *[""] * (end - start - 1)]
            if entry:
                owed.remove(entry)
                # A forced slot can land against a word.
                if (
                    self._is_strict
                    and _touches(output, start)
                    and not _touches(self.text, self.text.find(entry[0]))
                ):
                    cells[start] = f" {cells[start]}"
            elif output[start - 1 : start] == " ":
                cells[start - 1] = ""
        if owed and (closing := _CLOSING_PUNCTUATION.search(output)):
            spans = " ".join(text for _, text in owed)
            cells[closing.start()] = (f" {spans}" if closing.start() else spans) + cells[closing.start()]

    def _by_character(
        self, weights: np.ndarray, source_ids: list[int], ids: list[int], length: int
    ) -> np.ndarray:
        """Attention between pieces as attention between characters, spaces apart."""
        rows, columns = self._characters_in(ids), self._characters_in(source_ids)
        # Some heads rest on one piece whatever is written. This gives every piece an equal say.
        weights = weights / (weights.sum(0) + 1e-6)
        weights /= weights.sum(1, keepdims=True) + 1e-6
        # A lone space piece belongs to the word after it.
        owners = np.minimum(columns.cumsum() - columns, max(length - 1, 0))
        spread = np.zeros((len(ids), max(length, 1)))
        np.add.at(spread.T, owners, weights.T)
        return np.repeat(spread, rows, 0)

    def _characters_in(self, ids: list[int]) -> np.ndarray:
        starts = self._tokenizer.decode((islice(ids, end) for end in range(len(ids) + 1)), keep_marks=True)
        return np.diff(np.maximum.accumulate([len("".join(text.split())) for text in starts]))

    def _labelled(self, attention: AttentionMap) -> AttentionMap:
        names = dict.fromkeys(marks.LEARNED, "·") | dict(self.stand_ins) if self._tokenizer.has_marks else {}
        sides = attention.source_pieces, attention.target_pieces
        sources, targets = ([names.get(piece, piece) for piece in side] for side in sides)
        return AttentionMap(sources, targets, attention.weights)


def _touches(text: str, place: int) -> bool:
    """Whether a word or a slot ends at `place`."""
    return place > 0 and (is_word_character(text[place - 1]) or text[place - 1] in marks.SLOTS)
