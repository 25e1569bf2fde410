"""Pronouncing dictionaries, in the layouts in which they are published."""

import pytest

from keras_s2s import open_corpus
from keras_s2s.errors import UserError

PAIRS = [("read", "R IY1 D"), ("read", "R EH1 D"), ("#sign", "S AY1 N")]


@pytest.fixture
def read(folder):
    def write_and_read(text):
        (folder / "a.txt").write_text(text, encoding="utf-8")
        return list(open_corpus("a.txt"))

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        ";;; made up\n;;;\nread  R IY1 D\nread(1)  R EH1 D\n#sign  S AY1 N\n",
        "read R IY1 D\r\nread(2) R EH1 D # past, tense\r\n\r\n#sign S AY1 N\r\n",
        "read\tR IY1 D\nread(2)\tR EH1 D\n#sign\tS AY1 N\n",
        "read\tR IY1 D\nread\t0.4\t0.1\t1.0\t1.0\tR EH1 D\n#sign\t1\tS AY1 N\n",
        "read 1.0 R IY1 D\nread 0.25 R EH1 D\n#sign 1.0 S AY1 N\n",
    ],
    ids=["cmudict 0.7b", "cmudict.dict", "sphinx", "mfa", "kaldi"],
)
def test_a_lexicon_gives_its_words_and_their_phones(read, text):
    assert read(text) == PAIRS


def test_phones_may_have_marks_and_words_spaces(read):
    pairs = [("<unk>", "spn"), ("à jour", "a ʒ u ʁ"), ("tchin", "t͡ʃ ĩː n ʔ")]
    assert read("".join(f"{word}\t0.99\t{phones}\n" for word, phones in pairs)) == pairs


def test_a_faulty_line_is_named(read):
    with pytest.raises(UserError, match="line 61: not a word and its phones"):
        read("read  R IY1 D\n" * 60 + "reed\n")


@pytest.mark.parametrize("start", ["My words\n", "source\ttarget\n"])
def test_a_table_of_phones_keeps_its_title_and_its_header(read, start):
    assert read(start + "read(2)\tR EH1 D\n" * 4) == [("read(2)", "R EH1 D")] * 4


@pytest.mark.parametrize("line", ["Here is a line of prose", "R IY1 D", "我们 喜欢 猫"])
def test_one_side_of_a_corpus_is_no_lexicon(read, line):
    with pytest.raises(UserError, match="only one column"):
        read(f"{line}\n" * 9)
