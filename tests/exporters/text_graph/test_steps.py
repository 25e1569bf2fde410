"""Each step, in both back ends, against what it stands for: Python's UTF-8, SentencePiece and `Casing`."""

import io
import random
import re
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keras_s2s.exporters.text_graph import utf8
from keras_s2s.exporters.text_graph.casing import GraphCasing, upper_case_rules
from keras_s2s.exporters.text_graph.rows import Rows, only
from keras_s2s.exporters.text_graph.tables import Rewriter
from keras_s2s.exporters.text_graph.tokenizer import GraphTokenizer, is_supported
from keras_s2s.text.casing import LOWER, UPPER, Casing, usual_spellings
from keras_s2s.text.marks import LEARNED
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.normalisation import DROPPED, PASTED, SPACES, normalise
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.symbols import learn_symbol_tokenizer
from tests.exporters.text_graph.harness import as_strings, in_onnx, in_tensorflow, stage, text_stage

KINDS = ["bpe", "unigram", "char", "symbols", "parts", "released"]
# These two kinds use every operation of the tokenizer, so the others need only one back end.
TOKENIZERS = [*((in_onnx, kind) for kind in KINDS), (in_tensorflow, "bpe"), (in_tensorflow, "unigram")]
MAX_TOKENS = 300
SPACING = {" ?": "\u202f?", "« ": "«\xa0", "1 1": "1\xa01"}
SYLLABLES = ["a", "aa", "b", "ab", "é", "the", "ca", "t", "한", "국", "猫", "...", ".", "1", "?", "«", "ж"]
AWKWARD = [
    *DROPPED[:3],
    *SPACES[:9],
    *PASTED,
    *LEARNED[:2],
    *"\u0301\u0323\u0302\u1112\u1161\u11ab\u2581😀e<ʰ",
]
EVERY_CHARACTER = [chr(code) for code in (*range(1, 0xD800), *range(0xE000, 0x30000), 0x10FFFF)]


def batches(*parts, size=30):
    return st.lists(st.lists(st.one_of(parts), max_size=size).map("".join), max_size=6)


TEXTS = batches(
    st.sampled_from(SYLLABLES),
    st.sampled_from([" ", *SYLLABLES]),
    st.sampled_from(AWKWARD),
    st.characters(codec="utf-8"),
)


@cache
def tokenizer_of(kind):
    if kind == "released":
        return Tokenizer.load(Path(__file__).parents[2] / "formats/v1/run/tokenizer.model")
    generator = random.Random(1)
    texts = ["".join(generator.choices([*SYLLABLES, " ", " ", " "], k=20)) for _ in range(500)]
    if kind in ("symbols", "parts"):
        # So many syllables are read as their letters.
        texts += ["".join(map(chr, range(0xAC00, 0xB000)))] * (kind == "parts")
        return learn_symbol_tokenizer(texts, [" the", "...", " ca"], [" ab", " éa", " 한국", " tʰ"])
    return learn_tokenizer(texts, kind, 600, marks=True, spacing=SPACING)


@cache
def encoder_of(back_end, kind):
    def build(text):
        pieces = GraphTokenizer(text.graph, tokenizer_of(kind))
        return pieces.encode(pieces.normalise(text), MAX_TOKENS)

    return text_stage(back_end, build)


@cache
def decoder_of(back_end, kind):
    def build(ids):
        # [rows, length] as one vector, with a 0 after each row.
        rows = ids.grown(1, 1).reshape(-1)
        is_end = (rows.indices() % (ids.size(1) + 1)).equals(ids.size(1))
        ended = only(rows, (rows > 0) | is_end)
        return GraphTokenizer(ids.graph, tokenizer_of(kind)).decode(ended)

    return stage(back_end, build, np.int64)


@pytest.fixture(scope="module", params=[in_onnx, in_tensorflow])
def back_end(request):
    return request.param


@pytest.fixture(scope="module")
def reread(back_end):
    return stage(back_end, lambda given: utf8.decode(utf8.unpadded(given)))


@settings(max_examples=100)
@given(
    st.lists(
        st.lists(
            st.sampled_from(b"a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xf8\xff")
        ).map(bytes)
    )
)
def test_broken_bytes_are_those_that_python_finds(reread, rows):
    expected = [
        re.sub("[\udc80-\udcff]", chr(utf8.BROKEN), row.decode(errors="surrogateescape")) for row in rows
    ]
    assert as_strings(reread(rows)) == expected


def test_every_character_is_read_and_written_as_utf8(back_end, reread):
    text = "".join(EVERY_CHARACTER)
    assert as_strings(reread([text.encode()])) == [text]
    assert text_stage(back_end, lambda text: utf8.encode(text)[0])([text]) == [list(text.encode())]


@pytest.mark.parametrize(("back_end", "kind"), TOKENIZERS)
@given(TEXTS)
@example(["e\0\0\u0301", "\0a\0", "a" * 77, " ", "." * 41 + " " + "ab" * 30, "<unk> <0x41> </s>"])
def test_ids_are_those_of_sentencepiece(back_end, kind, texts):
    assert encoder_of(back_end, kind)(texts) == tokenizer_of(kind).encode(texts)


