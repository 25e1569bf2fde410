"""`runtime/segment.py` in array operations: all the segments of a batch to the model's text, and back."""

from collections.abc import Sequence
from typing import NamedTuple

from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.masking import Masked, Masker, one_of
from keras_s2s.exporters.text_graph.rows import SPACE, Rows, only, repeat, spans
from keras_s2s.exporters.text_graph.tables import Lookup, stored
from keras_s2s.text import marks
from keras_s2s.text.rules import ADDED_STOPS, ESCAPED, HAS_STOP, NEEDS_A_SPACE, TextRules

_BREAK, _HIDDEN, _LEARNED, _ADDED_STOP = map(
    one_of, (marks.BREAKS, marks.WORD + marks.OPEN + marks.CLOSE, marks.LEARNED, ADDED_STOPS)
)
TESTS = _BREAK, _HIDDEN, _LEARNED, _ADDED_STOP, HAS_STOP, NEEDS_A_SPACE


class Segments:
    """The stretches of a masked text that the model translates. The spare row counts as the last."""

    def __init__(self, masker: Masker, masked: Masked) -> None:
        graph, text = masked.text.graph, masked.text
        self.masked, self.classes = masked, masker.classes(text)
        self.inside = (text > 0) & ~masker.holds(_BREAK, self.classes)
        before = self.inside.previous(False)
        self.is_first = self.inside & ~before
        self.starts, self.ends = (
            graph.join(flags.places(), text.size() - 1) for flags in (self.is_first, before & ~self.inside)
        )
        self.rows = spans(text * self.inside.cast(), self.starts, self.ends - self.starts + 1)

    def numbers(self) -> Tensor:
        """For each masked character, the last segment that starts there or before; or 0."""
        return (self.is_first.cast().sums() - 1).at_least(0)


class Shown(NamedTuple):
    """The rows that the model reads. The others are [segments * signs], by `StandIns.signs`."""

    text: Tensor
    spans: Tensor  # one more than the place in the masked text of what a sign stands for, or 0
    is_apart: Tensor  # 1 where a space or the start of the segment is before it


