"""The one form that every rule of text has, and how Python applies it. The exports compile the same rules.

A rule replaces what it matches with one of `marks`, and the text remembers what each mark stands for:

    - Open <b>a.txt</b> now.      as written
    ␞Open ‹□› now.                masked, with ␞ for BREAK, ‹ and › for OPEN and CLOSE, and □ for WORD

So that a pattern can become a finite automaton, it has no backreference, nothing atomic or possessive, and
looks at most one character ahead or behind. So that the time stays linear, a pattern that can run far must
start only where its run starts, or stop at the next place where it could start.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from sys import maxsize
from typing import NamedTuple

from keras_s2s.limits import stop_if_abandoned


class Mask(NamedTuple):
    """A part of a rule that changes the text."""

    pattern: str
    mark: str  # what later rules read in its place; with "", its own characters as `table` gives them
    table: Mapping[str, str] = {}  # with a mark, how its characters are written in the translation


class Rule:
    """Parts that match one after the other. Each takes its first match, and never gives any of it back.

    A plain pattern only gives context. So a rule with no `Mask` keeps the later ones off its text.
    """

    def __init__(self, *parts: str | Mask, ahead: str = "", warning: str = "") -> None:
        """`ahead` must follow, but is left for the next match. A text where it matches gets the `warning`."""
        self.parts, self.ahead, self.warning = parts, ahead, warning


class Pass:
    """Rules that go over a text once, from the left. At each place, the first one that matches counts."""

    def __init__(self, *rules: Rule, needs: str = r"[\s\S]") -> None:
        """`needs` saves time: a pattern for one character, without which no rule changes anything."""
        self.rules, self.needs = rules, needs

    @cached_property
    def is_needed(self) -> Callable[[str], object]:
        return re.compile(self.needs).search

    @cached_property
    def compiled(self) -> tuple[re.Pattern[str], dict[int, tuple[Rule, list[tuple[int, Mask]]]]]:
        """One pattern, and by the number of its last group each rule, with its masks and their groups."""
        choices, by_group, group = [], {}, 0
        for rule in self.rules:
            masks = [part for part in rule.parts if isinstance(part, Mask)]
            parts = (f"(?>({one.pattern}))" if isinstance(one, Mask) else f"(?>{one})" for one in rule.parts)
            choices.append("".join(parts) + (f"(?={rule.ahead})()" if rule.ahead else "()"))
            numbered = list(enumerate(masks, group + 1))
            by_group[group := group + len(masks) + 1] = rule, numbered
        return re.compile("|".join(choices)), by_group


class Masked:
    """`text` is what the rules read. Its character i stands for `source[bounds[i] : bounds[i + 1]]`."""

    def __init__(self, source: str) -> None:
        self.source = self.text = source
        self.bounds: Sequence[int] = range(len(source) + 1)
        self.warnings: list[tuple[int, str]] = []  # each with its place in the source
        self._rewritten: dict[int, str] = {}

    def apply(self, passes: Iterable[Pass], within: Sequence[tuple[int, int]] = ((0, maxsize),)) -> "Masked":
        """Given stretches to stay `within`, there can be only one pass, as it moves them."""
        for one in passes:
            if not one.is_needed(self.text):
                continue
            stop_if_abandoned()
            pattern, by_group = one.compiled
            edits = []
            for match in (match for stretch in within for match in pattern.finditer(self.text, *stretch)):
                rule, masks = by_group[match.lastindex or 0]
                if rule.warning:
                    self.warnings.append((self.bounds[match.start()], rule.warning))
                for group, mask in masks:
                    edits += self._edits(*match.span(group), mask)
            self.replace(edits)
        return self

    def _edits(self, start: int, end: int, mask: Mask) -> list[tuple[int, int, str]]:
        if not mask.mark:
            return [(at, at + 1, mask.table.get(self.text[at], self.text[at])) for at in range(start, end)]
        for at in range(start, end) if mask.table else ():
            # An escaped character stays as it was written.
            if self.text[at] in mask.table and self.bounds[at + 1] == self.bounds[at] + 1:
                self._rewritten[self.bounds[at]] = mask.table[self.text[at]]
        return [(start, end, mask.mark)]

    def replace(self, edits: Sequence[tuple[int, int, str]]) -> None:
        """Put one character in place of each of these stretches of `text`, which are in order."""
        if not edits:
            return
        parts, bounds, done = [], list[int](), 0
        for start, end, character in edits:
            parts += [self.text[done:start], character]
            bounds += self.bounds[done : start + 1]
            done = end
        self.text, self.bounds = "".join([*parts, self.text[done:]]), [*bounds, *self.bounds[done:]]

    def cover(self, stretches: Iterable[tuple[int, int, str]]) -> None:
        """As `replace`, for stretches of `source`. Each takes in whole any mark that it overlaps."""
        edits: list[tuple[int, int, str]] = []
        for start, end, mark in stretches:
            first = bisect_right(self.bounds, start) - 1
            if edits and first < edits[-1][1]:
                first = edits.pop()[0]
            edits.append((first, bisect_left(self.bounds, end), mark))
        self.replace(edits)

    def written(self, start: int, end: int) -> str:
        """What `text[start:end]` is in a translation that carries it through."""
        first, last = self.bounds[start], self.bounds[end]
        if not self._rewritten:
            return self.source[first:last]
        return "".join(self._rewritten.get(place, self.source[place]) for place in range(first, last))


def ranges(characters: Iterable[str]) -> str:
    """Those characters as they stand inside a pattern's []. Ranges keep a large set quick to compile."""
    codes = sorted(set(map(ord, characters)))
    runs = ([code for _, code in run] for _, run in groupby(enumerate(codes), lambda one: one[1] - one[0]))
    return "".join("-".join(re.escape(chr(code)) for code in sorted({run[0], run[-1]})) for run in runs)


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for the longest of these that matches. Those that start alike share their start."""
    words = sorted(set(phrases))
    choices = [
        re.escape(first) + any_of(word[1:] for word in group)
        for first, group in groupby(filter(None, words), lambda word: word[0])
    ]
    if "" in words:
        return f"(?:{'|'.join(choices)})?" if choices else ""
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices) or '(?!)'})"
