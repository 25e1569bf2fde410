"""Joining the ids of single characters into those of longer pieces, as BPE and unigram models do."""

from collections.abc import Mapping

import numpy as np
from onnx import TensorProto

from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import Rows, only, reached
from keras_s2s.exporters.text_graph.tables import ROOT, PairLookup, Trie, stored


def merged(ids: Tensor, pieces: Mapping[str, int], size: int) -> Tensor:
    """BPE: each round joins, in every word at once, the neighbours that make the piece with the lowest id."""
    graph = ids.graph
    merges = sorted(
        (pieces[piece[:cut]], pieces[piece[cut:]], number)
        for piece, number in pieces.items()
        for cut in range(1, len(piece))
        if piece[:cut] in pieces and piece[cut:] in pieces
    )
    lefts, rights, results = np.array(merges).T
    # Counted down from the size, the best merge is the largest, and none is 0.
    worth_of = PairLookup(lefts, rights, size, stored(graph, size - results))

    def step(_: Tensor, ids: Tensor, words: Tensor) -> list[Tensor]:
        # What is put into is made afresh in each round, as OpenVINO would overwrite a tensor from outside.
        worth, count = worth_of(ids, ids.next()), words.take([-1]) + 1
        best = graph.filled(count, 1).put(words, worth, "max")
        tied = worth.equals(best[words]).places()
        leftmost = graph.filled(count, ids.size()).put(words[tied], tied, "min")
        chosen = only(leftmost, leftmost < ids.size())
        joined = ids.put(chosen, graph.tensor(size) - worth[chosen]).put(chosen + 1, -1)
        kept = (joined >= 0).places()
        return [chosen.is_not_empty(), joined[kept], words[kept]]

    return graph.loop(step, ids, ids.equals(pieces[" "]).cast().sums())[0]


def likeliest(ids: Tensor, pieces: Mapping[str, int], scores: np.ndarray) -> Tensor:
    """Unigram: the pieces whose `scores` have the highest sum."""
    graph, rows, places, longest = ids.graph, Rows(ids), ids.indices(), max(map(len, pieces))
    candidates = _candidates(graph, ids, pieces, longest)
    gains = graph.tensor(scores).take(candidates)

    # Rounding decides ties such as "a aa" against "aa a". So the sums run along whole rows, in
    # SentencePiece's order. `best` and `last` are [rows, longest]: for each of the places ahead, the score of
    # the best way there and its last piece.
    def step(count: Tensor, here: Tensor, best: Tensor, last: Tensor) -> list[Tensor]:
        place = (rows.starts + count).at_most(rows.ends)
        offers = here + gains.take(place)
        is_better = offers > best
        best, last = is_better.where(offers, best), is_better.where(candidates.take(place), last)
        ahead = (
            graph.join(best.part(1, axis=1), never, axis=1),
            graph.join(last.part(1, axis=1), none, axis=1),
        )
        return [graph.tensor(True), best.part(0, 1, axis=1), *ahead, last.take(0, axis=1)]

    column, window = graph.join(rows.ends.size(), 1), graph.join(rows.ends.size(), longest)
    never, none = graph.filled(column, -np.inf), graph.filled(column, 0)
    start = graph.filled(column, 0.0), graph.filled(window, -np.inf), graph.filled(window, 0)
    kinds = [(TensorProto.FLOAT, 2), (TensorProto.FLOAT, 2), (TensorProto.INT64, 2)]
    steps = graph("Squeeze", rows.lengths.largest(), [0]) + 1
    *_, stacked = graph.loop(step, *start, times=steps, kinds=kinds)  # [steps, rows]
    row = rows.numbers()
    ending_here = stacked.reshape(-1)[(places - rows.starts[row]) * rows.ends.size() + row] * (ids > 0).cast()

    lengths = np.ones(len(scores), np.int64)
    lengths[list(pieces.values())] = list(map(len, pieces))
    back = (places - stored(graph, lengths)[ending_here] + ids.size()) % ids.size()
    return only(ending_here, reached(back, rows.is_end.cast()) > 0)


def _candidates(graph: Graph, ids: Tensor, pieces: Mapping[str, int], longest: int) -> Tensor:
    """[places, longest]: the piece of each length that starts at each place, or 0."""
    trie = Trie(
        graph, {"".join(chr(pieces[one]) for one in piece): number for piece, number in pieces.items()}
    )
    nodes, ahead, columns = trie.step(ids * 0 + ROOT, ids), ids, [ids]
    for _ in range(1, longest):
        ahead = ahead.next()
        nodes = trie.step(nodes, ahead)
        columns.append(trie.values[nodes])
    return graph.join(*(column.with_axis(1) for column in columns), axis=1)
