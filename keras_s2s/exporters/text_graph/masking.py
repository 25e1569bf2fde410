"""`text/masking.py` in array operations. The passes are data, so these are the same for any rules.

Every rule is tried from every place at once. The matches that reading from the left would meet are kept.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from keras_s2s.exporters.text_graph.automata import DEAD, Automaton, Pattern
from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import covered, only, reached, repeat, spans
from keras_s2s.exporters.text_graph.tables import Matrix, PairLookup, Strings, stored
from keras_s2s.text.masking import Mask, Pass
from keras_s2s.text.warnings import WARNING_BITS

_PAGE = 128
_FIRST_STEPS, _GROWTH = 4, 4
# In a source, these stand for the strings that a mask's table writes. They are surrogates, which no text has.
_FIRST_STRING = 0xD801

_compiled = lru_cache(8)(Automaton)


class Masked(NamedTuple):
    """Rows of text. Character i of `text` stands for `source` from `bounds[i]` to the next bound."""

    text: Tensor
    bounds: Tensor
    source: Tensor
    warnings: Tensor  # for each place of `source`, the bit of the warning of a match that starts there

    @classmethod
    def of(cls, source: Tensor, text: Tensor | None = None) -> "Masked":
        return cls(source if text is None else text, source.indices(), source, source * 0)

    def widths(self) -> Tensor:
        return self.bounds.graph.join(self.bounds.part(1), self.source.size()) - self.bounds


class Masker:
    """Holds the automaton of all the `passes`, and of the `tests`, which are patterns for one character."""

    def __init__(self, graph: Graph, passes: Sequence[Pass], tests: Sequence[Pattern]) -> None:
        self._graph, self._passes = graph, list(passes)
        rules = [rule for one in passes for rule in one.rules]
        # A rule's last part is what lies ahead, if it has that. The rest of its slots are empty.
        self._slots = max(len(rule.parts) + bool(rule.ahead) for rule in rules)
        given = ([*rule.parts, rule.ahead, *[""] * self._slots][: self._slots] for rule in rules)
        parts = [part if isinstance(part, Mask) else Mask(part, "") for some in given for part in some]
        patterns = tuple(
            dict.fromkeys([*tests, *(one.needs for one in passes), *(part.pattern for part in parts)])
        )
        self._numbers = {pattern: number for number, pattern in enumerate(patterns)}
        automaton = _compiled(patterns)
        self._count = automaton.moves.shape[1]
        pages, page_numbers = np.unique(automaton.classes.reshape(-1, _PAGE), axis=0, return_inverse=True)
        self._pages, self._classes = stored(graph, page_numbers.ravel()) * _PAGE, stored(graph, pages.ravel())
        self._starts = Matrix(graph, automaton.starts)
        self._steps = Matrix(graph, 2 * automaton.moves + automaton.accepts)
        self._moves, self._accepts = self._steps.numbers // 2, self._steps.numbers % 2 > 0

        self._needs = stored(graph, [self._numbers[one.needs] for one in passes])
        self._patterns = stored(graph, [self._numbers[part.pattern] for part in parts])
        self._marks = stored(graph, [ord(part.mark or "\0") for part in parts])
        self._consumed = stored(graph, [len(rule.parts) for rule in rules])
        self._sizes = stored(graph, [len(rule.parts) + bool(rule.ahead) for rule in rules])
        self._warnings = stored(graph, [WARNING_BITS.get(rule.warning, 0) for rule in rules])
        self._tabulate(parts)
        # Most tests ask nothing of a character's neighbours.
        self._sets = {
            test: automaton.accepts[automaton.moves[automaton.starts[self._numbers[test], 0]], 0].astype(int)
            for test in tests
            if "(?" not in re.compile(test).pattern
        }

        # For each pass and class, the rules that can start at such a character.
        firsts = automaton.starts[[self._numbers[part.pattern] for part in parts[:: self._slots]]]
        can_start = ((automaton.moves > DEAD) | automaton.accepts)[firsts].any(1)  # [rules, classes]
        can_start[:, 0] = False
        edges = list(accumulate((len(one.rules) for one in passes), initial=0))
        lists = [
            low + np.flatnonzero(column) for low, high in pairwise(edges) for column in can_start[low:high].T
        ]
        self._listed, self._list_sizes = (
            stored(graph, np.concatenate(lists)),
            stored(graph, list(map(len, lists))),
        )
        self._apply = graph.function(self._applied)

    def _tabulate(self, parts: list[Mask]) -> None:
        strings = sorted({new for part in parts if part.mark for new in part.table.values()})
        entries = [
            (number, ord(old), _FIRST_STRING + strings.index(new) if part.mark else ord(new))
            for number, part in enumerate(parts)
            for old, new in part.table.items()
        ]
        numbers, olds, news = np.array(entries or [(0, 0, 0)]).T
        self._tables = PairLookup(numbers, olds, len(parts), stored(self._graph, news))
        self._has_table = stored(self._graph, [int(bool(part.table)) for part in parts])
        self._strings = Strings(self._graph, ["", *strings])

    def classes(self, text: Tensor) -> Tensor:
        return self._classes[self._pages[text // _PAGE] + text % _PAGE]

    def holds(self, test: Pattern, classes: Tensor) -> Tensor:
        """Whether one of the `tests` matches each character of some rows."""
        if (own := self._sets.get(test)) is not None:
            return (stored(self._graph, own) > 0)[classes]
        return self._holds(self._graph.join(self._numbers[test]), classes)

    def _holds(self, pattern: Tensor, classes: Tensor) -> Tensor:
        after = self._moves[self._steps.places(self._starts(pattern, classes.previous()), classes)]
        return self._accepts[self._steps.places(after, classes.next())]

    def apply(self, masked: Masked, passes: Sequence[Pass], within: Tensor | None = None) -> Masked:
        """A match starts only where `within` is 1. Given that, there can be only one pass."""
        order = stored(self._graph, [self._passes.index(one) for one in passes])
        return Masked(*self._apply(*masked, order, [1] if within is None else within))

    def written(self, masked: Masked) -> Masked:
        """With the source as a translation carries it through."""
        source, strings = masked.source, self._strings
        is_string = (source >= _FIRST_STRING) & (source <= 0xDFFF)
        numbers = is_string.where(source - (_FIRST_STRING - 1), 0)
        sizes = is_string.where(strings.lengths[numbers], 1)
        starts = is_string.where(strings.starts[numbers] + source.size(), source.indices())
        new_source, moved = (
            spans(self._graph.join(source, strings.values), starts, sizes),
            sizes.sums_before(),
        )
        return Masked(
            masked.text, moved[masked.bounds], new_source, (new_source * 0).put(moved, masked.warnings, "max")
        )

    def _applied(
        self, text: Tensor, bounds: Tensor, source: Tensor, warnings: Tensor, order: Tensor, within: Tensor
    ) -> list[Tensor]:
        graph = self._graph

        def one_pass(count: Tensor, *state: Tensor) -> list[Tensor]:
            masked, number = Masked(*state), order[count.with_axis(0)]
            classes = self.classes(masked.text)

            def changed() -> Sequence[Tensor]:
                lists = classes + number * self._count
                places, offsets = repeat(self._list_sizes[lists] * within)
                rules = self._listed[self._list_sizes.sums_before()[lists[places]] + offsets]
                states = self._starts(self._patterns[rules * self._slots], classes.previous()[places])
                hopeful = (self._steps(states, classes[places]) > 0).places()
                return graph.branches(
                    hopeful.is_not_empty(),
                    lambda: self._pass(masked, classes, places[hopeful], rules[hopeful]),
                    *state,
                )

            is_needed = self._holds(self._needs[number], classes).any()
            return [graph.tensor(True), *graph.branches(is_needed, changed, *state)]

        return graph.loop(one_pass, text, bounds, source, warnings, times=order.size().scalar())

    def _pass(self, masked: Masked, classes: Tensor, places: Tensor, rules: Tensor) -> Sequence[Tensor]:
        """Try each of `rules` from its place. They are in the order of their places, and then of the pass."""
        graph, slots = self._graph, self._slots

        def next_part(part: Tensor, attempts: Tensor, starts: Tensor, ends: Tensor) -> list[Tensor]:
            own = rules[attempts]
            states = self._starts(self._patterns[own * slots + part], classes.previous()[starts])
            found = self._walk(classes, states, starts)
            going = ((found >= 0) & (self._sizes[own] > part + 1)).places()
            return [
                going.is_not_empty(),
                attempts[going],
                found[going],
                ends.put(attempts * slots + part, found),
            ]

        nowhere = graph.filled(places.size() * slots, -1)
        ends = graph.loop(next_part, places.indices(), places, nowhere)[2]  # [attempts * slots], of each part
        before = places.indices() * slots - 1
        stops = ends[before + self._consumed[rules]]
        matches = ((ends[before + self._sizes[rules]] >= 0) & (stops > places)).places()

        def edited() -> Masked:
            firsts = only(matches, places[matches] > places[matches].previous(-1))
            # From each match, reading goes on at the first that starts at its end or later.
            following = graph.totals(classes.size(), places[firsts], 1).sums_before()[stops[firsts]]
            jumps = graph.join(following, firsts.size())
            chosen = only(firsts, reached(jumps, (jumps.indices() < 1).cast()).part(0, -1) > 0)
            owners, parts = repeat(self._consumed[rules[chosen]])
            attempts = chosen[owners]
            finish = ends[attempts * slots + parts]
            start = (parts > 0).where(finish.previous(), places[attempts])
            warned = masked.warnings.put(masked.bounds[places[chosen]], self._warnings[rules[chosen]], "max")
            return self._edited(
                masked._replace(warnings=warned), rules[attempts] * slots + parts, start, finish
            )

        return graph.branches(matches.is_not_empty(), edited, *masked)

    def _walk(self, classes: Tensor, states: Tensor, places: Tensor) -> Tensor:
        """Where the match from each state and place ends, or -1.

        The dead are cleared away after ever longer rounds. So a long walk costs neither much for each of its
        steps, nor anything for each of the short ones beside it.
        """
        graph, last = self._graph, classes.size() - 1

        def step(_: Tensor, states: Tensor, places: Tensor, ends: Tensor) -> list[Tensor]:
            cells = self._steps.places(states, classes[places])
            states, ends = self._moves[cells], self._accepts[cells].where(places, ends)
            return [states.largest().scalar() > DEAD, states, (places + 1).at_most(last), ends]

        def one_round(
            _: Tensor, steps: Tensor, walkers: Tensor, states: Tensor, places: Tensor, found: Tensor
        ) -> list[Tensor]:
            states, places, ends = graph.loop(step, states, places, found[walkers], times=steps.scalar())
            alive = (states > DEAD).places()
            return [
                alive.is_not_empty(),
                steps * _GROWTH,
                walkers[alive],
                states[alive],
                places[alive],
                found.put(walkers, ends),
            ]

        return graph.loop(
            one_round, graph.join(_FIRST_STEPS), places.indices(), states, places, places * 0 - 1
        )[-1]

    def _edited(self, masked: Masked, parts: Tensor, starts: Tensor, ends: Tensor) -> Masked:
        """With what each of these parts of rules does to its stretch of the text."""
        graph, (text, bounds, source, warnings) = self._graph, masked
        marks = self._marks[parts]

        def looked_up() -> list[Tensor]:
            owners, offsets = repeat((ends - starts) * self._has_table[parts])
            places = starts[owners] + offsets
            new, is_written = self._tables(parts[owners], text[places]), marks[owners] > 0
            read = ((new > 0) & ~is_written).places()
            written = ((new > 0) & is_written & masked.widths()[places].equals(1)).places()
            return [text.put(places[read], new[read]), source.put(bounds[places[written]], new[written])]

        text, source = graph.branches(
            (self._has_table[parts] * (ends - starts) > 0).any(), looked_up, text, source
        )
        masks = (marks > 0).places()
        firsts = starts[masks]
        gone = covered(text.size(), firsts, ends[masks])
        owners = repeat((graph.tensor(1) - gone).put(firsts, 1, "add"))[0]
        new_places = firsts - gone.sums_before()[firsts] + masks.indices()
        return Masked(text[owners].put(new_places, marks[masks]), bounds[owners], source, warnings)


def one_of(characters: str) -> re.Pattern[str]:
    """A test for `Masker`."""
    return re.compile(f"[{characters}]")
