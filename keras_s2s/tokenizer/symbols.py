"""The tokenizer of word-level tasks: a piece for each letter, each tag and each symbol.

It is an ordinary unigram model, in which a whole tag or symbol scores better than any way to spell it.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.pieces import OUTPUT_SYMBOL_SCORE, Tokenizer

_WHOLE_SCORE = 2 * OUTPUT_SYMBOL_SCORE
_WORD_START = "\u2581"


def learn_symbol_tokenizer(
    texts: Sequence[str],
    whole: Iterable[str],
    outputs: Iterable[str],
    vocab_size: int | None = None,
    spacing: Mapping[str, str] | None = None,
) -> Tokenizer:
    """`texts` are spelled in letters or, given a `vocab_size`, in parts of words.

    Each of `whole` and `outputs` is one piece, and starts with a space if it starts a word. If there are
    `outputs`, a model can write nothing else.
    """
    kind = "unigram" if vocab_size else "char"
    base = learn_tokenizer(
        texts, kind, vocab_size or 1, spacing=spacing, decomposed=_is_built_of_parts(texts)
    )
    return with_symbols(base, whole, outputs)


def with_symbols(base: Tokenizer, whole: Iterable[str], outputs: Iterable[str]) -> Tokenizer:
    """The pieces that `base` has keep their ids."""
    model = ModelProto.FromString(base.model_bytes)
    model.trainer_spec.model_type = TrainerSpec.UNIGRAM
    processor = sentencepiece.SentencePieceProcessor(model_proto=base.model_bytes)
    pieces = {piece.piece: piece for piece in model.pieces}
    rarest = min(piece.score for piece in model.pieces)
    for text, score in (
        dict.fromkeys(whole, _WHOLE_SCORE) | dict.fromkeys(outputs, OUTPUT_SYMBOL_SCORE)
    ).items():
        spelling = processor.normalize(text)
        spelling = spelling if text.startswith(" ") else spelling.removeprefix(_WORD_START)
        # As in a learned model, each letter of a piece is a piece too. `text.onnx` relies on it.
        for part in (*spelling, spelling):
            if part and part not in pieces:
                pieces[part] = model.pieces.add(piece=part, score=rarest)
        if spelling:
            pieces[spelling].score = score
    return Tokenizer(model.SerializeToString())


def _is_built_of_parts(texts: Sequence[str]) -> bool:
    """Whether most characters are rare combinations of a few parts, as Korean's and Vietnamese's are."""
    alphabet = {character for text in texts for character in text}
    return len(set(unicodedata.normalize("NFD", "".join(alphabet)))) < 0.6 * len(alphabet)
