"""`tokenizer/pieces.py` in array operations, from the tables of its SentencePiece model."""

import re
from collections.abc import Mapping
from typing import Protocol

import numpy as np
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from keras_s2s.exporters.text_graph import utf8
from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import SPACE, Rows, only, reached, repeat, single_spaced, spans
from keras_s2s.exporters.text_graph.tables import (
    ROOT,
    Lookup,
    PairLookup,
    Rewriter,
    Strings,
    Trie,
    rules_of,
    stored,
)
from keras_s2s.tokenizer.pieces import DROP_PATTERN, Tokenizer
from keras_s2s.tokens import PAD

_PIECE = ModelProto.SentencePiece
# What a unigram model takes off its lowest score, for a character that has no piece.
_UNKNOWN_PENALTY = 10
# What it gives a mark, for each byte after the first.
_BONUS = 0.1
# A long row is cut before it is tokenised, with room for this many more tokens than the model reads.
_SPARE_TOKENS = 16
_IS_DROPPED, _IS_SPACE = 1, 2
_BASIC_PLANE = "".join(map(chr, range(1, 0x10000)))


def is_supported(tokenizer: Tokenizer) -> bool:
    """Whether its settings are those of `learn_tokenizer`. SentencePiece has many others."""
    model = ModelProto.FromString(tokenizer.model_bytes)
    training, spaces = model.trainer_spec, model.normalizer_spec
    return (
        (training.byte_fallback and training.split_by_whitespace and spaces.precompiled_charsmap)
        and (spaces.add_dummy_prefix and spaces.remove_extra_whitespaces and spaces.escape_whitespaces)
        and not (training.treat_whitespace_as_suffix or training.allow_whitespace_only_pieces)
        and training.model_type != TrainerSpec.WORD
        and all(len(piece.piece) == 1 for piece in model.pieces if piece.type == _PIECE.USER_DEFINED)
    )


class Pieces(Protocol):
    """What the text steps need of a tokenizer. All its arguments and results are rows."""

    def normalise(self, text: Tensor) -> Tensor: ...
    def encode(self, text: Tensor, max_tokens: int) -> Tensor: ...
    def decode(self, ids: Tensor) -> Tensor: ...


class GraphTokenizer:
    def __init__(self, graph: Graph, tokenizer: Tokenizer) -> None:
        self._graph, self._tokenizer = graph, tokenizer
        self._model = model = ModelProto.FromString(tokenizer.model_bytes)
        self._pieces = {
            piece.piece.replace("\u2581", " "): number
            for number, piece in enumerate(model.pieces)
            if piece.type in (_PIECE.NORMAL, _PIECE.USER_DEFINED)
        }
        self._byte_ids = [number for number, piece in enumerate(model.pieces) if piece.type == _PIECE.BYTE]
        self._normalise = Rewriter(graph, rules_of(model.normalizer_spec.SerializeToString()))

    def normalise(self, text: Tensor) -> Tensor:
        return single_spaced(self._normalise(text))

    def encode(self, text: Tensor, max_tokens: int) -> Tensor:
        """Rows of normalised characters as rows of ids. Only the first `max_tokens + 1` of each count."""
        longest = max(map(len, self._pieces))
        ids = self._single_characters(Rows(text).cut((max_tokens + _SPARE_TOKENS) * longest))
        if longest == 1 or self._model.trainer_spec.model_type == TrainerSpec.CHAR:
            return ids
        if self._model.trainer_spec.model_type == TrainerSpec.BPE:
            return _merged(ids, self._pieces, self._tokenizer.size)
        return _likeliest(ids, self._pieces, self._scores())

    def _single_characters(self, text: Tensor) -> Tensor:
        """Each row that is not empty gains a first space. A character with no piece is spelt in bytes."""
        graph = self._graph
        spaces = (text.previous().equals(0) & (text > 0)).cast()
        owners, offsets = repeat(spaces + 1)
        text = (offsets < spaces[owners]).where(SPACE, text[owners])
        letters = Lookup(graph, {ord(one): number for one, number in self._pieces.items() if len(one) == 1})
        data, owners = utf8.encode(text)
        known = letters(text)[owners]
        ids = (known > 0).where(known, stored(graph, [0, *self._byte_ids[1:]])[data])
        return only(ids, (known < 1) | (owners > owners.previous(-1)))

    def _scores(self) -> np.ndarray:
        """Of a unigram model, by id. A character that is spelt in bytes scores once, at the first of them."""
        scores = np.array([piece.score for piece in self._model.pieces], np.float32)
        scores[self._byte_ids] = scores.min() - np.float32(_UNKNOWN_PENALTY)
        scores[self._byte_ids[0x80:0xC0]] = 0
        scores[PAD] = -np.inf
        for number, piece in enumerate(self._model.pieces):
            if piece.type == _PIECE.USER_DEFINED:
                scores[number] = _BONUS * (len(piece.piece.encode()) - 1)
        return scores

    def decode(self, ids: Tensor) -> Tensor:
        """Rows of ids as rows of clean characters, with their marks."""
        text = utf8.decode(self._spelt(ids))
        if self._model.denormalizer_spec.precompiled_charsmap:
            text = Rewriter(self._graph, rules_of(self._model.denormalizer_spec.SerializeToString()))(text)
        dropped = "".join(re.findall(DROP_PATTERN, _BASIC_PLANE)) + chr(utf8.BROKEN)
        spaces = "".join(re.findall(self._tokenizer.space_pattern, _BASIC_PLANE))
        classes = dict.fromkeys(map(ord, spaces), _IS_SPACE) | dict.fromkeys(map(ord, dropped), _IS_DROPPED)
        kinds = Lookup(self._graph, classes)(text)
        return single_spaced(only(kinds.equals(_IS_SPACE).where(SPACE, text), ~kinds.equals(_IS_DROPPED)))

    def _spelt(self, ids: Tensor) -> Tensor:
        graph, row_end = self._graph, self._tokenizer.size
        spellings, spaced = [""] * row_end + ["\0"], np.zeros(row_end + 1, np.int64)
        for piece, number in self._pieces.items():
            spellings[number], spaced[number] = piece.encode().decode("latin-1"), piece.startswith(" ")
        for byte, number in enumerate(self._byte_ids):
            spellings[number] = chr(byte or utf8.NUL)
        table = Strings(graph, spellings)
        flat = (ids > 0).where(ids, row_end)
        lengths, spaces = table.lengths[flat], stored(graph, spaced)[flat]
        # Until something has been written in its row, a piece loses the space that it starts with.
        skipped = spaces * (Rows(ids).ranks(lengths > spaces) < 1).cast()
        return spans(table.values, table.starts[flat] + skipped, lengths - skipped)


def _merged(ids: Tensor, pieces: Mapping[str, int], size: int) -> Tensor:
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


def _likeliest(ids: Tensor, pieces: Mapping[str, int], scores: np.ndarray) -> Tensor:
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
        ahead = (graph.join(one.part(1, axis=1), end, axis=1) for one, end in ((best, never), (last, none)))
        return [graph.tensor(True), best.part(0, 1, axis=1), *ahead, last.take(0, axis=1)]

    column, window = graph.join(rows.ends.size(), 1), graph.join(rows.ends.size(), longest)
    never, none = graph.filled(column, -np.inf), graph.filled(column, 0)
    start = graph.filled(column, 0.0), graph.filled(window, -np.inf), graph.filled(window, 0)
    kinds = [(np.float32, 2), (np.float32, 2), (np.int64, 2), (np.int64, 1)]
    steps = rows.lengths.largest().scalar() + 1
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
