"""Regular expressions as one finite automaton over classes of characters, which finds what `re.match` finds.

A state is the places in a pattern that are still alive, in the order that `re` would try them. When one of
them is the pattern's end, those after it are dropped. So the last end that a walk passes is `re`'s match, for
lazy repeats and ordered alternatives too.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from re import _constants as ops  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from keras_s2s.errors import UserError

DEAD = 0
_END = 0
_CHARACTER, _CHOICE, _AHEAD, _BEHIND = range(4)
_ONE_CHARACTER = (ops.LITERAL, ops.NOT_LITERAL, ops.IN, ops.ANY)
_ANCHORS = {
    ops.AT_BEGINNING: r"(?<![\s\S])",
    ops.AT_BEGINNING_STRING: r"(?<![\s\S])",
    ops.AT_END: r"(?![\s\S])",
    ops.AT_END_STRING: r"(?![\s\S])",
    ops.AT_BOUNDARY: r"(?<=\w)(?!\w)|(?<!\w)(?=\w)",
    ops.AT_NON_BOUNDARY: r"(?<=\w)(?=\w)|(?<!\w)(?!\w)",
}
_LINE_ANCHORS = {ops.AT_BEGINNING: r"(?<![^\n])", ops.AT_END: r"(?![^\n])"}
_MOST_STATES = 30_000
_CODE_POINTS = 0x110000

Pattern = str | re.Pattern[str]


def with_its_flags(pattern: re.Pattern[str]) -> str:
    """As one string, which a manifest can hold."""
    added = pattern.flags & ~re.compile(pattern.pattern).flags
    letters = "".join(letter for letter, flag in _parser.FLAGS.items() if added & flag)
    return f"(?{letters}){pattern.pattern}" if letters else pattern.pattern


class Automaton:
    """Class 0 is no character: what lies before the start of a text, and after its end.

    Attributes:
        classes: The class of each code point.
        starts: [patterns, classes], the first state, by the class of the character before.
        moves: [states, classes], the state after a character.
        accepts: [states, classes], whether a match ends before that character.
    """

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._nodes: list[tuple[Any, ...]] = [()]
        self._sets: dict[str, tuple[int, Any, int]] = {}
        entries = [self._entry(re.compile(pattern)) for pattern in patterns]
        self.classes, self._members = _classes([(item, flags) for _, item, flags in self._sets.values()])
        self._count = int(self.classes.max()) + 1
        self._all = (1 << self._count) - 1
        self._looks_behind = cache(self._sets_behind)
        self._numbers: dict[tuple[Any, ...], int] = {((), ()): DEAD}
        self._states: list[tuple[tuple[int, ...], int]] = [((), 0)]
        self.starts = np.array([self._row([((entry,), self._all)]) for entry in entries])
        moves, accepts = [], []
        for alive, before in self._states:  # which grows meanwhile
            if len(self._states) > _MOST_STATES:
                raise UserError("the patterns to protect are too intricate for a graph; simplify them")
            groups, accepting = self._step(alive, before)
            moves.append(self._row(groups))
            accepts.append(_bits(accepting, self._count))
        self.moves, self.accepts = np.array(moves), np.array(accepts)

    def _entry(self, pattern: re.Pattern[str]) -> int:
        try:
            return self._sequence(_parser.parse(pattern.pattern, pattern.flags), _END, pattern.flags)
        except NotImplementedError as error:
            raise UserError(
                f"the pattern {pattern.pattern} cannot go into a graph, as it has {error}"
            ) from None

    def _node(self, *fields: Any) -> int:
        self._nodes.append(fields)
        return len(self._nodes) - 1

    def _set(self, item: Any, flags: int) -> int:
        flags &= re.IGNORECASE | re.ASCII | re.UNICODE | re.DOTALL
        return self._sets.setdefault(repr((item, flags)), (len(self._sets), item, flags))[0]

    def _sequence(self, items: Any, then: int, flags: int) -> int:
        for item in reversed(list(items)):
            then = self._item(item, then, flags)
        return then

    def _item(self, item: Any, then: int, flags: int) -> int:
        op, value = item
        if op in _ONE_CHARACTER:
            return self._node(_CHARACTER, then, self._set(item, flags))
        if op is ops.BRANCH:
            return self._node(_CHOICE, [self._sequence(choice, then, flags) for choice in value[1]])
        if op is ops.SUBPATTERN:
            return self._sequence(value[3], then, (flags | value[1]) & ~value[2])
        if op in (ops.MAX_REPEAT, ops.MIN_REPEAT):
            return self._repeat(value, then, flags, order=1 if op is ops.MAX_REPEAT else -1)
        if op is ops.AT:
            anchors = _ANCHORS | _LINE_ANCHORS if flags & re.MULTILINE else _ANCHORS
            return self._sequence(_parser.parse(anchors[value]), then, flags)
        if op is ops.FAILURE or (op is ops.ASSERT_NOT and not value[1]):
            return self._node(_CHOICE, [])
        if op not in (ops.ASSERT, ops.ASSERT_NOT):
            raise NotImplementedError("a backreference, or something atomic or possessive")
        direction, inner = value
        if len(inner) != 1 or inner[0][0] not in _ONE_CHARACTER:
            raise NotImplementedError("a look ahead or behind at more than one character")
        return self._node(
            _AHEAD if direction > 0 else _BEHIND, then, self._set(inner[0], flags), op is ops.ASSERT
        )

    def _repeat(self, repeat: Any, then: int, flags: int, order: int) -> int:
        least, most, body = repeat
        if max(least, 0 if most is ops.MAXREPEAT else most) > 1000:
            raise NotImplementedError("a count over 1000")
        rest = then
        if most is ops.MAXREPEAT:
            choices: list[int] = []
            rest = self._node(_CHOICE, choices)
            choices += [self._sequence(body, rest, flags), then][::order]
        for _ in range(0 if most is ops.MAXREPEAT else most - least):
            rest = self._node(_CHOICE, [self._sequence(body, rest, flags), then][::order])
        for _ in range(least):
            rest = self._sequence(body, rest, flags)
        return rest

    def _step(self, alive: tuple[int, ...], before: int) -> tuple[list[tuple[tuple[int, ...], int]], int]:
        """What is alive after each group of classes, and the classes before which a match ends.

        A set of classes is the bits of an integer, so one walk through the pattern serves them all.
        """
        groups: list[tuple[tuple[int, ...], int]] = [((), self._all)]
        waiting, accepting, seen = [(node, self._all) for node in reversed(alive)], 0, dict[int, int]()
        while waiting:
            node, classes = waiting.pop()
            if not (classes := classes & ~accepting & ~seen.get(node, 0)):
                continue
            seen[node] = seen.get(node, 0) | classes
            if node == _END:
                accepting |= classes
                continue
            kind, then, *test = self._nodes[node]
            if kind == _CHOICE:
                waiting += [(choice, classes) for choice in reversed(then)]
            elif kind == _CHARACTER:
                groups = list(_divided(groups, classes & self._members[test[0]], then))
            elif kind == _AHEAD:
                members = self._members[test[0]]
                waiting.append((then, classes & (members if test[1] else ~members)))
            elif (self._members[test[0]] >> before & 1) == test[1]:
                waiting.append((then, classes))
        return groups, accepting

    def _sets_behind(self, node: int) -> set[int]:
        """The sets that the character before is tested for, between this node and the next character."""
        sets, seen, waiting = set[int](), {_END}, [node]
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                kind, then, *test = self._nodes[node]
                sets.update(test[:1] if kind == _BEHIND else ())
                waiting += then if kind == _CHOICE else [] if kind == _CHARACTER else [then]
        return sets

    def _row(self, groups: list[tuple[tuple[int, ...], int]]) -> np.ndarray:
        """The state that each class leads to. A state remembers of its class only what it will ask."""
        row = np.zeros(self._count, np.int64)
        for alive, classes in groups:
            parts: list[tuple[tuple[int, ...], int]] = [((), classes)] if alive else []
            for tested in sorted(set().union(*map(self._looks_behind, alive))):
                parts = list(_divided(parts, self._members[tested], tested))
            for answers, part in parts:
                number = self._numbers.setdefault((alive, answers), len(self._states))
                if number == len(self._states):
                    self._states.append((alive, part.bit_length() - 1))
                row[_bits(part, self._count)] = number
        return row


def _divided(
    groups: list[tuple[tuple[int, ...], int]], classes: int, entry: int
) -> Iterator[tuple[tuple[int, ...], int]]:
    """The groups, with `entry` added to those parts of them that are among `classes`."""
    for entries, members in groups:
        if inside := members & classes:
            yield (entries if entry in entries else (*entries, entry)), inside
        if outside := members & ~classes:
            yield entries, outside


@cache
def _bits(number: int, count: int) -> np.ndarray:
    return np.array([number >> place & 1 for place in range(count)], bool)


@cache
def _edges_of_categories() -> set[int]:
    """Where \\w, \\d or \\s begins or ends, and around each letter that has another case."""
    everything = np.arange(_CODE_POINTS, dtype=np.uint32).tobytes().decode("utf-32-le", "surrogatepass")
    runs = (
        match.span() for pattern in (r"\w+", r"\d+", r"\s+") for match in re.finditer(pattern, everything)
    )
    cased = ((code, code + 1) for code, one in enumerate(everything[:0x1F000]) if one.swapcase() != one)
    return {*range(129), *(edge for run in (*runs, *cased) for edge in run)}


def _classes(sets: list[tuple[Any, int]]) -> tuple[np.ndarray, list[int]]:
    """Characters that no set tells apart are a class. Gives their classes, and each set's as bits."""
    edges = set(_edges_of_categories())
    for (op, value), _ in sets:
        for kind, bounds in value if op is ops.IN else [(op, value)]:
            if kind in (ops.LITERAL, ops.NOT_LITERAL, ops.RANGE):
                low, high = bounds if kind is ops.RANGE else (bounds, bounds)
                edges |= {low, high + 1}
    starts = sorted(edges - {_CODE_POINTS})
    examples = "".join(map(chr, starts))
    holds = np.zeros((len(starts), len(sets) + 1), bool)
    holds[1:, -1] = True
    for column, (item, flags) in enumerate(sets):
        pattern = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags)
        holds[[match.start() for match in pattern.finditer(examples, 1)], column] = True
    # Numbered as they first come, so that NUL's is 0, and like characters are neighbours.
    numbers: dict[bytes, int] = {}
    of_example = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in holds])
    columns = holds[np.unique(of_example, return_index=True)[1]].T
    members = [int.from_bytes(np.packbits(column, bitorder="little"), "little") for column in columns]
    return np.repeat(of_example, np.diff([*starts, _CODE_POINTS])), members
