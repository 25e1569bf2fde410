"""One sentence on its way through the model: what it reads, and how its output becomes a translation."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from keras_s2s.runtime.results import AttentionMap, Hypothesis
from keras_s2s.text import marks
from keras_s2s.text.casing import INITIAL
from keras_s2s.text.masking import Masked
from keras_s2s.text.repeats import repeats_itself
from keras_s2s.text.rules import ADDED_STOPS, NEEDS_A_SPACE, TextRules
from keras_s2s.text.warnings import confidence_divisor
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.terms import capitalised, count_term, encode_terms

_HIDDEN = re.compile(f"([{marks.WORD}{marks.OPEN}{marks.CLOSE}{marks.TERM}])")
_LEARNED = re.compile(f"([{marks.LEARNED}])")
_DIGIT = re.compile(r"\d")
_SPACED = re.compile(f" ?[{marks.LEARNED}]")
# From the worst on. A hypothesis that has one gives way to any in the beam that has not.
FAULTS = ("forced", "number", "repeats")


class Hidden(NamedTuple):
    """What a mark in a masked sentence stands for."""

    text: str
    term: str = ""  # for a glossary's match, what it must become


class Searched(NamedTuple):
    """A segment's translations, best first, with what may be wrong with the best."""

    hypotheses: list[Hypothesis]
    warnings: list[str]
    confidence: float


