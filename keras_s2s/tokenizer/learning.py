"""Learn a SentencePiece model that can spell any text."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from keras_s2s.errors import UserError, each_text
from keras_s2s.limits import FEWEST_SENTENCES
from keras_s2s.text.marks import LEARNED
from keras_s2s.tokenizer.normalisation import PASTED, normalise
from keras_s2s.tokenizer.normalisation_rules import compile_table, compiled_rules, recomposition_rules
from keras_s2s.tokenizer.pieces import NO_BREAK_RULES, Tokenizer
from keras_s2s.tokens import END, PAD, START, UNK

_RESERVED_PIECES = 4 + 256  # The special tokens and the bytes.
_SMALL_ALPHABET = 500
_LARGE_ALPHABET_COVERAGE = 0.9995
_MAX_CHARACTERS = 4000
_QUIET = 2
_PASTED = re.compile(f"[{''.join(PASTED)}]")


def learn_tokenizer(
    texts: Iterable[str],
    kind: str = "bpe",
    vocab_size: int = 6000,
    *,
    marks: bool = False,
    spacing: Mapping[str, str] | None = None,
    decomposed: bool = False,
) -> Tokenizer:
    """Learn the pieces, words and parts of words, that text will be cut into.

    Args:
        texts: Sentences of both languages. They are held in memory, so pass a sample of a large corpus.
        kind: "bpe" or "unigram" for parts of words, or "char" for single characters.
        vocab_size: The number of pieces to aim for. A tiny corpus gets fewer, and an alphabet that would
            not fit gets more. What fewer than five different texts hold becomes no piece.
        decomposed: Whether a character is cut into its parts: a letter and its accents, or a Korean
            syllable's letters. Decoding joins them again.

    Example:
        >>> tokenizer = learn_tokenizer(["the cat sat", "le chat s'assit"])
        >>> tokenizer.decode(tokenizer.encode(["the 猫 sat"]))  # an unseen character is spelt in bytes
        ['the 猫 sat']
    """
    sentences = [sentence for text in each_text(texts, "texts") if (sentence := _learnable(text))]
    if not sentences:
        raise UserError("there is no text to learn a tokenizer from")
    # A character that one text in a hundred has is part of the language, as U+200B is of Khmer.
    counts = Counter(character for sentence in sentences for character in set(_PASTED.findall(sentence)))
    undone = "".join(character for character in PASTED if 100 * counts[character] <= len(sentences))
    if counts:
        table = {ord(character): PASTED[character] for character in undone}
        sentences = [normalise(sentence.translate(table)) for sentence in sentences]
    if decomposed:
        sentences = [unicodedata.normalize("NFD", sentence) for sentence in sentences]
    alphabet, coverage = _alphabet(sentences)
    sentencepiece.set_min_log_level(_QUIET)
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=written,
        model_type=kind,
        # Leave room for as many longer pieces as there are letters.
        vocab_size=max(vocab_size, _RESERVED_PIECES + 2 * alphabet + marks * len(LEARNED)),
        hard_vocab_limit=False,
        character_coverage=coverage,
        byte_fallback=True,
        split_digits=True,
        user_defined_symbols=list(LEARNED) if marks else [],
        normalization_rule_name="identity",
        max_sentence_length=4 * _MAX_CHARACTERS,
        pad_id=PAD,
        unk_id=UNK,
        bos_id=START,
        eos_id=END,
        num_threads=4,  # Fixed, because unigram scores depend on how their sums are divided.
        minloglevel=_QUIET,
    )
    model = ModelProto.FromString(written.getvalue())
    _drop_rare_pieces(model, sentences)
    model.trainer_spec.unk_surface = ""
    model.normalizer_spec.name = "user_defined"
    model.normalizer_spec.precompiled_charsmap = compiled_rules(undone, decomposed)
    if rules := {**(spacing or {}), **(recomposition_rules() if decomposed else {})}:
        decoding = model.denormalizer_spec
        decoding.name = NO_BREAK_RULES if spacing else "user_defined"
        decoding.precompiled_charsmap = compile_table(rules)
        decoding.add_dummy_prefix = decoding.remove_extra_whitespaces = decoding.escape_whitespaces = False
    return Tokenizer(model.SerializeToString())


def _drop_rare_pieces(model: ModelProto, sentences: list[str]) -> None:
    """The parts of a piece are no rarer than it is, so every piece that stays can still be made."""
    different = [f" {sentence}" for sentence in set(sentences)]
    words = Counter(word for sentence in different for word in set(sentence.split(" ")))
    # These vouch for nearly every piece, and are far quicker to search than the sentences.
    common = "".join(f" {word}" for word, count in words.most_common() if count >= FEWEST_SENTENCES)
    everything = "\n".join(different)

    def is_rare(text: str) -> bool:
        if len(text.strip()) < 2 or text in common:
            return False
        holders = re.finditer(f"{re.escape(text)}.*", everything)
        return len(list(islice(holders, FEWEST_SENTENCES))) < FEWEST_SENTENCES

    for index, piece in reversed(list(enumerate(model.pieces))):
        if piece.type == piece.NORMAL and is_rare(piece.piece.replace("▁", " ")):
            del model.pieces[index]


def _learnable(text: str) -> str:
    # The trainer skips any sentence with U+2585, and blanks out the names of special tokens.
    text = text[:_MAX_CHARACTERS].replace("\u2585", "?").replace("<", "< ")
    return normalise(text)


def _alphabet(sentences: list[str]) -> tuple[int, float]:
    """How many characters get a piece, and the share of the text they cover. The rest are spelt in bytes."""
    counts = np.zeros(0x110000, np.int64)
    for start in range(0, len(sentences), 20_000):
        text = " " + " ".join(sentences[start : start + 20_000])
        found = np.bincount(np.frombuffer(text.encode("utf-32-le"), np.uint32))
        counts[: len(found)] += found
    counts = np.sort(counts[counts > 0])[::-1]
    if len(counts) <= _SMALL_ALPHABET:
        return len(counts), 1.0
    covered = np.cumsum(counts) / counts.sum()
    return int(np.searchsorted(covered, _LARGE_ALPHABET_COVERAGE)) + 1, _LARGE_ALPHABET_COVERAGE
