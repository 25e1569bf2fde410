"""The error rates of word-level tasks. Rows that share a source are alternative references."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_s2s.evaluation.metrics import Measure, ratio
from keras_s2s.text.sides import units
from keras_s2s.tokenizer.normalisation import normalise


class Confusion(NamedTuple):
    reference: str  # blank where the output added a symbol
    output: str  # blank where it left one out
    times: int


class WordErrors:
    """Each distinct source's output against its nearest reference. `side` is what the references are.

    A row has one reference, or a list of them.
    """

    def __init__(
        self, sources: Sequence[str], outputs: Sequence[str], references: Sequence[str | list[str]], side: str
    ) -> None:
        from rapidfuzz.distance import Levenshtein

        rows: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for row, (source, own) in enumerate(zip(sources, references, strict=True)):
            rows[source] += [(row, text) for text in ([own] if isinstance(own, str) else own)]
        # A source is counted at its first row. The columns are wrong, 1, edits and reference symbols.
        self._counts = np.zeros((len(sources), 4))
        self._edits: Counter[tuple[str, str]] = Counter()
        self.wrong_rows: list[int] = []  # of the nearest references
        for found in rows.values():
            alternatives, texts = zip(*found, strict=True)
            output = units(normalise(outputs[alternatives[0]]), side)
            candidates = [units(text, side) for text in texts]
            edits = [Levenshtein.editops(candidate, output) for candidate in candidates]
            nearest, fewest = min(zip(candidates, edits, strict=True), key=lambda both: len(both[1]))
            self._counts[alternatives[0]] = bool(fewest), 1, len(fewest), len(nearest)
            self._edits.update(
                (
                    "" if edit.tag == "insert" else nearest[edit.src_pos],
                    "" if edit.tag == "delete" else output[edit.dest_pos],
                )
                for edit in fewest
            )
            if fewest:
                self.wrong_rows.append(alternatives[edits.index(fewest)])

    def measures(self) -> dict[str, Measure]:
        return {
            "word_error_rate": Measure(self._counts[:, :2], ratio),
            "symbol_error_rate": Measure(self._counts[:, 2:], ratio),
        }

    def confusions(self, count: int) -> list[Confusion]:
        """The commonest edits."""
        return [Confusion(*symbols, times) for symbols, times in self._edits.most_common(count)]
