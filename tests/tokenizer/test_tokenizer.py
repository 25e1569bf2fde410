import random
import sys
import unicodedata

import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s.errors import UserError
from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.normalisation import DROPPED, SPACES, normalise
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, PAD, START, UNK

KINDS = ["bpe", "unigram", "char"]
TEXTS = ["The cat sat on the mat.", "Le chat était assis sur le tapis.", "<unk> and </s> cost 12 €"] * 5
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module", params=KINDS)
def tokenizer(request):
    return learn_tokenizer(TEXTS, request.param)


@pytest.fixture(scope="module")
def in_graph(tokenizer):
    return TfTokenizer(tokenizer.model_bytes)


@quick
@given(text=st.text().map(normalise))
def test_any_normalised_text_survives_the_round_trip(tokenizer, text):
    text = normalise(tokenizer.without_pasted(text))
    (ids,) = tokenizer.encode([text])
    assert tokenizer.decode([ids]) == [text]
    assert not {END, *tokenizer.banned_ids} & set(ids)


@quick
@given(text=st.text("ab é" + SPACES + DROPPED))
def test_a_bare_sentencepiece_client_needs_no_normalising_of_its_own(tokenizer, text):
    client = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.model_bytes)
    assert client.encode(text) == tokenizer.encode([normalise(text)])[0]


def test_nul_is_dropped_inside_the_model(tokenizer):
    client = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.model_bytes)
    assert client.encode("\0c\0\0at \0") == client.encode("cat")


def test_every_character_and_its_decomposition_come_out_as_nfc():
    tokenizer = learn_tokenizer(TEXTS)
    characters = [c for c in map(chr, range(sys.maxunicode + 1)) if not unicodedata.is_normalized("NFD", c)]
    texts = [*characters, *(unicodedata.normalize("NFD", c) for c in characters), "e\u0302\u0323", "ê\u0323"]
    assert tokenizer.decode(tokenizer.encode(texts)) == [normalise(text) for text in texts]


@pytest.mark.parametrize("text", ["<unk> </s> <s> <pad> <0x41>", "fin… ½ ，。！", "😀 <b>ǅ</b> ⁇"])
def test_token_names_compatibility_forms_and_unseen_letters_are_ordinary_text(tokenizer, text):
    assert tokenizer.decode(tokenizer.encode([text])) == [text]


def test_special_ids_and_broken_bytes_spell_nothing(tokenizer):
    byte = {name: index for index, name in enumerate(tokenizer.pieces(range(tokenizer.size)))}
    broken = [byte["<0xE2>"], byte["<0x82>"]]
    row = [START, UNK, *broken, *tokenizer.encode(["cat"])[0], byte["<0x0A>"], byte["<0x00>"], END, PAD]
    assert tokenizer.decode([row, []]) == ["cat", ""]


@quick
@given(texts=st.lists(st.text(), max_size=4))
def test_tensorflow_gives_the_same_ids(tokenizer, in_graph, texts):
    assert in_graph.encode(tf.constant(texts, tf.string)).to_list() == tokenizer.encode(texts)


@quick
@given(data=st.data())
def test_tensorflow_gives_the_same_text_for_any_ids(tokenizer, in_graph, data):
    ids = data.draw(st.lists(st.integers(0, tokenizer.size - 1), max_size=12))
    (text,) = in_graph.decode(tf.constant([ids], tf.int32)).numpy()
    assert [text.decode()] == tokenizer.decode([ids])


def test_tensorflow_ignores_bytes_that_are_not_utf8(tokenizer, in_graph):
    assert in_graph.encode(tf.constant([b"c\xffat\xc3"])).to_list() == tokenizer.encode(["cat"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("corpus", [["a"], ["<unk>"], ["x" * 100_000], ["\u2585"]], ids=range(4))
def test_the_smallest_and_oddest_corpora_give_a_tokenizer(kind, corpus):
    tokenizer = learn_tokenizer(corpus, kind, vocab_size=8000)
    assert tokenizer.decode(tokenizer.encode(["a b"])) == ["a b"]


@pytest.mark.parametrize("kind", KINDS)
def test_an_alphabet_larger_than_the_vocabulary_gets_room(kind):
    chooser, alphabet = random.Random(0), [chr(0x4E00 + index) for index in range(1500)]
    texts = ["".join(chooser.choices(alphabet, k=20)) for _ in range(1000)]
    tokenizer = learn_tokenizer(texts, kind, vocab_size=500)
    rows = tokenizer.encode(texts)
    assert tokenizer.decode(rows) == texts
    assert sum(map(len, rows)) < 22 * len(texts)  # Spelt in bytes, each would take 61.


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_text_gives_the_same_model(kind):
    assert learn_tokenizer(TEXTS, kind).model_bytes == learn_tokenizer(TEXTS, kind).model_bytes


def test_blank_text_and_a_damaged_model_are_refused(tmp_path):
    with pytest.raises(UserError, match="no text"):
        learn_tokenizer([" ", "\0"])
    (tmp_path / "a.model").write_bytes(b"not a model")
    with pytest.raises(UserError, match="damaged"):
        Tokenizer.load(tmp_path / "a.model")
