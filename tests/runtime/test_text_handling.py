import threading

import numpy as np
import pytest

from keras_s2s import Glossary, UserError
from keras_s2s.runtime import AttentionMap, streaming
from keras_s2s.tokenizer.terms import encode_terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The CAT's hat", ["Katze"]),
        ("concatenate cats", []),
        ("ice cream, cat and cat", ["Eis", "Katze"]),
        ("cream, not ICE CREAM", ["Sahne", "Eis"]),
        ("Help us.", []),
        ("the US", ["USA"]),
        ("the child’s room", ["Kinderzimmer"]),
        ("I like C++.", ["C++"]),
        ("STRASSE", ["rue"]),
        ("白い猫です", ["Neko"]),
        ("café", []),
    ],
)
def test_a_glossary_matches_the_longest_whole_words_and_its_capitals_count(text, expected):
    entries = {
        "cat": "Katze",
        "ice  cream": "Eis",
        "cream": "Sahne",
        "c++": "C++",
        "straße": "rue",
        "US": "USA",
        "child's room": "Kinderzimmer",
        "猫": "Neko",
    }
    assert Glossary(entries | {"caf": "no"}).terms([text]) == [expected]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"café": "Kaffeehaus",\n "dog": "Hund"}'.encode()),
        ("a.tsv", "café\tKaffeehaus\ndog\tHund\n".encode()),
        ("a.tsv", "café\tKaffeehaus\ndog\tHund\n".encode("cp1252")),
    ],
)
def test_a_glossary_file_need_not_share_the_input_s_encoding(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    glossary = Glossary.load(tmp_path / name, "en", "de", "cp1252")
    assert glossary.terms(["A dog in a café."]) == [["Hund", "Kaffeehaus"]]


def test_a_phrase_across_a_sentence_break_is_still_required():
    assert Glossary({"Yahoo! News": "Y"}).terms(["Hi.", "Read Yahoo!", "News today."]) == [[], ["Y"], []]


def test_a_contradictory_or_half_empty_glossary_is_refused():
    with pytest.raises(UserError, match="both 'a' and 'b'"):
        Glossary([("cat", "a"), ("cat ", "b")])
    with pytest.raises(UserError, match="nothing beside 'cat'"):
        Glossary({"cat": " "})


def test_a_term_in_a_script_without_spaces_brings_no_space(onnx_translator):
    tokenizer = onnx_translator.tokenizer
    [start], terms = tokenizer.encode(["le"]), encode_terms(tokenizer, ["猫", "chat"])
    assert tokenizer.decode([start + term for term in terms]) == ["le猫", "le chat"]


def test_word_alignment_adds_up_the_pieces_of_a_word():
    weights = np.array([[0.3, 0.3, 0.4], [0.0, 0.0, 1.0], [0.0, 0.4, 0.6]])
    assert AttentionMap(["▁c", "at", "▁x"], ["▁chat", "▁", "y"], weights).word_alignment() == [(0, 0), (1, 1)]


def test_windows_keep_the_order_and_read_only_one_ahead(monkeypatch):
    monkeypatch.setattr(streaming, "WINDOW_ITEMS", 10)
    read, given_out = [], []

    def numbers():
        for number in range(95):
            read.append(number)
            yield number

    for window in streaming.windows(numbers(), lambda _: 1):
        given_out += window
        assert len(window) <= 10
        assert len(read) <= len(given_out) + 20
    assert given_out == list(range(95))


def test_a_window_does_not_wait_for_an_item_that_waits_for_it():
    answered = threading.Event()

    def dialogue():
        yield "question"
        yield "thanks" if answered.wait(30) else "gave up"

    windows = streaming.windows(dialogue(), len)
    assert next(windows) == ["question"]
    answered.set()
    assert list(windows) == [["thanks"]]


def test_what_came_before_a_reading_error_is_still_given():
    def failing():
        yield "good"
        raise UserError("bad line")

    windows = streaming.windows(failing(), len)
    assert next(windows) == ["good"]
    with pytest.raises(UserError, match="bad line"):
        next(windows)
