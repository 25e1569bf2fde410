from dataclasses import replace

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.text.numbers import Notation, Values
from tests.scripted import ENGLISH, scripted

INTO = {language: scripted(languages=("en", language)) for language in ("fr", "de", "zh")}


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(list(INTO)))
def test_a_number_keeps_its_value_in_the_target_s_notation(value, language):
    english, wanted = (f"it is {format_decimal(value, locale=one)} here" for one in ("en", language))
    assert INTO[language].translate([english]) == [wanted]


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("It is $1,200.50, or 2.5kg at 1.5-2.5%.", "It is $1.200,50, or 2,5kg at 1,5-2,5%."),
        ("We open 1,250 of (3.5).", "We open 1.250 of (3,5)."),
        ("1,250", "1.250"),
        ("We open ≥1,000mg/1,250ml at 1:25,000.", "We open ≥1.000mg/1.250ml at 1:25.000."),
        *(
            (same, same)
            for same in ["Open Python 3.9 or 3.11 or version 2.0 at 5.30 pm.", "a 1.2.3 of x=1.5", "3.14159"]
        ),
    ],
)
def test_only_quantities_change_their_notation(english, german):
    assert INTO["de"].translate([english]) == [german]


def test_the_corpus_gives_the_notation_where_no_language_does():
    translator = scripted(replace(ENGLISH, decimals=(",", ".")), languages=(None, None))
    assert translator.translate(["it is 12 500,5 here"]) == ["it is 12,500.5 here"]


@pytest.mark.parametrize(
    ("english", "french", "are_equal"),
    [
        *[("0.125", "125", False), ("3.5", "5,3", False), ("-5", "5", False), ("1,250", "1,250", False)],
        *[
            ("1,250.50", "1\u202f250,5", True),
            ("17:45", "17 h 45", True),
            ("8:00", "8 h", True),
            ("42", "٤٢", True),
        ],
    ],
)
def test_numbers_are_compared_by_value(english, french, are_equal):
    assert (Values(Notation.of("en"))(english) == Values(Notation.of("fr"))(french)) == are_equal


def test_a_changed_number_gives_way_or_is_warned_of_unless_it_may_rightly_change():
    careless, choosing = scripted(swaps=[{"8": "2"}]), scripted(swaps=[{"8": "2"}, {}])
    texts = ["at 8 here", "at 8 p.m. here", "at 8pm", "the 18th century"]
    assert [one.warnings for one in careless.translate_detailed(texts)] == [["number"], [], [], []]
    assert choosing.translate(texts) == ["at 8 here", "at 2 p.m. here", "at 2pm", "the 12th century"]


def test_thousands_that_must_stay_are_warned_of_only_where_they_could_be_misread():
    texts = ["We open n=1,250 here.", "We open 12 500 here."]
    assert [one.warnings for one in INTO["fr"].translate_detailed(texts)] == [["number"], []]
    assert not INTO["zh"].translate_detailed(texts)[0].warnings
