import pytest

from keras_s2s.text.casing import Casing, usual_spellings

CORPUS = ["Where is the train to Paris?", "So I see where the NATO train is.", "It is very été in İzmir."]
CASING = Casing(" ".join(usual_spellings(CORPUS)))


@pytest.mark.parametrize(
    ("typed", "ordinary"),
    [
        ("WHERE IS THE TRAIN TO PARIS?", "Where is the train to Paris?"),
        ("Where Is The NATO Train?", "Where is the NATO train?"),
        ("SO I SEE ÉTÉ IN İZMIR", "So I see été in İzmir"),
        ("I SEE ZBIGNIEW.", "I see Zbigniew."),
        ("It is VERY XKCD.", "It is very XKCD."),
        ("where is the Train?", "where is the Train?"),
        ("I", "I"),
    ],
)
def test_words_get_the_spelling_that_the_corpus_has(typed, ordinary):
    assert CASING.ordinary(typed) == ordinary


def test_a_word_that_is_often_in_lower_case_is_no_name():
    texts = ["In this House."] * 6 + ["In my house."] * 4 + ["For Tom."] * 9 + ["A tom."]
    assert {"house", "Tom"} <= set(usual_spellings(texts))


def test_a_corpus_that_changes_case_has_it_left_alone():
    assert Casing("").ordinary("WHERE IS IT?") == "WHERE IS IT?"
