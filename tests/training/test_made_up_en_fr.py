import random
import re
from pathlib import Path

import pytest

from keras_s2s import Translator
from training.first_words_en_fr import short_pairs
from training.tags_en_fr import tagged
from training.times_en_fr import varied

ROMAN = {"X": 10, "V": 5, "I": 1}


def test_each_new_time_is_the_same_on_both_clocks_and_the_sentence_keeps_one_stop():
    found = list(varied([("We eat at 8 p.m.", "Nous mangeons à 20 heures.")]))
    assert len(set(found)) > 50
    for source, target in found:
        hour, minutes, half = re.fullmatch(r"We eat at (\d+)[:.]?(\d\d)? ?([ap])\.?m\.", source).groups()
        hour = int(hour) + 12 * (half == "p")
        time = f"{hour} h {minutes}" if minutes else "1 heure" if hour == 1 else f"{hour} heures"
        assert target == f"Nous mangeons à {time}."


def test_each_new_century_is_the_same_in_roman_numerals():
    found = list(varied([("In the nineteenth century.", "Au XIXe siècle.")] * 2))
    assert len(set(found)) == 12
    for source, target in found:
        number = re.fullmatch(r"In the (1\d|20(?=th)|21(?=st))(?:th|st) century\.", source)[1]
        numeral = re.fullmatch("Au ([XVI]+)e siècle.", target)[1]
        assert sum(map(ROMAN.get, numeral)) - 2 * len(re.findall("I[VX]", numeral)) == int(number)


@pytest.mark.parametrize(
    "pair",
    [
        ("At 8 o'clock in the morning.", "À 8 heures du matin."),
        ("From 8 a.m. to 5 p.m.", "De 8 heures à 17 heures."),
        ("It took two hours.", "Il a fallu deux heures."),
    ],
)
def test_a_pair_that_another_time_would_make_untrue_is_left_out(pair):
    assert not list(varied([pair]))


def test_a_phrase_has_one_form_on_both_sides_and_comes_from_the_first_corpus_that_has_it():
    own = [("thanks", "merci"), ("and you?", "et vous ?")]
    sentences = [("Thanks!", "Grâce !"), ("Tom ran.", "Tom a couru."), ("It is far too long.", "Trop long.")]
    forms = [
        ("thanks", "merci"),
        ("thanks.", "merci."),
        ("thanks!", "merci !"),
        ("and you", "et vous"),
        own[1],
    ]
    forms += [(english.capitalize(), french.capitalize()) for english, french in forms]
    found = {pair for seed in range(9) for pair in short_pairs([own, sentences], seed)}
    assert found == {*forms, ("Tom ran", "Tom a couru"), sentences[1]}


def test_tags_go_around_words_and_those_of_the_plain_translation():
    shipped = Translator.load(Path(__file__).parents[2] / "saved_models/en-fr")
    pairs = list(tagged(shipped, ["The dog eats the bread."] * 5, random.Random(0)))
    plain = [re.sub("</?b>", "", target) for _, target in pairs]
    assert plain == shipped.translate(["The dog eats the bread."]) * 15
    counts = [[len(re.search("<b>.*</b>", text)[0].split()) for text in pair] for pair in pairs]
    assert sum(ours == theirs for ours, theirs in counts) >= 12
