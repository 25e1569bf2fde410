"""From a text to the segments that the model translates, and from their translations back to a text."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from keras_s2s.errors import UserError, named
from keras_s2s.limits import is_longer, stop_if_abandoned
from keras_s2s.runtime.glossary import Glossary
from keras_s2s.runtime.options import Limits, SearchOptions
from keras_s2s.runtime.results import AttentionMap, Hypothesis, Sentence, Translation
from keras_s2s.runtime.segment import Hidden, Searched, Segment
from keras_s2s.text import marks
from keras_s2s.text.directions import Directions
from keras_s2s.text.masking import Masked
from keras_s2s.text.rules import CARRIES_ITS_SPACE, ESCAPED, HAS_STOP, stretches
from keras_s2s.text.warnings import WARNINGS
from keras_s2s.tokenizer.normalisation import normalise, without_controls
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.terms import encode_terms

MAX_ATTENTION_CELLS = 4_000_000
_MARK = re.compile(f"[{marks.RANGE}]")
_SPECIAL = re.compile(f"[{marks.RANGE}{ESCAPED}]")


class Line(NamedTuple):
    """One of the texts of a call."""

    number: int  # from 1
    text: str
    prefix: str = ""
    terms: Sequence[str] = ()


class Plan(NamedTuple):
    """What a call asks for all its texts."""

    directions: Directions
    options: SearchOptions
    glossary: Glossary | None
    split: bool
    protect: bool
    patterns: list[re.Pattern[str]]
    attention: bool


def check_text(text: str, number: int, limits: Limits) -> None:
    if not isinstance(text, str):
        raise UserError(f"text {number} is {type(text).__name__}, not str")
    if is_longer(text, limit := limits.max_line_bytes):
        raise UserError(
            f"line {number} is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
        )


class Prepared:
    """A text whose `segments` are ready to be searched with `options`. `finish` joins the results."""

    def __init__(self, line: Line, plan: Plan, tokenizer: Tokenizer, limits: Limits) -> None:
        for given in (line.text, line.prefix, *line.terms):
            check_text(given, line.number, limits)
        self.line, self.options = line, plan.options
        self._plan, self._tokenizer, directions = plan, tokenizer, plan.directions
        # A prefix and given terms are part of the output as they stand, so they leave no room for layout.
        self._protect = plan.protect and not (line.prefix or line.terms)
        text = without_controls(line.text)
        if not self._protect:
            text = _MARK.sub("", text)
            takes_items = directions.rules[0].conventions.task.takes_items
            text = text if plan.split and takes_items else tokenizer.normalised(text)
        self._rules, self._tag = directions.rules[0], ""
        if self._protect or plan.split or not directions.takes_any_tag:
            self._rules, self._tag, text = directions.choose(text, line.number)
        self._terms: dict[int, str] = {}  # by their place in the source
        self._masked = self._mask(text)
        self._stretches = stretches(self._masked)
        self.segments = [self._segment(index, *stretch) for index, stretch in enumerate(self._stretches)]
        for segment in self.segments if self._terms or line.prefix or line.terms else ():
            self._check_phrases(segment, limits)

    def _mask(self, text: str) -> Masked:
        plan, rules, masked = self._plan, self._rules, Masked(text)
        if folded := rules.folded(self._protect):
            masked.text = text.translate(folded)
        for pattern in plan.patterns if self._protect else ():
            masked.cover([(*match.span(), marks.WORD) for match in pattern.finditer(text) if match[0]])
        has_signs = rules.has_signs(masked.text)
        if self._protect and has_signs:
            masked.apply(rules.spans)
        if plan.glossary:
            matches = plan.glossary.matches(text, masked.bounds)
            self._terms = {match.start: match.term for match in matches}
            masked.cover([(match.start, match.end, marks.TERM) for match in matches])
        if plan.split and has_signs:
            masked.apply(rules.sentences)
        cuts = rules.cuts_clauses(plan.split, self._protect and plan.options.n_best == 1)
        if cuts and (has_signs or self._is_long(masked.text)):
            long = [(start, end) for start, end in stretches(masked) if self._is_long(masked.text[start:end])]
            masked.apply([rules.clauses] if long else [], long)
            has_signs |= bool(long)
        return masked.apply(rules.layout) if self._protect and has_signs else masked

    def _is_long(self, sentence: str) -> bool:
        longest, limit = self._rules.conventions.task.longest_stretch, self._rules.max_tokens
        if longest and len(sentence) > longest:
            return True
        # A token holds at least a byte, so most sentences need not be tokenised twice.
        return len(sentence.encode()) >= limit and len(self._tokenizer.encode([sentence])[0]) > limit

    def _segment(self, index: int, start: int, end: int) -> Segment:
        stop_if_abandoned()
        masked, text = self._masked, self._masked.text[start:end]
        hidden, escapes = [], {}
        for sign in _SPECIAL.finditer(masked.text, start, end):
            written = masked.written(*sign.span())
            if sign[0] not in ESCAPED:
                term = self._terms[masked.bounds[sign.start()]] if sign[0] == marks.TERM else ""
                hidden.append(Hidden(written, term))
            elif written != sign[0]:
                escapes[sign[0]] = written
        return Segment(
            self._rules,
            self._tokenizer,
            self._tokenizer.normalised(self._tokenizer.without_pasted(text) if self._protect else text),
            (self.line.number, index),
            hidden,
            self._protect,
            self._tag,
            escapes=escapes,
            is_cut_off=masked.text.startswith(marks.CUT, end) and not HAS_STOP.match(text[-1]),
            given_prefix=self.line.prefix,
            given_terms=list(filter(None, map(normalise, self.line.terms))),
            attention=self._plan.attention,
        )

    def _check_phrases(self, segment: Segment, limits: Limits) -> None:
        phrases, number = segment.phrases, self.line.number
        if len(phrases) > limits.max_terms:
            raise UserError(
                f"line {number} requires {len(phrases)} phrases, past the limit of {limits.max_terms}; "
                f"{named('max_terms')} raises it"
            )
        if sum(map(len, encode_terms(self._tokenizer, phrases))) > (most := self._rules.max_tokens):
            raise UserError(f"the phrases that line {number} requires are past {most} tokens in all")
        symbols = " ".join([self.line.prefix, *phrases]).split()
        if self._rules.conventions.task.writes_symbols and (new := self._tokenizer.unwritable(symbols)):
            raise UserError(f"line {number} requires {new[0]!r}, which is none of the model's symbols")

    def finish(self, results: Sequence[Searched]) -> Translation:
        """One sentence keeps all its hypotheses. Several give one, whose scores are sums."""
        masked = self._masked
        if self._stretches == [(0, len(masked.text))] and not masked.warnings:  # the usual case, in haste
            [(hypotheses, codes, confidence)] = results
            whole = Sentence(masked.source, hypotheses[0].text, 0, confidence, _in_order(codes))
            return Translation(self.line.text, hypotheses, "cut" in codes, [*whole.warnings], [whole])
        best = [result.hypotheses[0] for result in results]
        edges = [0, *(edge for stretch in self._stretches for edge in stretch), len(masked.text)]
        gaps = list(pairwise(edges))[::2]
        doubts: list[set[str]] = [set(result.warnings) for result in results]
        ends, sentences = [masked.bounds[end] for _, end in self._stretches], []
        for place, code in masked.warnings if results else ():
            doubts[min(bisect_right(ends, place), len(ends) - 1)].add(code)
        before = self._gap(*gaps[0], "")
        parts, length = [before], len(before)
        for one, result, doubt, stretch, gap in zip(
            best, results, doubts, self._stretches, gaps[1:], strict=True
        ):
            source = masked.source[masked.bounds[stretch[0]] : masked.bounds[stretch[1]]]
            sentences.append(Sentence(source, one.text, length, result.confidence, _in_order(doubt)))
            parts += [one.text, self._gap(*gap, one.text)]
            length += len(one.text) + len(parts[-1])
        if len(results) == 1:
            hypotheses = [
                one.saying(before + one.text + self._gap(*gaps[1], one.text)) for one in results[0].hypotheses
            ]
        else:
            hypotheses = [self._joined("".join(parts), best)]
        warnings = _in_order({code for _, code in masked.warnings}.union(*doubts))
        return Translation(self.line.text, hypotheses, "cut" in warnings, warnings, sentences)

    def _gap(self, start: int, end: int, before: str) -> str:
        """What stays after `before`. One space between sentences is no layout: their script decides."""
        parts = [before[-1:]]
        for at in range(start, end):
            part, mark = self._masked.written(at, at + 1), self._masked.text[at]
            if mark == marks.JOIN and part in ("", " "):
                part = "" if CARRIES_ITS_SPACE.match(parts[-1][-1:]) else " "
            parts += [part] * bool(part and mark != marks.GONE)
        return "".join(parts[1:])

    def _joined(self, text: str, parts: list[Hypothesis]) -> Hypothesis:
        maps = [part.attention for part in parts if part.attention is not None]
        return Hypothesis(
            text,
            score=sum((part.score for part in parts), 0.0),
            log_prob=sum((part.log_prob for part in parts), 0.0),
            truncated=any(part.truncated for part in parts),
            ids=[piece for part in parts for piece in part.ids],
            attention=_along_the_diagonal(maps, self.line.number) if self._plan.attention else None,
        )


def _in_order(codes: Collection[str]) -> list[str]:
    return [code for code in WARNINGS if code in codes] if codes else []


def _along_the_diagonal(maps: list[AttentionMap], line: int) -> AttentionMap:
    sources = [piece for part in maps for piece in part.source_pieces]
    targets = [piece for part in maps for piece in part.target_pieces]
    if len(sources) * len(targets) > MAX_ATTENTION_CELLS:
        raise UserError(
            f"line {line} is too long for one attention map; give its sentences on separate lines"
        )
    weights = np.zeros((len(targets), len(sources)), np.float32)
    row = column = 0
    for part in maps:
        height, width = part.weights.shape
        weights[row : row + height, column : column + width] = part.weights
        row, column = row + height, column + width
    return AttentionMap(sources, targets, weights)
