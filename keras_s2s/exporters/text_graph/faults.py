"""What `Segment.faults` looks for, in array operations. Words and numbers are compared by their hashes.

Each check takes rows of sources, and as many rows of outputs for each. It gives a flag for each output.
"""

import unicodedata
from functools import cache

import numpy as np

from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.masking import Masked, Masker, one_of
from keras_s2s.exporters.text_graph.rows import SPACE, Rows, repeat
from keras_s2s.exporters.text_graph.tables import Lookup, stored
from keras_s2s.text import marks
from keras_s2s.text.characters import UNSPACED
from keras_s2s.text.numbers import MINUS, Values
from keras_s2s.text.repeats import LONGEST_PHRASE, RUN_LENGTHS
from keras_s2s.text.rules import TextRules

TESTS = _IN_A_WORD, _DIGIT, _UNSPACED = one_of(r"\w"), one_of(r"\d"), one_of(UNSPACED)

# Two primes, which keep a product and the sum of a word's terms below 2**24.
_CODES, _TERMS = 4093, 1_048_573
_WEIGHTS = np.random.default_rng(0).choice(np.arange(1, 4096), 128, replace=False)
_DIGIT_WEIGHTS = np.random.default_rng(0).integers(1, 2**17, 64)
_NEGATIVE = 2**16 + 1


def hashes(size: Tensor, owners: Tensor, offsets: Tensor, characters: Tensor) -> Tensor:
    """[size], of the characters of each owner."""
    graph = size.graph
    terms = (characters % _CODES + 1) * stored(graph, _WEIGHTS)[offsets % len(_WEIGHTS)] % _TERMS
    return graph.totals(size, owners, terms)


def _hash(word: str) -> int:
    weights = np.resize(_WEIGHTS, len(word))
    return int(
        sum((ord(one) % _CODES + 1) * weight % _TERMS for one, weight in zip(word, weights, strict=True))
    )


@cache
def _tables() -> tuple[dict[int, int], dict[int, int]]:
    """The small letter of each capital, and one more than the value of each digit."""
    characters = [*map(chr, range(0x20000))]
    small = {ord(one): ord(lower[0]) for one in characters if (lower := one.lower()) != one}
    return small, {ord(one): unicodedata.decimal(one) + 1 for one in characters if one.isdecimal()}


