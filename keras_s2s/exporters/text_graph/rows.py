"""A batch of texts as one vector of bytes, characters or ids, in which a 0 ends each row.

With no padding, a long row costs its neighbours nothing. One spare row comes last, so no vector is empty.
"""

from typing import Any

from keras_s2s.exporters.text_graph.graph import Tensor

SPACE = ord(" ")


def only(values: Tensor, kept: Tensor) -> Tensor:
    return values[kept.places()]


def repeat(counts: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """Each index `counts` times, and the number of each copy: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    graph = counts.graph
    bounds = graph.join(0, counts.sums())
    size = bounds.take([-1]) + 1 if total is None else total + 1
    owners = graph.filled(size, 0).put(bounds, 1, "add").sums().part(0, -1) - 1
    return owners, owners.indices() - bounds[owners]


def spans(values: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    """The stretches of `values`, end to end."""
    owners, offsets = repeat(lengths)
    return values[starts[owners] + offsets]


def covered(size: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """[size], 1 inside each of these stretches, which do not overlap and end before the last place."""
    return starts.graph.totals(size, starts, 1).put(ends, -1, "add").sums()


def reached(jumps: Tensor, marked: Tensor) -> Tensor:
    """1 wherever following `jumps` leads from a place where `marked` is 1. Each round jumps twice as far."""

    def step(_: Tensor, jumps: Tensor, marked: Tensor) -> list[Tensor]:
        landings = only(jumps, marked > 0)
        fresh = only(landings, marked[landings] < 1)
        return [fresh.is_not_empty(), jumps[jumps], marked.put(fresh, 1, "max")]

    return jumps.graph.loop(step, jumps, marked)[1]


def single_spaced(text: Tensor) -> Tensor:
    """With no space after another, or at either end of a row."""
    before = text.previous()
    text = only(text, ~(text.equals(SPACE) & (before.equals(SPACE) | before.equals(0))))
    return only(text, ~(text.equals(SPACE) & text.next().equals(0)))


class Rows:
    """Where the rows of a vector lie. `starts`, `ends` and `lengths` have one entry for each row."""

    def __init__(self, values: Tensor) -> None:
        self.values, self.is_end = values, values.equals(0)
        self.ends = self.is_end.places()
        self.starts = (self.ends + 1).previous()
        self.lengths = self.ends - self.starts

    def numbers(self) -> Tensor:
        """The row of each value."""
        return self.is_end.cast().sums_before()

    def count(self, flags: Tensor) -> Tensor:
        totals = flags.cast().sums()[self.ends]
        return totals - totals.previous()

    def of(self, numbers: Tensor) -> Tensor:
        """Those rows, in that order."""
        return spans(self.values, self.starts[numbers], self.lengths[numbers] + 1)

    def ranks(self, flags: Tensor) -> Tensor:
        """For each value, how many of those before it in its row have a flag."""
        before = flags.cast().sums_before()
        return before - before[self.starts[self.numbers()]]

    def cut(self, length: int) -> Tensor:
        is_within = self.values.indices() < (self.starts + length)[self.numbers()]
        return only(self.values, self.is_end | is_within)

    def padded(self, widest: Any = None) -> Tensor:
        """[rows, longest], without the spare row, and with at least one column."""
        width = self.lengths.largest().at_least(1)
        columns = width.graph.range(width if widest is None else width.at_most(widest))
        starts, ends = (bounds.part(0, -1).with_axis(1) for bounds in (self.starts, self.ends))
        places = (starts + columns).at_most(ends)
        return self.values[places.reshape(-1)].reshape(starts.size(), columns.size())


def joined(first: Rows, second: Rows) -> Tensor:
    """Each row of `first` with that of `second` after it."""
    graph, halves = first.values.graph, first.values.graph.range(first.ends.size() * 2)
    rows, is_second = halves // 2, halves % 2 > 0
    starts = is_second.where(second.starts[rows] + first.values.size(), first.starts[rows])
    return spans(
        graph.join(first.values, second.values),
        starts,
        is_second.where(second.lengths[rows] + 1, first.lengths[rows]),
    )
