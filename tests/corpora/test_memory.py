"""Pairs in memory read as the same pairs in a file do. `tests/test_pairs.py` follows them through the API."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import ReadOptions, UserError, open_corpus
from keras_s2s.corpora import Corpus

CATS = [("the cat", "le chat"), ("a dog", "un chien")]
TEXTS = st.text(st.characters(codec="utf-8"), max_size=8)
KEYS = ["en", "fr", "German", "source", "target", "src_text", "id", "text", "translation", "q", "a"]


def outcome(source, options):
    try:
        corpus = open_corpus(source, options)
        return corpus.source_lang, corpus.target_lang, list(corpus)
    except UserError:
        return UserError


@given(
    keys=st.lists(st.sampled_from(KEYS), min_size=2, max_size=3, unique=True),
    rows=st.lists(st.tuples(*[TEXTS | st.none() | st.integers()] * 3), min_size=1, max_size=4),
    nested=st.booleans(),
    options=st.sampled_from([ReadOptions(), ReadOptions(source_lang="fr"), ReadOptions(columns="2,1")]),
)
def test_mappings_and_frames_are_read_or_refused_as_json_lines_are(
    tmp_path_factory, keys, rows, nested, options
):
    records = [dict(zip(keys, row, strict=False)) for row in rows]
    if nested:
        records = [{"id": number, "translation": record} for number, record in enumerate(records)]
    path = tmp_path_factory.getbasetemp() / "records.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    expected = outcome(path, options)
    assert outcome(records, options) == outcome(pd.DataFrame(records, dtype=object), options) == expected


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_an_empty_cell_is_a_blank_and_not_the_word_nan(dtype):
    frame = pd.DataFrame({"en": ["cat", None], "fr": [np.nan, "chien"]}, index=[7, 3], dtype=dtype)
    assert list(open_corpus(frame)) == [("cat", ""), ("", "chien")]


def test_a_frame_that_pandas_read_gives_the_pairs_of_its_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,score,source,target\n1,0.5,12,twelve\n2,0.7,7,\n")
    assert list(open_corpus(pd.read_csv(path))) == list(open_corpus(path)) == [("12", "twelve"), ("7", "")]


def test_two_item_sequences_are_never_taken_for_a_header_or_for_row_numbers():
    pairs = [("en", "fr"), *((str(number), "Some words.") for number in range(30))]
    assert list(open_corpus(pairs)) == pairs


def test_columns_choose_among_the_items_of_longer_rows():
    assert list(open_corpus([(1, "chat", "cat")], ReadOptions(columns="3,2"))) == [("cat", "chat")]


def test_an_iterator_is_streamed_whole_and_says_when_it_is_used_up():
    pairs = [(f"a{number}", "b") for number in range(1000)]
    remaining = iter(pairs)
    corpus = open_corpus(remaining)
    assert remaining.__length_hint__() > 800
    assert list(corpus) == pairs
    with pytest.raises(UserError, match="used up"):
        list(corpus)


def test_paths_may_come_from_an_iterator(tmp_path):
    (tmp_path / "a.tsv").write_text("cat\tchat\n")
    assert list(open_corpus(tmp_path.glob("*.tsv"))) == [("cat", "chat")]


def test_a_corpus_of_the_callers_own_is_normalised_and_keeps_its_direction():
    class Own(Corpus):
        source_lang = "en"

        def __iter__(self):
            return iter([("a\tcat", "un\nchat")])

    assert outcome(Own(), ReadOptions(target_lang="fr")) == ("en", "fr", [("a cat", "un chat")])
    with pytest.raises(UserError, match="other direction"):
        open_corpus(Own(), ReadOptions(target_lang="en"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot be read from NoneType; give .* pairs"),
        (b"a.tsv", "cannot be read from bytes"),
        ({"en": ["cat"], "fr": ["chat"]}, r"is one dict, with the keys \['en', 'fr'\]; give"),
        (["the cat", "a dog", "a bird"], "holds single texts, such as 'the cat'; give"),
        ([["a", "b", "c"], ["x", "y", "z"]], "pair 1 is not two texts"),
        ([{"cat", "chat"}], "pair 1 is not two texts"),
        ([(1, 2)], "pair 1 is not two texts"),
        ([(b"caf\xe9", b"a")], "pair 1 is not two texts"),
        ([*CATS * 100, "ab"], "pair 201 is not two texts, but 'ab'"),
        ([*CATS, {"en": "a", "fr": "b"}], "pair 3 is not two texts"),
        ([{"en": "a", "fr": "b"}, *CATS], "pair 2: tuple is not a mapping"),
        ([{"en": "a", "fr": "b"}, {"en": "a"}], "pair 2: key 'fr' is missing"),
        ([{"en": "a", "fr": 1.5}], "pair 1: key 'fr' is not text, but 1.5"),
        (pd.DataFrame({"en": ["cat"]}), "fewer than two text fields"),
        (pd.DataFrame({"en": ["a"], "fr": ["b"], "de": ["c"]}), "choose two with `columns`"),
    ],
)
def test_anything_else_is_refused_with_what_was_expected(source, message):
    with pytest.raises(UserError, match=message):
        list(open_corpus(source))


def test_whole_numbers_stay_whole_beside_an_empty_cell():
    frame = pd.DataFrame({"source": [1, 20, None], "target": ["un", "vingt", "rien"]})
    assert list(open_corpus(frame)) == [("1", "un"), ("20", "vingt"), ("", "rien")]