@pytest.mark.parametrize("kind", ["bpe", "released"])
def test_every_character_gets_the_ids_of_sentencepiece(kind):

    texts = ["e".join(EVERY_CHARACTER[start : start + 20]) for start in range(0, len(EVERY_CHARACTER), 20)]
    texts += [
        unicodedata.normalize("NFD", text) for text in texts if not unicodedata.is_normalized("NFD", text)
    ]
    assert encoder_of(in_onnx, kind)(texts) == tokenizer_of(kind).encode(texts)


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_row_gets_the_first_ids_of_sentencepiece(kind):
    texts = ["the cat " * 9000, " " * 9000 + "\x07" * 9000 + "the cat", "猫😀" * 9000]
    for found, expected in zip(
        encoder_of(in_onnx, kind)(texts), tokenizer_of(kind).encode(texts), strict=True
    ):
        assert found[: MAX_TOKENS + 1] == expected[: MAX_TOKENS + 1]


@pytest.mark.parametrize(("back_end", "kind"), TOKENIZERS)
@given(st.data())
def test_any_ids_are_decoded_as_the_tokenizer_does(back_end, kind, data):
    tokenizer = tokenizer_of(kind)
    spelt = ["1 1 1 1 ?", "« a", "?", "😀", "a"]
    lone_space = tokenizer.encode(["😀"])[0][:1]
    byte_ids = {piece: number for number, piece in enumerate(tokenizer.pieces(range(tokenizer.size)))}
    as_bytes = [[byte_ids[f"<0x{byte:02X}>"] for byte in text.encode()] for text in [*AWKWARD, " ", " ?"]]
    parts = (
        st.sampled_from([*tokenizer.encode(spelt), lone_space])
        | st.sampled_from(as_bytes)
        | st.tuples(st.integers(4, tokenizer.size - 1))
    )
    rows = data.draw(
        st.lists(st.lists(parts).map(lambda row: [piece for part in row for piece in part]), max_size=5)
    )
    assert as_strings(decoder_of(back_end, kind)(rows)) == tokenizer.decode(rows, keep_marks=True)


@pytest.fixture(scope="module")
def overlapping(back_end):
    rules = {"a": "b", "aba": "", "ab": "xyz", "bab": "a", "cc": "c", "abcd": "!"}
    return rules, text_stage(back_end, lambda text: Rewriter(text.graph, rules)(text))


@given(batches(st.sampled_from("abcd"), size=60))
@example(["c" * 1001])
def test_of_rules_that_overlap_the_leftmost_and_longest_wins(overlapping, texts):
    rules, rewrite = overlapping
    pattern = "|".join(sorted(rules, key=len, reverse=True))
    assert as_strings(rewrite(texts)) == [
        re.sub(pattern, lambda match: rules[match[0]], text) for text in texts
    ]


def test_capitals_are_python_s(back_end):
    text = "".join(EVERY_CHARACTER)
    assert as_strings(
        text_stage(back_end, lambda text: Rewriter(text.graph, upper_case_rules())(text))([text])
    ) == [text.upper()]


WORDS = [
    "the",
    "cat",
    "cats",
    "I",
    "a",
    "Paris",
    "NASA",
    "iPhone",
    "McDonald",
    "été",
    "οδός",
    "İstanbul",
    "ılık",
    "Straße",
    "strasse",
    "ǆep",
    "µm",
    "кот",
]
CASING = Casing(" ".join(usual_spellings(f"1 x {word}" for word in WORDS)))


@pytest.fixture(scope="module")
def ordinary(back_end):
    def build(text):
        text, capitals = GraphCasing(text.graph, CASING).ordinary(text, text.graph.tensor([0]))
        rows = Rows(text)
        # The first character of each row that was in capitals becomes a tab.
        return text.put(rows.starts[capitals.places()], ord("\t"))

    return text_stage(back_end, build)


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([str, str.upper, str.title]),
            st.lists(
                st.sampled_from([*WORDS, *map(str.upper, WORDS), "ca", "ΑΣ", "ΑΣΑΣ", "Zorglub"])
                | st.sampled_from([" ", " ", " ", ". ", "'", "1", "猫", "- "])
                | st.text(UPPER + LOWER, max_size=4)
            ),
        ).map(lambda drawn: normalise(drawn[0]("".join(drawn[1])))),
        max_size=5,
    )
)
@example(
    ["The Cat", "The Cat Sat", "The Cat sat", "A", "A 1 A", "- THE CAT", "(THE CAT", "a CAT US NASA XYZ"]
)
@example([f"AA{letter} A{letter}A {letter}{letter}" for letter in UPPER])
@example([f"X {word.upper()}" for word in WORDS] + [f"x {word.upper()}" for word in WORDS])
def test_case_is_changed_as_the_translator_does(ordinary, texts):
    expected = [
        "\t" + CASING.ordinary(text)[1:] if CASING.is_capitals(text) else CASING.ordinary(text)
        for text in texts
    ]
    assert as_strings(ordinary(texts)) == expected


def test_a_tokenizer_with_other_settings_is_told_apart():
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat"]), model_writer=written, model_type="char", minloglevel=2
    )
    assert not is_supported(Tokenizer(written.getvalue()))
    assert all(is_supported(tokenizer_of(kind)) for kind in KINDS)
