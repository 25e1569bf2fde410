"""Add pieces to a tokenizer. They come last and rank lowest, so every old piece keeps its id and its use."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from keras_s2s.limits import FEWEST_SENTENCES
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.pieces import Tokenizer

_CHARACTERS_PER_PIECE, _MOST_PIECES = 100, 4096
# Pairs that overlap may be joined in one round, and then one of them is wasted.
_ROUNDS = 24


def with_characters(tokenizer: Tokenizer, texts: Sequence[str], in_words: bool) -> Tokenizer:
    """With the characters that it spells in bytes and, if `in_words`, common pieces that hold one."""
    different = {tokenizer.normalised(text) for text in set(texts)}
    counts = Counter(character for text in different for character in set(text) - {" "})
    new = [one for one, count in counts.items() if count >= FEWEST_SENTENCES and not tokenizer.has_piece(one)]
    pieces = dict.fromkeys(sorted(new, key=lambda one: (-counts[one], one)))
    if pieces and in_words:
        size = min(sum(map(len, different)) // _CHARACTERS_PER_PIECE, _MOST_PIECES)
        for piece in learn_tokenizer(sorted(different), "bpe", size).all_pieces:
            # A piece that no two others make would never be used.
            halves = ((piece[:cut], piece[cut:]) for cut in range(1, len(piece)))
            if any(
                any(one in pieces for one in two)
                and all(one in pieces or tokenizer.has_piece(one) for one in two)
                for two in halves
            ):
                pieces[piece] = None
    return _with_pieces(tokenizer, pieces)


def with_words(tokenizer: Tokenizer, texts: Iterable[str], size: int) -> Tokenizer:
    """Goes on as BPE began: the commonest neighbours among the letters of words are joined, up to `size`."""
    counts = Counter(word for text in set(texts) for word in set(text.split()))
    step = math.ceil((size - tokenizer.size) / _ROUNDS)
    while tokenizer.size < size:
        joined, pieces = Counter[str](), tokenizer.all_pieces
        for ids, count in zip(tokenizer.encode([*counts]), counts.values(), strict=True):
            for piece in {pieces[left] + pieces[right] for left, right in pairwise(ids)}:
                joined[piece] += count * piece.removeprefix("▁").isalpha()
        commonest = joined.most_common(min(step, size - tokenizer.size))
        grown = _with_pieces(tokenizer, (piece for piece, count in commonest if count >= FEWEST_SENTENCES))
        if grown is tokenizer:
            break
        tokenizer = grown
    return tokenizer


def with_tags(tokenizer: Tokenizer, tags: Iterable[str]) -> Tokenizer:
    """Each language tag becomes one piece, where it would take half a dozen of every source."""
    for tag in tags:
        tokenizer = _with_pieces(tokenizer, tokenizer.normalised(tag))
        if not _is_by_character(tokenizer):
            tokenizer = _with_pieces(tokenizer, accumulate(tokenizer.pieces(tokenizer.encode([tag])[0])))
    return tokenizer


def _is_by_character(tokenizer: Tokenizer) -> bool:
    return ModelProto.FromString(tokenizer.model_bytes).trainer_spec.model_type == TrainerSpec.CHAR


def _with_pieces(tokenizer: Tokenizer, pieces: Iterable[str]) -> Tokenizer:
    if not (new := [piece for piece in dict.fromkeys(pieces) if not tokenizer.has_piece(piece)]):
        return tokenizer
    model = ModelProto.FromString(tokenizer.model_bytes)
    # A unigram model's score is a log-probability, and that of BPE a rank.
    lowest, step = (
        min(piece.score for piece in model.pieces),
        model.trainer_spec.model_type == TrainerSpec.BPE,
    )
    for number, piece in enumerate(new, 1):
        model.pieces.add(piece=piece, score=lowest - number * step)
    return Tokenizer(model.SerializeToString())
