"""Tables that look up numbers and strings, and rewriting by them. Each is laid out once, from its entries."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import sentencepiece

from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import reached, repeat, spans

NOWHERE, ROOT = 0, 1


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)


def narrowest(array: np.ndarray) -> np.ndarray:
    return array.astype(np.result_type(*map(np.min_scalar_type, (array.min(), array.max()))))


def stored(graph: Graph, values: Sequence[int] | np.ndarray) -> Tensor:
    """A vector of natural numbers, in few bytes."""
    plain = narrowest(np.asarray(values))
    distinct, places = map(narrowest, np.unique(plain, return_inverse=True))
    if distinct.nbytes + places.nbytes < plain.nbytes:
        return graph.tensor(distinct).cast()[graph.tensor(places).cast()]
    return graph.tensor(plain).cast()


class Matrix:
    """A matrix of natural numbers whose rows hold few different ones, in like patterns.

    A row keeps each of its numbers once, and shares with other rows the pattern of which column has which.
    """

    def __init__(self, graph: Graph, rows: np.ndarray) -> None:
        patterns: dict[bytes, int] = {}
        kinds, numbers = [], []
        for row in rows:
            distinct, firsts, places = np.unique(row, return_index=True, return_inverse=True)
            order = np.argsort(firsts)
            kinds.append(patterns.setdefault(np.argsort(order)[places].tobytes(), len(patterns)))
            numbers.append(distinct[order])
        self._patterns = stored(graph, np.frombuffer(b"".join(patterns), np.int64))
        self._kinds = stored(graph, kinds) * rows.shape[1]
        self._starts = stored(graph, list(map(len, numbers))).sums_before()
        self.numbers = stored(graph, np.concatenate(numbers))

    def places(self, rows: Tensor, columns: Tensor) -> Tensor:
        """Where in `numbers` those cells are."""
        return self._starts[rows] + self._patterns[self._kinds[rows] + columns]

    def __call__(self, rows: Tensor, columns: Tensor) -> Tensor:
        return self.numbers[self.places(rows, columns)]


class Lookup:
    """Maps numbers to numbers, and those that it does not know to 0."""

    def __init__(self, graph: Graph, entries: Mapping[int, int]) -> None:
        self._beyond = max(entries) + 1
        keys, values = stored(graph, list(entries)), stored(graph, list(entries.values()))
        self._table = graph.filled(self._beyond + 1, 0).put(keys, values)

    def __call__(self, keys: Tensor) -> Tensor:
        return self._table[keys.at_most(self._beyond)]


class PairLookup:
    """Maps pairs of numbers to `values`, and other pairs to 0. `lefts` ascend, and are below `size`.

    Each left number has a stretch of slots, just long enough that the remainders of its right ones differ.
    """

    def __init__(self, lefts: np.ndarray, rights: np.ndarray, size: int, values: Tensor) -> None:
        graph, counts = values.graph, np.bincount(lefts, minlength=size)
        widths = _widths(lefts, rights, counts)
        self._widths = stored(graph, widths)
        self._starts = self._widths.sums_before()
        keys, empty = stored(graph, rights), graph.filled(int(widths.sum()), 0)
        # OpenVINO refuses a constant whose shape it has to compute, so the total is given.
        slots = self._slots(repeat(stored(graph, counts), len(lefts))[0], keys)
        self._rights, self._values = empty.put(slots, keys), empty.put(slots, values)

    def _slots(self, lefts: Tensor, rights: Tensor) -> Tensor:
        return self._starts[lefts] + rights % self._widths[lefts]

    def __call__(self, lefts: Tensor, rights: Tensor) -> Tensor:
        slots = self._slots(lefts, rights)
        return self._values[slots] * self._rights[slots].equals(rights).cast()


def _widths(lefts: np.ndarray, rights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    widths = np.maximum(counts, 1)
    while len(lefts):
        slots = np.sort(lefts << 32 | rights % widths[lefts])
        crowded = np.unique(slots[1:][slots[1:] == slots[:-1]] >> 32)
        widths[crowded] += 1 + widths[crowded] // 4
        unsettled = np.isin(lefts, crowded)
        lefts, rights = lefts[unsettled], rights[unsettled]
    return widths


class Strings:
    """Numbered strings, end to end in `values`, after a 0."""

    def __init__(self, graph: Graph, strings: Sequence[str]) -> None:
        self.values = stored(graph, code_points("".join(["\0", *strings])))
        self.lengths = stored(graph, list(map(len, strings)))
        self.starts = self.lengths.sums_before() + 1


class Trie:
    """Finds the keys of `entries` in a text. A node is a number, and `values` has that of each, or 0."""

    def __init__(self, graph: Graph, entries: Mapping[str, int]) -> None:
        prefixes, parents, last = _nodes(tuple(entries))
        nodes = graph.range(graph.join(ROOT + len(prefixes))).part(ROOT + 1)
        self.step = PairLookup(parents, last, ROOT + len(prefixes), nodes)
        self.values = stored(graph, [0, *(entries.get(prefix, 0) for prefix in prefixes)])

    def longest(self, text: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """For each start, the value of the longest key that begins there and its length; or 0 and 0."""

        def step(depth: Tensor, walkers: Tensor, nodes: Tensor, found: Tensor, sizes: Tensor) -> list[Tensor]:
            # No key holds a 0, so every walker stops at the end of its row.
            nodes = self.step(nodes, text[starts[walkers] + depth])
            alive = (nodes > NOWHERE).places()
            walkers, nodes = walkers[alive], nodes[alive]
            values = self.values[nodes]
            keys = (values > 0).places()
            winners = walkers[keys]
            found, sizes = found.put(winners, values[keys]), sizes.put(winners, (keys * 0) + depth + 1)
            return [alive.is_not_empty(), walkers, nodes, found, sizes]

        zeros = starts * 0
        *_, found, lengths = text.graph.loop(step, starts.indices(), zeros + ROOT, zeros, zeros)
        return found, lengths


@lru_cache(8)
def _nodes(keys: tuple[str, ...]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The prefixes, level by level from the root's; and for each but that, its parent and last character."""
    prefixes = sorted(sorted({key[:end] for key in keys for end in range(len(key) + 1)}), key=len)
    numbers = {prefix: number for number, prefix in enumerate(prefixes, ROOT)}
    parents = np.array([numbers[prefix[:-1]] for prefix in prefixes[1:]])
    return prefixes, parents, code_points("".join(prefix[-1:] for prefix in prefixes))


