"""What the survey learns of how a corpus writes."""

import pytest

from keras_s2s.corpora import Pair
from keras_s2s.trainer.planning.survey import survey

PLAIN = [Pair("Maria sees the very red cat.", "Maria voit le chat très rouge.")] * 300


def surveyed(*pairs, times=20, parent=None):
    """Each copy of a source differs, as a word of few different sentences is not listed."""
    copies = (
        Pair(source.replace(" ", " so" * count + " ", 1), target)
        for source, target in pairs
        for count in range(times)
    )
    return survey([*PLAIN, *copies], parent)


def test_the_alphabet_is_of_the_characters_that_the_sources_have_often_in_both_cases():
    pairs = [*PLAIN * 20, *[Pair("A café, too.", "Un café aussi.")] * 20, Pair("A ½ ñ.", "Un ½ ñ.")]
    alphabet = survey(pairs).alphabet
    assert set("éÉ,vV") <= set(alphabet) and set("½ñè").isdisjoint(alphabet)


def test_in_a_script_of_thousands_of_characters_even_a_rare_one_is_read():
    pairs = [*[Pair("猫看见了狗。", "The cat saw the dog.")] * 6000, Pair("鲸看见了½。", "The whale saw ½.")]
    alphabet = survey(pairs).alphabet
    assert "鲸" in alphabet and "½" not in alphabet


def test_an_abbreviation_is_a_word_that_mostly_has_a_stop_after_it():
    found = surveyed(("See Abs. two.", "Voir al. deux."), ("A cat. A dog.", "Un chat. Un chien."))
    assert found.abbreviations == ("Abs",)


def test_only_the_acronyms_that_targets_translate_are_listed():
    found = surveyed(("The EU sees the LED.", "L'UE voit la LED."))
    assert found.acronyms == ("EU",)


def test_capitals_on_a_common_word_only_stress_it():
    found = surveyed(("It is VERY red.", "C'est TRÈS rouge."), ("The RED is here.", "L'OMS est ici."))
    assert (found.stressed, found.acronyms) == (("VERY",), ("RED",))


def test_a_number_is_loose_before_the_words_after_which_targets_change_it():
    found = surveyed(
        ("At 8 p.m. we eat.", "À 20 heures on mange."),
        ("I see 8 cats.", "Je vois 8 chats."),
        ("At 9pm sharp.", "À 21 heures pile."),
    )
    assert found.loose == ("pm",)


@pytest.mark.parametrize(("times", "marks"), [(20, (".", ",")), (1, ("", ""))])
def test_each_side_has_its_decimal_mark_if_there_are_examples_enough(times, marks):
    assert surveyed(("It is 3.5 of 1,000.", "C'est 3,5 sur 1.000."), times=times).decimals == marks


def test_a_language_s_own_quotation_marks_win_over_somewhat_more_straight_ones():
    straight, own = ('Say "cat".', 'Dis "chat".'), ('Say "cat".', "Dis « chat ».")
    assert surveyed(straight, straight, own).quotes == ("«\xa0", "\xa0»")
    assert surveyed(straight).quotes == ('"', '"')


@pytest.mark.parametrize(
    ("source", "kept", "changed", "kind"),
    [
        ("I see 12 cats.", "Je vois 12 chats.", "Je vois douze chats.", "number"),
        ("I see a_b.txt here.", "Je vois a_b.txt ici.", "Je vois un fichier ici.", "machine"),
        ("I see <b>it</b>.", "Je <b>le</b> vois.", "Je le vois.", "tag"),
        ("I see {it} here.", "Je vois {it} ici.", "Je vois {le} ici.", "placeholder"),
    ],
)
def test_a_kind_is_left_to_the_model_only_where_targets_rewrite_it(source, kept, changed, kind):
    assert kind not in surveyed((source, kept)).rewritten
    assert kind in surveyed((source, changed)).rewritten


def test_a_few_slips_of_the_pen_do_not_give_machine_text_to_the_model():
    assert surveyed(("I see.it is red.", "Je vois. C'est rouge."), times=5).rewritten == ()


def test_fine_tuning_adds_to_the_parent_s_habits_and_keeps_what_it_carries():
    parent = surveyed(("The EU is 3.5 km², see Abs. two.", "L'UE fait 3,5 km², voir al. deux."))
    child = surveyed(("The UN has 12 cafés.", "L'ONU a douze cafés."), parent=parent)
    assert (child.acronyms, child.abbreviations, child.decimals) == (("EU", "UN"), ("Abs",), (".", ","))
    assert set("²é") <= set(child.alphabet) and child.rewritten == parent.rewritten == ()