class StandIns:
    def __init__(self, graph: Graph, masker: Masker, rules: TextRules, per_segment: int) -> None:
        self._graph, self._masker, self._rules, self._per_segment = graph, masker, rules, per_segment
        slots, openers, _ = rules.stand_ins
        # Sign 0 is any other character. Those that a source may have escaped are restored as stand-ins are.
        self.signs = f"\0{ESCAPED}{rules.stand_ins.all}"
        self._slot, self._pairs = 1 + len(ESCAPED), len(openers)
        self._opener = self._slot + len(slots)
        self._closer = self._opener + self._pairs
        self._number = Lookup(graph, {ord(sign): number for number, sign in enumerate(self.signs)})

    def plain(self, text: Tensor) -> Shown:
        nothing = self._graph.filled(Rows(text).ends.size() * len(self.signs), 0)
        return Shown(text, nothing, nothing)

    def are_needed(self, segments: Segments) -> Tensor:
        """Whether any character of a segment stands for something else."""
        is_hidden = self._masker.holds(_HIDDEN, segments.classes)
        return (segments.inside & (is_hidden | (segments.masked.widths() > 1))).any()

    def shown(self, segments: Segments, text: Tensor) -> Shown:
        """`text` is the segments' rows, normalised and in their ordinary case."""
        graph, masked, rows, width = self._graph, segments.masked, Rows(text), len(self.signs)
        is_word, opens, closes = (text.equals(ord(mark)) for mark in (marks.WORD, marks.OPEN, marks.CLOSE))
        pairs, depth = rows.ranks(opens), (opens.cast() - closes.cast()).sums_before()
        for level in range(self._pairs):  # A closer belongs to the last opener at its depth.
            opening = opens & depth.equals(level)
            last = graph.join(0, only(pairs, opening))[opening.cast().sums()]
            pairs = (closes & depth.equals(level + 1)).where(last, pairs)
        signs = is_word.where(rows.ranks(is_word) + self._slot, 0)
        signs = opens.where(pairs + self._opener, closes.where(pairs + self._closer, signs))
        places = (signs > 0).places()
        cells, before = rows.numbers()[places] * width + signs[places], text.previous()[places]

        plain, own = self.plain(text), self._number(masked.text)
        escaped = (segments.inside & (own > 0) & (masked.widths() > 1)).places()
        hidden = (segments.inside & self._masker.holds(_HIDDEN, segments.classes)).places()
        table = plain.spans.put(segments.numbers()[escaped] * width + own[escaped], escaped + 1, "max")
        is_apart = (before.equals(SPACE) | before.equals(0) | before.equals(ord(marks.OPEN))).cast()

        text = (signs > 0).where(stored(graph, list(map(ord, self.signs)))[signs], text)
        owners, offsets = repeat((opens | closes).cast() + 1)
        is_space = (opens[owners] & (offsets > 0)) | (closes[owners] & (offsets < 1))
        return Shown(
            is_space.where(SPACE, text[owners]),
            table.put(cells, hidden + 1),
            plain.is_apart.put(cells, is_apart),
        )

    def _cells(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """For each character of the outputs, its sign and its cell in the tables of `Shown`."""
        signs = self._number(outputs)
        return signs, Rows(outputs).numbers() // self._per_segment * len(self.signs) + signs

    def without_added_stops(self, segments: Segments, outputs: Tensor) -> Tensor:
        """Where a segment's sentence goes on after a span."""
        holds, ends = self._masker.holds, segments.ends
        is_cut_off = (
            segments.masked.text[ends].equals(ord(marks.CUT))
            & ~holds(HAS_STOP, segments.classes).previous(False)[ends]
        )

        def shortened() -> Tensor:
            is_last_stop = holds(_ADDED_STOP, self._masker.classes(outputs)) & outputs.next().equals(0)
            return only(outputs, ~(is_last_stop & is_cut_off[Rows(outputs).numbers() // self._per_segment]))

        return self._graph.branch(is_cut_off.any(), shortened, outputs)

    def have_marks(self, outputs: Tensor) -> Tensor:
        return self._masker.holds(_LEARNED, self._masker.classes(outputs)).any()

    def counts(self, shown: Shown) -> Tensor:
        """Of each segment's stand-ins."""
        return Rows(shown.text).count(self._number(shown.text) >= self._slot)

    def completed(self, shown: Shown, outputs: Tensor) -> Sequence[Tensor]:
        """Without stray stand-ins, and with those that a cut source lost. And how many each row lacked."""
        graph, (signs, cells) = self._graph, self._cells(outputs)
        is_own = (signs >= self._slot) & (shown.spans[cells] > 0)
        is_stray = self._masker.holds(_LEARNED, self._masker.classes(outputs)) & ~is_own
        outputs = only(outputs, ~(is_stray | (outputs.equals(SPACE) & is_stray.next(False))))
        outputs = only(outputs, ~(outputs.equals(SPACE) & outputs.previous().equals(0)))

        rows, width, in_source = Rows(outputs), len(self.signs), self._number(shown.text)
        has = graph.totals(rows.ends.size() * width, rows.numbers() * width + self._number(outputs), 1)
        counts = self.counts(shown)
        segment = rows.ends.indices() // self._per_segment
        owners, offsets = repeat(counts[segment])
        wanted = graph.join(only(in_source, in_source >= self._slot), 0)[
            counts.sums_before()[segment[owners]] + offsets
        ]
        missing = (has[owners * width + wanted] < 1).places()
        lacked = graph.totals(rows.ends.size(), owners[missing], 1)
        # Each goes, after a space, before the 0 that ends its row.
        spread = outputs[repeat(graph.filled(outputs.size(), 1).put(rows.ends, lacked * 2 + 1))[0]]
        places = rows.ends[owners[missing]] + missing.indices() * 2
        added = stored(graph, list(map(ord, self.signs)))[wanted[missing]]
        return [spread.put(places, SPACE).put(places + 1, added), lacked]

    def stressed(self, segments: Segments, shown: Shown, outputs: Tensor) -> Tensor:
        """1 between two tags that have no text."""
        signs, cells = self._cells(outputs)
        is_bare = (signs >= self._opener) & (
            self._graph.join(1, segments.masked.widths())[shown.spans[cells]] < 1
        )
        return is_bare.where((signs < self._closer).where(1, -1), 0).sums()

    def restored(self, segments: Segments, shown: Shown, outputs: Tensor) -> Tensor:
        graph, masked, (signs, cells) = self._graph, segments.masked, self._cells(outputs)
        own = shown.spans[cells]
        opens, closes = (signs >= self._opener) & (signs < self._closer), signs >= self._closer
        is_inner_space = outputs.equals(SPACE) & (opens.previous(False) | closes.next(False))
        touches = self._masker.holds(NEEDS_A_SPACE, self._masker.classes(outputs)).previous(False)
        spaces = (touches & ~closes & (shown.is_apart[cells] > 0)).cast()
        starts = (own > 0).where(graph.join(0, masked.bounds)[own] + outputs.size(), outputs.indices())
        sizes = (own > 0).where(graph.join(0, masked.widths())[own], (~is_inner_space).cast())
        owners, offsets = repeat(sizes + spaces)
        offsets = offsets - spaces[owners]
        return (offsets < 0).where(
            SPACE, graph.join(outputs, masked.source)[starts[owners] + offsets.at_least(0)]
        )
