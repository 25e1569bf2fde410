"""Replacing strings by strings, as SentencePiece does before it cuts a text and after it joins the pieces."""

from collections.abc import Mapping
from functools import lru_cache

import sentencepiece

from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import reached, repeat, spans
from keras_s2s.exporters.text_graph.tables import Dictionary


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
