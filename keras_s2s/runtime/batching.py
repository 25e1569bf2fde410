"""Running a backend over segments: batched by length, several batches side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from keras_s2s.artifacts.export_folder import EMPTY_SLOT_BELOW
from keras_s2s.runtime.backends.base import Backend, SearchInputs
from keras_s2s.runtime.options import SearchOptions
from keras_s2s.runtime.results import AttentionMap, Hypothesis
from keras_s2s.runtime.segment import Segment
from keras_s2s.tokenizer.padding import padded, padded_terms

Item = TypeVar("Item")
Result = TypeVar("Result")
Ids = list[int]

# A batch holds fewer segments when they average more tokens than this, which bounds its memory.
_TOKENS_PER_SEGMENT = 64


class BatchRunner:
    def __init__(self, backend: Backend, batch_size: int) -> None:
        self.backend, self.batch_size = backend, batch_size
        # One for each process, as a forked child has none of its parent's threads.
        self._pool = cache(lambda _: ThreadPoolExecutor(backend.workers, "keras-s2s"))

    def search(
        self,
        segments: Sequence[Segment],
        options: SearchOptions,
        then: Callable[[Segment, Iterator[Hypothesis]], Result],
    ) -> list[Result]:
        """What `then` makes of each segment's hypotheses, which come best first and are decoded when taken.

        It runs in the batch's own thread, while the other threads search.
        """
        return self._map(
            lambda batch: list(map(then, batch, self._search_batch(batch, options))),
            segments,
            length=lambda segment: len(segment.source) + 8 * sum(map(len, segment.terms)),
            # Segments that ask for nothing stay on the plain search.
            group=lambda segment: (bool(segment.prefix), bool(segment.terms)),
            weight=max(1, (options.beam_size or options.n_best) // self.backend.batch_beam),
        )

    def force(self, pairs: Sequence[tuple[Ids, Ids]]) -> list[tuple[np.ndarray, ...]]:
        """For each pair, log-probabilities and predictions [T+1] and attention [T+1,S]."""

        def run(batch: list[tuple[Ids, Ids]]) -> list[tuple[np.ndarray, ...]]:
            sources, targets = zip(*batch, strict=True)
            outputs = zip(*self.backend.score(padded(sources), padded(targets)), batch, strict=True)
            return [
                (
                    log_probs[: len(target) + 1],
                    best[: len(target) + 1],
                    weights[: len(target) + 1, : len(source)],
                )
                for log_probs, best, weights, (source, target) in outputs
            ]

        return self._map(run, pairs, length=lambda pair: max(map(len, pair)))

    def with_attention(
        self, segments: Sequence[Segment], found: list[list[Hypothesis]]
    ) -> list[list[Hypothesis]]:
        """Teacher forcing on a hypothesis repeats the attention of its search, which need not carry it."""
        pieces = self.backend.tokenizer.pieces
        listed = list(zip(segments, found, strict=True))
        forced = iter(
            self.force([(segment.source, one.ids) for segment, several in listed for one in several])
        )
        return [
            [
                replace(
                    one, attention=AttentionMap(pieces(segment.source), pieces(one.ids), next(forced)[2][:-1])
                )
                for one in several
            ]
            for segment, several in listed
        ]

    def _search_batch(self, segments: list[Segment], options: SearchOptions) -> list[Iterator[Hypothesis]]:
        batch = SearchInputs(padded([segment.source for segment in segments]))
        if segments[0].prefix:
            batch = batch._replace(prefix_ids=padded([segment.prefix for segment in segments]))
        if segments[0].terms:
            batch = batch._replace(term_ids=padded_terms([segment.terms for segment in segments]))
        if options.sample:
            limit = options.max_output_tokens or self.backend.info.max_tokens
            steps = limit + max(len(segment.prefix) for segment in segments) + 1
            generators = (np.random.default_rng([options.seed or 0, *segment.place]) for segment in segments)
            draws = [generator.random((steps, options.n_best), np.float32).T for generator in generators]
            batch = batch._replace(uniform=np.stack(draws))
        rows = zip(*(values.tolist() for values in self.backend.search(batch, options)), strict=True)
        return [self._decoded(*row) for row in rows]

    def _decoded(self, *columns: list[Any]) -> Iterator[Hypothesis]:
        for rank, (row, score, log_prob, truncated) in enumerate(zip(*columns, strict=True)):
            if not rank or score > EMPTY_SLOT_BELOW:
                ids = [*filter(None, row)]
                [text] = self.backend.tokenizer.decode([ids], keep_marks=True)
                yield Hypothesis(text, score, log_prob, truncated, ids)

    def _map(
        self,
        run: Callable[[list[Item]], list[Result]],
        items: Sequence[Item],
        length: Callable[[Item], int],
        group: Callable[[Item], tuple[bool, ...]] = lambda _: (),
        weight: int = 1,
    ) -> list[Result]:
        """`run` over batches of like length, longest first so that the workers finish together."""
        keys = [(group(item), length(item)) for item in items]
        most = max(1, min(self.batch_size // weight, -(-len(items) // self.backend.workers)))
        budget = self.batch_size * _TOKENS_PER_SEGMENT // weight
        batches: list[list[int]] = []
        for index in sorted(range(len(items)), key=keys.__getitem__, reverse=True):
            if batches:
                (kind, longest), count = keys[batches[-1][0]], len(batches[-1]) + 1
                if kind == keys[index][0] and count <= most and count * longest <= budget:
                    batches[-1].append(index)
                    continue
            batches.append([index])
        mapper = self._pool(os.getpid()).map if len(batches) > 1 else map
        outputs = mapper(lambda batch: run([items[index] for index in batch]), batches)
        results = {
            index: result
            for batch, output in zip(batches, outputs, strict=True)
            for index, result in zip(batch, output, strict=True)
        }
        return [results[index] for index in range(len(items))]