class Dictionary:
    """Maps strings to strings. `trie` gives the number of a key's entry in `strings`."""

    def __init__(self, graph: Graph, entries: Mapping[str, str]) -> None:
        numbers = {value: number for number, value in enumerate(dict.fromkeys(entries.values()), 1)}
        self.trie = Trie(graph, {key: numbers[value] for key, value in entries.items()})
        self.strings = Strings(graph, ["", *numbers])


@lru_cache(4)
def rules_of(serialised_spec: bytes) -> Mapping[str, str]:
    rules = sentencepiece.SentencePieceNormalizer(normalizer_spec=serialised_spec).Decompile()
    return {old: new for old, new in rules if "\0" not in old}


class Rewriter:
    """From left to right, the longest key that matches is replaced. What replaces it is not read again."""

    def __init__(self, graph: Graph, rules: Mapping[str, str]) -> None:
        self._rules = Dictionary(graph, rules)

    def __call__(self, text: Tensor, allowed: Tensor | None = None) -> Tensor:
        """A match starts only where `allowed` is true."""
        starts = text.indices() if allowed is None else allowed.places()
        rules, lengths = self._rules.trie.longest(text, starts)
        hits = (rules > 0).places()
        return text.graph.branch(
            hits.is_not_empty(), lambda: self._replaced(text, starts[hits], lengths[hits], rules[hits]), text
        )

    def _replaced(self, text: Tensor, starts: Tensor, lengths: Tensor, rules: Tensor) -> Tensor:
        graph, new, places = text.graph, self._rules.strings, text.indices()
        ones = graph.filled(text.size(), 1)
        # Matches may overlap. Reading surely stops at a place inside none, and goes on from there.
        matches, offsets = repeat(lengths - 1)
        outside = ones.put(starts[matches] + offsets + 1, 0, "min")
        jumps = (places + ones.put(starts, lengths)).at_most(text.size() - 1)
        origins = places.put(starts, new.starts[rules] + text.size())
        sizes = ones.put(starts, new.lengths[rules]) * reached(jumps, outside)
        return spans(graph.join(text, new.values), origins, sizes)