class Faults:
    def __init__(self, graph: Graph, masker: Masker, rules: TextRules, per_source: int) -> None:
        self._graph, self._masker, self._rules, self._per_source = graph, masker, rules, per_source

    def _exceeds(self, counts: Tensor, own: Tensor, sources: Rows) -> Tensor:
        """Whether each output's `own` count is over its source's. The sources' rows come first in both."""
        outputs = own.part(sources.ends.size(), -1)
        return outputs > counts[outputs.indices() // self._per_source]

    def misplaced(self, sources: Rows, outputs: Rows) -> Tensor:
        both = self._graph.join(sources.values, outputs.values)
        counts = Rows(both).count(self._masker.apply(Masked.of(both), [self._rules.misplaced]).warnings > 0)
        return self._exceeds(counts, counts, sources)

    def repeats(self, sources: Rows, outputs: Rows) -> Tensor:
        graph, text = self._graph, self._graph.join(sources.values, outputs.values)
        classes, rows = self._masker.classes(text), Rows(text)
        in_word = self._masker.holds(_IN_A_WORD, classes)
        after_one = in_word.previous(False)
        # A last word that stands alone keeps the vectors from being empty.
        starts, ends = (
            graph.join(flags.places(), text.size() - 1)
            for flags in (in_word & ~after_one, after_one & ~in_word)
        )
        owners, offsets = repeat(ends - starts)
        letters = text[starts[owners] + offsets]
        small = Lookup(graph, _tables()[0])(letters)
        words = hashes(starts.size(), owners, offsets, (small > 0).where(small, letters))
        is_joined = text[ends].equals(SPACE) & in_word.next(False)[ends]
        shortest = _doublings(words, is_joined, range(1, LONGEST_PHRASE + 1), times=2)
        doubled = (shortest > 0) & ~self._masker.holds(_DIGIT, classes)[starts]
        unusual = doubled
        for word in self._rules.conventions.doubled:
            unusual &= ~(words.equals(_hash(word)) & shortest.equals(1))
        counts, own = (
            graph.totals(rows.ends.size(), rows.numbers()[starts], flags.cast())
            for flags in (doubled, unusual)
        )
        unspaced = self._masker.holds(_UNSPACED, classes)

        def runs() -> Tensor:
            return rows.count(_doublings(text, unspaced & unspaced.next(False), RUN_LENGTHS, times=3) > 0)

        more = graph.branch(unspaced.any(), runs, counts * 0)
        return self._exceeds(counts + more, own + more, sources)

    def numbers(self, sources: Rows, outputs: Rows) -> Tensor:
        graph, size = self._graph, outputs.ends.size() - 1

        def compared() -> Tensor:
            wanted, rows = self._values(sources.values, self._rules.values[0])
            given, given_rows = self._values(outputs.values, self._rules.values[1])
            expected = _occurrences(wanted, rows, wanted, rows, sources.ends.size())
            asked, slots = repeat(wanted * 0 + self._per_source)
            asked_rows = (rows[asked] * self._per_source + slots).at_most(size)
            found = _occurrences(wanted[asked], asked_rows, given, given_rows, size + 1)
            differs = ~found.equals(expected[asked]) & (wanted[asked] > 0)
            return graph.totals(size + 1, asked_rows, differs.cast()).part(0, -1)

        has_digits = self._masker.holds(_DIGIT, self._masker.classes(sources.values)).any()
        # With `filled(size, 0)` onnxruntime logs a warning, and with flags OpenVINO's first call goes wrong.
        return graph.branch(has_digits, compared, outputs.ends.part(1) * 0) > 0

    def _values(self, text: Tensor, values: Values) -> tuple[Tensor, Tensor]:
        """A hash of each number's value, which is 0 for 0, and its row. The spare row has a 0."""
        graph, masked = self._graph, self._masker.apply(Masked.of(text), [values.scan])
        found = graph.join(masked.text.equals(ord(marks.WORD)).places(), masked.text.size() - 1)
        starts = masked.bounds[found]
        owners, offsets = repeat(masked.widths()[found])
        characters = text[starts[owners] + offsets]
        digits = Lookup(graph, _tables()[1])(characters)
        # A digit weighs by its distance from the decimal mark, so zeros at either end change nothing.
        passed, firsts = (digits > 0).cast().sums_before(), (offsets < 1).places()
        points = characters.equals(ord(values.decimal)).places()
        point = graph.join(passed[firsts].part(1), passed.take([-1])).put(
            owners[points], passed[points], "min"
        )
        distances = (
            (passed - point[owners] + len(_DIGIT_WEIGHTS) // 2).at_least(0).at_most(len(_DIGIT_WEIGHTS) - 1)
        )
        sums = graph.totals(
            found.size(), owners, (digits - 1).at_least(0) * stored(graph, _DIGIT_WEIGHTS)[distances]
        )
        signs = Lookup(graph, dict.fromkeys(map(ord, MINUS), _NEGATIVE))(text[starts])
        return sums + signs * (sums > 0).cast(), Rows(text).numbers()[starts]


def _occurrences(keys: Tensor, rows: Tensor, values: Tensor, value_rows: Tensor, row_count: Tensor) -> Tensor:
    """How often each key is among the values of its row."""
    graph = keys.graph
    sizes = graph.totals(row_count, value_rows, 1)
    owners, offsets = repeat(sizes[rows])
    same = values[sizes.sums_before()[rows[owners]] + offsets].equals(keys[owners])
    return graph.totals(keys.size(), owners, same.cast())


def _doublings(items: Tensor, is_joined: Tensor, lengths: range, times: int) -> Tensor:
    """For each item, the fewest from it on that stand `times` running, or 0. The last joins no other."""
    graph, size = items.graph, items.size()
    cells = graph.range(size * len(lengths))
    places, length = cells % size, cells // size + lengths[0]
    agreed = items[places].equals(items[(places + length).at_most(size - 1)]).cast().sums_before()
    joined = is_joined.cast().sums_before()
    compared, links = length * (times - 1), length * times - 1
    all_agree = (agreed[(cells + compared).at_most(cells.size() - 1)] - agreed).equals(compared)
    all_joined = (joined[(places + links).at_most(size - 1)] - joined[places]).equals(links)
    found = (all_agree & all_joined).places()
    return graph.filled(size, lengths.stop).put(places[found], length[found], "min") % lengths.stop
