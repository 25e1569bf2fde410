"""Text to piece ids and back, with sentencepiece alone, so that the ONNX runtime needs no TensorFlow."""

import os
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import sentencepiece

from keras_s2s.errors import UserError
from keras_s2s.text import marks
from keras_s2s.tokenizer.normalisation import PASTED, is_tidy
from keras_s2s.tokens import END, PAD, START, UNK

# Byte pieces can spell anything, so decoded text is cleaned: delete what DROP_PATTERN matches, replace what
# SPACE_PATTERN matches with one space, and trim. Both read the same in Python, RE2 and JavaScript.
DROP_PATTERN = "[\\x00-\\x08\\x0e-\\x1f\\x7f-\\x84\\x86-\\x9f\ufeff\ufffd]"
SPACE_PATTERN = "[ \\x09-\\x0d\\x85\\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u2581\u3000]+"

# The name of the decoding rules of a tokenizer that writes no-break spaces.
NO_BREAK_RULES = "keras-s2s no-break spaces"
# In a tokenizer whose targets are symbols, exactly those pieces have this score.
OUTPUT_SYMBOL_SCORE = -(2.0**-10)

_DROP = re.compile(DROP_PATTERN)
_CONTROL_BYTES = [*range(0x20), 0x7F]
_NEVER_IN_UTF8 = [0xC0, 0xC1, *range(0xF5, 0x100)]
# Below this many texts, starting threads costs more than they save.
_THREADED_FROM = 256


class Tokenizer:
    def __init__(self, model: bytes) -> None:
        self.model_bytes = model
        self._processor = sentencepiece.SentencePieceProcessor()
        self._processor.load_from_serialized_proto(model)
        self.size: int = self._processor.get_piece_size()
        self.has_marks = self.has_piece(marks.LEARNED[0])
        unpaired = marks.UNPAIRED if self.has_marks else marks.StandIns()
        self.stand_ins = marks.PAIRED if self.has_piece(marks.OPENERS[0]) else unpaired
        # A mark is no part of a translation, whereas a no-break space that the decoder itself writes is.
        self.drop_pattern = DROP_PATTERN.replace("]", f"{marks.LEARNED}]") if self.has_marks else DROP_PATTERN
        self.space_pattern = SPACE_PATTERN
        if NO_BREAK_RULES.encode() in model:  # Parsing it would need protobuf, which the small install lacks.
            self.space_pattern = SPACE_PATTERN.replace("\\xa0", "").replace("\u202f", "")
        self._drop, self._space = re.compile(self.drop_pattern), re.compile(self.space_pattern)

    @classmethod
    def load(cls, path: str | os.PathLike[str], crc32: int | None = None) -> "Tokenizer":
        try:
            tokenizer = cls(Path(path).read_bytes())
        except OSError as error:
            raise UserError(f"cannot read the tokenizer {path}: {error.strerror or error}") from error
        except (RuntimeError, ValueError) as error:
            raise UserError(f"{path} is damaged: it is not a SentencePiece model") from error
        if crc32 not in (None, zlib.crc32(tokenizer.model_bytes)):
            raise UserError(f"{path} is damaged, or belongs to another run")
        return tokenizer

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Plain pieces, with neither START nor END. Blank text has none."""
        # Lone surrogates have no UTF-8 form.
        encoded = [text.encode("utf-8", "ignore") for text in texts]
        if len(encoded) < _THREADED_FROM:
            return [self._processor.encode(text) if text else [] for text in encoded]
        return self._processor.encode(encoded)

    def decode(self, rows: Iterable[Iterable[int]], keep_marks: bool = False) -> list[str]:
        """PAD, UNK, START and END spell nothing, so padded rows can be passed as they are."""
        texts = [self._processor.decode([*map(int, row)]) or "" for row in rows]
        drop = _DROP if keep_marks else self._drop
        return [
            (one if is_tidy(one) else self._space.sub(" ", drop.sub("", one))).strip(" ") for one in texts
        ]

    def normalised(self, text: str) -> str:
        """As it is cut into pieces."""
        return self._processor.normalize(text).replace("\u2581", " ").removeprefix(" ")

    def without_pasted(self, text: str) -> str:
        """Undo the invisible characters and ligatures that the corpus did not use."""
        return text if text.isascii() else text.translate(self.pasted)

    @cached_property
    def pasted(self) -> dict[int, str]:
        return {ord(character): plain for character, plain in PASTED.items() if not self.has_piece(character)}

    def has_piece(self, piece: str) -> bool:
        return self._processor.piece_to_id(piece) != UNK

    @property
    def all_pieces(self) -> list[str]:
        return self._processor.id_to_piece(list(range(self.size)))

    def ids(self, pieces: Iterable[str]) -> list[int]:
        return [self._processor.piece_to_id(piece) for piece in pieces]

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self._processor.id_to_piece(int(piece)) for piece in ids]

    def unwritable(self, texts: Sequence[str]) -> list[str]:
        """Those of `texts` that need a banned piece."""
        spelled = zip(texts, self.encode(texts), strict=True)
        return [text for text, ids in spelled if not set(ids).isdisjoint(self.banned_ids)]

    @cached_property
    def banned_ids(self) -> list[int]:
        """Pieces that no translation may hold."""
        ids = range(self.size)
        others = [piece for piece in ids if self._processor.get_score(piece) != OUTPUT_SYMBOL_SCORE]
        if len(others) < self.size:
            return [piece for piece in others if piece != END]
        names = [f"<0x{byte:02X}>" for byte in _CONTROL_BYTES + _NEVER_IN_UTF8]
        return sorted({PAD, UNK, START, *map(self._processor.piece_to_id, names)})