@dataclass
class Segment:
    """A sentence of a masked text. `text` is normalised, and its marks stand for `hidden`, in order.

    as written    CLICK <b>SAVE</b> IN %s.
    text          CLICK ‹SAVE› IN □.            with "<b>", "</b>" and "%s" hidden
    shown         Click ( save ) in 1.          with the stand-ins (, ) and 1
    output        Cliquez sur ( Enregistrer ) dans 1.
    restored      CLIQUEZ SUR <b>ENREGISTRER</b> DANS %s.
    """

    rules: TextRules
    tokenizer: Tokenizer
    text: str
    place: tuple[int, int]  # line and sentence, which seed its samples
    hidden: Sequence[Hidden] = ()
    protected: bool = True
    tag: str = ""  # the language tag that the model reads first
    escapes: dict[str, str] = field(default_factory=dict)  # how the source wrote some characters
    is_cut_off: bool = False  # its sentence goes on after a span
    given_prefix: str = ""
    given_terms: Sequence[str] = ()
    attention: bool = False
    forces_terms: bool = False  # by slots, or else by the search; otherwise the model is only told of them

    def __post_init__(self) -> None:
        with_terms = self.text + "".join([one.text for one in self.hidden if one.term])
        # A prefix and given terms come out as they were written.
        self._capitals = not (self.given_prefix or self.given_terms) and self.rules.casing.is_capitals(
            with_terms
        )
        self._spans: dict[str, str] = {}  # by stand-in, in the order of the source
        self._told: list[str] = []
        self._required = list(self.given_terms)
        ordinary = self.rules.casing.ordinary(self.text, self.protected)
        read = self.rules.casing.opening_in_lower_case(ordinary) if self.protected else ordinary
        self._lost_its_capital = read != ordinary
        self.shown = self._with_stand_ins(read)
        source, prefix = self.tokenizer.encode([self.tag + self.shown, self.given_prefix])
        limit = self.rules.max_tokens
        self.source, self.prefix, self.is_cut = (
            source[:limit],
            prefix[:limit],
            max(len(source), len(prefix)) > limit,
        )
        self.terms = encode_terms(self.tokenizer, [*dict.fromkeys(self._required)]) if self._required else []
        has_numbers = self.rules.keeps_numbers and _DIGIT.search(self.shown)
        self._numbers: Mapping[str, int] = self.rules.values[0](self.shown) if has_numbers else {}
        self._judged: dict[str, tuple[list[str], str]] = {}  # each output's faults, and its restored text

    def _with_stand_ins(self, text: str) -> str:
        if not self.hidden:
            return text
        stand_ins = self.tokenizer.stand_ins
        slots, openers, closers = map(list, stand_ins)
        free_slots = len(slots) - text.count(marks.WORD)
        shown, *rest = _HIDDEN.split(text)
        unclosed = []
        for mark, after, (span, term) in zip(rest[::2], rest[1::2], self.hidden, strict=True):
            if mark == marks.OPEN:
                unclosed.append(closers.pop(0))
                self._spans[opener := openers.pop(0)] = span
                shown += marks.spaced(opener, stand_ins)
            elif mark == marks.CLOSE:
                self._spans[closer := unclosed.pop()] = span
                shown += marks.spaced(closer, stand_ins)
            elif mark == marks.WORD or (self.forces_terms and (free_slots := free_slots - 1) >= 0):
                self._spans[slot := slots.pop(0)] = self._in_case(term) or span
                shown += slot
            elif self.tokenizer.has_marks and not self.forces_terms:
                self._told.append(term)
                shown = marks.with_term(shown, span.lower() if self._capitals else span, term)
            else:
                self._required.append(term)
                shown += span
            shown += after
        return shown

    @property
    def phrases(self) -> list[str]:
        """All that the output must hold."""
        return list(dict.fromkeys([*self.given_terms, *(one.term for one in self.hidden if one.term)]))

    def lacks_a_term(self, output: str) -> bool:
        told = self._told
        return bool(told) and any(count_term(output, term) < times for term, times in Counter(told).items())

    def forcing_terms(self) -> "Segment":
        """For a second search, where the model has not used a term that it was told of."""
        return replace(self, forces_terms=True)

    def faults(self, output: str) -> list[str]:
        """Those of `FAULTS` that the model's output has."""
        rules, conventions = self.rules, self.rules.conventions
        faults = ["forced"] if self.hidden and self._is_forced(output) else []
        if self._numbers:
            numbers = rules.values[1](output)
            faults += ["number"] * any(numbers[value] != times for value, times in self._numbers.items())
        if conventions.task.repeats_are_faults and repeats_itself(self.shown, conventions.doubled, output):
            faults.append("repeats")
        return faults

    def _is_forced(self, output: str) -> bool:
        in_output, in_source = (
            len(Masked(text).apply([self.rules.misplaced]).warnings) for text in (output, self.shown)
        )
        return in_output > in_source or self._completed(output) != self._without_strays(output)

    def choose(self, found: Iterable[Hypothesis], count: int) -> list[Hypothesis]:
        """The first `count` outputs that have the least faults, and that restore to different texts."""
        ranked: dict[tuple[bool, ...], dict[str, Hypothesis]] = {}
        for one in found:
            faults, text = self._judged[one.text] = self.faults(one.text), self.restored(one.text)
            counted = faults if self.protected else ()
            if count == 1 and not (counted or self._told):
                return [one]
            rank = (self.lacks_a_term(one.text), *(fault in counted for fault in FAULTS))
            ranked.setdefault(rank, {}).setdefault(text, one)
            if len(ranked[rank]) == count and not any(rank):
                break
        return list(ranked[min(ranked)].values())[:count]

    def finish(self, chosen: list[Hypothesis]) -> Searched:
        """Of those that `choose` gave."""
        best = chosen[0]
        confidence = math.exp(best.log_prob / confidence_divisor(len(best.ids) + 1))
        flags = {
            "cut": self.is_cut,
            "limit": best.truncated,
            "forced": self.forces_terms,
            "unreadable": self.rules.unreadable and self.rules.unreadable.search(_HIDDEN.sub("", self.text)),
            "unsure": confidence < self.rules.conventions.unsure_below,
        }
        hypotheses = [
            one.saying(self._judged[one.text][1], one.attention and self._labelled(one.attention))
            for one in chosen
        ]
        return Searched(hypotheses, [*self._judged[best.text][0], *filter(flags.get, flags)], confidence)

    def restored(self, output: str) -> str:
        """With the spans and the case put back."""
        if self.is_cut_off and output[-1:] in ADDED_STOPS:
            output = output[:-1]
        output = self._completed(output)
        if self._lost_its_capital and not any(
            output.startswith(term) and capitalised(term) == term for term in self.phrases
        ):
            output = INITIAL.sub(lambda start: self.rules.upper(start[0]), output)
        if not self.hidden:
            return self._written(output, self._capitals)
        # A glossary has its terms in lower case, even for the start of a sentence.
        terms = [one.term for one in self.hidden if one.term]
        is_initial = (
            bool(terms) and _HIDDEN.sub(lambda _: self.hidden[0].text, self.text, count=1)[0].isupper()
        )
        stand_ins, is_stressed = self.tokenizer.stand_ins, False
        text, *rest = _LEARNED.split(capitalised(output) if is_initial else output)
        written = self._written(text, self._capitals)
        for stand_in, after in zip(rest[::2], rest[1::2], strict=True):
            span = self._spans[stand_in]
            if is_initial and not written and span in terms:
                span = capitalised(span)
            if stand_in in stand_ins.closers:
                written = written.removesuffix(" ") if text.endswith(" ") else written
            elif NEEDS_A_SPACE.match(text[-1:]) and not self.shown.partition(stand_in)[0][-1:].strip():
                written += " "
            if stand_in not in stand_ins.slots and not span:
                is_stressed = stand_in in stand_ins.openers
            text = after.removeprefix(" ") if stand_in in stand_ins.openers else after
            written += span + self._written(text, self._capitals or is_stressed)
        return written

    def _without_strays(self, output: str) -> str:
        """A stand-in that the source lacks goes, with the space before it."""
        if _LEARNED.search(output):
            output = _SPACED.sub(lambda mark: mark[0] * (mark[0][-1] in self._spans), output)
        return output.lstrip(" ")

    def _completed(self, output: str) -> str:
        """With each stand-in once and the tags nested, as the search has them.

        That is, unless the source was cut at the token limit, or an export of format 1 did the search.
        """
        output = self._without_strays(output)
        if not self._spans:
            return output
        owed = dict.fromkeys(self._spans, True)
        output = _LEARNED.sub(lambda mark: mark[0] * owed.pop(mark[0], False), output)
        output += "".join(f" {stand_in}" for stand_in in owed)
        _, openers, closers = self.tokenizer.stand_ins
        tags = rest = "".join(filter((openers + closers).count, output))
        for pair in [*map(str.__add__, openers, closers)] * len(openers):
            rest = rest.replace(pair, "")
        in_order = filter(tags.count, self._spans)
        return re.sub(f"[{tags}]", lambda _: next(in_order), output) if rest else output

    def _in_case(self, text: str) -> str:
        return self.rules.upper(text) if self._capitals else text

    def _written(self, text: str, in_capitals: bool) -> str:
        text = self.rules.upper(text) if in_capitals else text
        return text.translate(str.maketrans(self.escapes)) if self.escapes else text

    def _labelled(self, attention: AttentionMap) -> AttentionMap:
        names = dict.fromkeys(marks.LEARNED, "·") | {sign: span for sign, span in self._spans.items() if span}
        sides = attention.source_pieces, attention.target_pieces
        sources, targets = ([names.get(piece, piece) for piece in side] for side in sides)
        return AttentionMap(sources, targets, attention.weights)
