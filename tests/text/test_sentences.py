from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scripted import CHINESE, ENGLISH, scripted, shown

ECHO = scripted()


def sentences(translator, text):
    return [one.source for one in translator.translate_detailed([text], protect=False)[0].sentences]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee paid $3.50.", "Was it fair?", "Yes!"],
        ['"A man sleeps.', 'Two women cook."'],
        ["(It rains.", "Dr. Lee's wet.)"],
        ['"Who is it?" she asked.'],
        ["J. R. Smith, e.g. Tom, is No. 5 in the U.S.", "The rest (Abs. Two) follows."],
        ["it is here.", "how are you?", "fine"],
    ],
)
def test_sentences_split_and_join_again(expected):
    text = " ".join(expected)
    assert (sentences(ECHO, text), ECHO.translate([text], protect=False)) == (expected, [text])


@pytest.mark.parametrize("language", ["de", "deu", "German", "Deutsch", "deu_Latn", "de-AT"])
def test_a_language_has_its_ordinals_however_it_is_spelled(language):
    expected = ["Sie kam z. B. am 3. Mai.", "Er ging."]
    assert sentences(scripted(languages=(language, "en")), " ".join(expected)) == expected


def test_the_target_s_script_decides_on_the_space_between_sentences():
    assert scripted(swaps=[{".": "。"}]).translate(["A cat. A dog.  A car."]) == ["A cat。A dog。  A car。"]
    assert scripted(CHINESE, [{"。": "."}]).translate(["猫很大。狗很大。"]) == ["猫很大. 狗很大."]
    assert sentences(scripted(CHINESE), "「猫很大。狗很大。」猫！") == ["「猫很大。", "狗很大。」", "猫！"]


@given(st.lists(st.sampled_from(["a", "car", "café", "here,", "%s"]), min_size=1, max_size=150).map(" ".join))
def test_a_sentence_past_the_limit_is_translated_in_parts(text):
    [found] = ECHO.translate_detailed([text])
    assert (found.text, found.source_truncated) == (text, False)


def test_only_a_sentence_that_is_too_long_is_cut_at_its_pauses():
    clause = "the red cat sees the red dog"
    assert shown(ECHO, f"{clause}, {clause}") == [f"{clause}, {clause}"]
    assert shown(ECHO, ", ".join([clause] * 9)) == [f"{clause},"] * 8 + [clause]
    assert len(shown(scripted(replace(ENGLISH, copies=True)), ", ".join([clause] * 3))) == 3
