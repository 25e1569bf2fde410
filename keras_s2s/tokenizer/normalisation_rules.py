"""The rules of `text.normalise`, compiled into the table that a SentencePiece model carries.

SentencePiece's own tables are NFKC, which would rewrite French and CJK punctuation.
"""

import itertools
import struct
import unicodedata
from collections.abc import Mapping
from functools import cache

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from keras_s2s.tokenizer.normalisation import DROPPED, PASTED, SPACES

_LAST_DECOMPOSABLE = 0x2FA1D


@cache
def compiled_rules(undone: str = "", decomposed: bool = False) -> bytes:
    """`undone` are the characters of `PASTED` to replace as well. With `decomposed`, it gives NFD."""
    rules = _composition_rules()
    if decomposed:
        spellings = {*rules, *rules.values()}
        rules = {text: parts for text in spellings if (parts := unicodedata.normalize("NFD", text)) != text}
    rules |= dict.fromkeys(SPACES, " ") | dict.fromkeys(DROPPED.replace("\0", ""), "")
    return _with_nul_dropped(compile_table(rules | {character: PASTED[character] for character in undone}))


def recomposition_rules() -> dict[str, str]:
    """From NFD back to NFC."""
    return {
        text: whole for text, whole in _composition_rules().items() if unicodedata.is_normalized("NFD", text)
    }


def compile_table(rules: Mapping[str, str]) -> bytes:
    normaliser = sentencepiece.SentencePieceNormalizer(norm_map=list(rules.items()))
    return ModelProto.FromString(normaliser.serialized_model_proto()).normalizer_spec.precompiled_charsmap


def _composition_rules() -> dict[str, str]:
    """Each spelling of each decomposable character, mapped to its NFC form."""
    rules = {}
    for character in map(chr, range(_LAST_DECOMPOSABLE + 1)):
        if unicodedata.is_normalized("NFD", character):
            continue
        base, *marks = list(unicodedata.normalize("NFD", character))
        composed = unicodedata.normalize("NFC", character)
        spellings = [character]
        # Marks may come in any order, and the first few may be composed already.
        for order in itertools.permutations(marks):
            parts = base + "".join(order)
            spellings += [unicodedata.normalize("NFC", parts[:n]) + parts[n:] for n in range(1, len(parts))]
        for spelling in spellings:
            if spelling != composed and unicodedata.normalize("NFC", spelling) == composed:
                rules[spelling] = composed
    return rules


def _with_nul_dropped(table: bytes) -> bytes:
    """Give NUL the rule of U+0001. SentencePiece can look NUL up, but its compiler stops a key there.

    No public call can do this, and without it a client that only has the tokenizer would keep a NUL that
    `normalise` drops. The layout below is part of every saved model, so SentencePiece cannot change it.

    The table is a byte count, a double-array trie, then the replacement strings. A 32-bit node holds its byte
    in bits 0-7, whether a key ends there in bit 8, and an offset from bit 10; the child for a byte lies at
    position ^ offset ^ byte. The slot for the root's NUL child may be taken, so all of the root's children
    move to a new block.
    """
    (size,) = struct.unpack_from("<I", table)
    nodes = list(struct.unpack_from(f"<{size // 4}I", table, 4))

    def offset(node: int) -> int:
        return node >> 10 << (8 if node & 0x200 else 0)

    old_block, new_block = offset(nodes[0]), len(nodes)
    for byte in range(256):
        model_byte = byte or 1
        position = old_block ^ model_byte
        node = nodes[position]
        if node & 0x800000FF == model_byte:
            children = position ^ offset(node)
            nodes.append((children ^ new_block ^ byte) << 10 | node & 0x100 | byte)
        else:
            nodes.append(byte ^ 0xFF)  # A node that holds another byte means "no child".
    nodes[0] = new_block << 10 | nodes[0] & 0x1FF
    return struct.pack(f"<I{len(nodes)}I", 4 * len(nodes), *nodes) + table[4 + size :]
