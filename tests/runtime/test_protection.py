"""What holds whatever the model writes. `tests/test_shipped_model.py` has what a model must learn."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import Translator, UserError
from keras_s2s.runtime import Limits
from keras_s2s.text import marks
from tests.scripted import ENGLISH, LEXICON, scripted, shown

SPANS = ["%s", "%1$d", "{name}", "{{user}}", "https://example.org/a?b=1", "ana@example.org", "`ls`", "👍🏽"]


@pytest.fixture(scope="module")
def released_translator():
    """Its model has not learned stand-ins."""
    return Translator.load(Path(__file__).parents[1] / "formats/v1/onnx")


@pytest.fixture(scope="module", params=["onnx", "released"])
def any_model(request):
    return request.getfixturevalue(f"{request.param}_translator")


@given(st.lists(st.sampled_from([*SPANS, *["the", "cat", "sees", "Zoë", "dog.", "12"] * 2]), max_size=14))
def test_each_span_comes_out_as_often_as_it_went_in(any_model, words):
    [output] = any_model.translate([" ".join(words)])
    assert [output.count(span) for span in SPANS] == [words.count(span) for span in SPANS]
    assert not re.search("[\ufdd0-\ufdef]", output)


def test_more_spans_than_there_are_stand_ins_or_tokens_all_come_out(any_model):
    spans = [f"{{{number}}}" for number in range(90)]
    few, many = any_model.translate([" cat ".join(spans[:12]), " cat ".join(spans)])
    assert sorted(re.findall(r"\{\d+\}", few)) == sorted(spans[:12])
    assert sorted(re.findall(r"\{\d+\}", many)) == sorted(spans)


def test_a_span_takes_its_place_in_every_runtime(translator):
    assert translator.translate(["the {name} sees a dog.", "the <b>%s</b> likes summer."]) == [
        "le {name} voit un chien.",
        "le <b>%s</b> aime été.",
    ]


@pytest.mark.parametrize(
    "layout",
    [
        *["    {}", "\t{}  ", "- {}", "  * {}", "• {}", "12. {}", "2) {}", "## {}", "> > {}", "- [x] {}"],
        *[
            "“{}”",
            '"{0} {0}"',
            "({})",
            "{} 🙂",
            "{0}\n\n  {0}\r\n",
            "{0}  {0}",
            "<p>{0}</p><p><i>{0}</i></p>",
        ],
        *["<!-- a > b --> {}", '<?xml version="1.0"?>{}', "{0}[^1] {0}[12]", "{{% if a %}}{}{{% endif %}}"],
        *["{0}\\n{0}", "| {0} | {0} |\n|---|---|\n|{0}| 3 |"],
    ],
)
def test_layout_is_kept(any_model, layout):
    assert any_model.translate([layout.format("the cat sees a dog.")]) == [
        layout.format("le chat voit un chien.")
    ]


def test_a_line_with_no_letters_is_kept_and_scores_0(any_model):
    lines = ["", "  ", "---", "* * *", "3.14159", "(1)", "§", "👍", "https://example.org"]
    found = any_model.translate_detailed(lines)
    assert [(one.text, one.hypotheses[0].score, one.warnings) for one in found] == [
        (line, 0, []) for line in lines
    ]


def test_pasted_characters_change_nothing(any_model):
    pasted, plain = any_model.translate_detailed(
        ["\u200ethe c\xadat\u200b sees\xa0a ﬁsh.", "the cat sees a fish."]
    )
    assert pasted.hypotheses == plain.hypotheses


def test_a_plain_sentence_is_searched_as_it_is_without_protection(any_model, unseen_pairs):
    sources = [source for source, _ in unseen_pairs]
    assert any_model.translate(sources) == any_model.translate(sources, protect=False)


def test_an_output_that_repeats_itself_gives_way_to_the_next_in_the_beam():
    translator = scripted(swaps=[{"▁cat": "▁the", "▁dog": "▁we"}, {}])
    texts = ["the cat is red.", "a cat is red.", "the red red car.", "we dog"]
    assert translator.translate(texts) == ["the cat is red.", "a the is red.", "the red red car.", "we we"]
    [unprotected] = translator.translate_detailed(texts[:1], protect=False)
    assert (unprotected.text, unprotected.warnings) == ("the the is red.", ["repeats"])


def test_a_pattern_protects_more_and_false_protects_nothing(onnx_translator):
    assert onnx_translator.translate(["the big cat sees a dog."], protect="big cat") == [
        "le big cat voit un chien."
    ]
    [unprotected] = onnx_translator.translate(["  the cat.\t"], protect=False)
    assert unprotected == "le chat."


def test_capitals_come_back_as_capitals(translator):
    for protect in (True, False):
        assert translator.translate(["THE CAT LIKES SUMMER."], protect=protect) == ["LE CHAT AIME ÉTÉ."]


def test_a_span_keeps_its_case_in_a_text_of_capitals(onnx_translator):
    assert onnx_translator.translate(["THE CAT SEES {name}."]) == ["LE CHAT VOIT {name}."]


def test_each_sentence_gets_the_line_s_language_tag(released_translator):
    [text] = released_translator.prepare([">>fr<< the cat. a dog."])
    sources = released_translator.tokenizer.decode(segment.source for segment in text.segments)
    assert sources == [">>fr<< the cat.", ">>fr<< a dog."]


def test_warnings_name_the_fault_and_one_summary_names_the_lines(onnx_model, released_translator, caplog):
    short = Translator.load(onnx_model, limits=Limits(max_tokens=3))
    assert [
        one.warnings for one in short.translate_detailed(["a cat.", "the cat sees a dog."], split=False)
    ] == [
        [],
        ["cut"],
    ]
    [doubled] = Translator.load(onnx_model).translate_detailed(
        ["a cat."], prefixes=["le chat voit le chat voit"]
    )
    assert "repeats" in doubled.warnings
    [lost] = released_translator.translate_detailed(["the cat sees 4711."], protect=False)
    assert "number" in lost.warnings

    short.translate(["a cat.", *["the cat sees a dog."] * 5], split=False)
    [summary] = caplog.messages
    assert summary.startswith("check 5 of 6 lines: 5 cut at the token limit")
    assert summary.endswith("(lines 2, 3, 4, ...)")


def test_a_term_that_the_model_leaves_out_is_forced_in_with_a_warning(onnx_translator):
    [found] = onnx_translator.translate_detailed(["the cat sees a dog."], glossary={"cat": "Ω猫ж"})
    assert (found.text, found.warnings) == ("le Ω猫ж voit un chien.", ["forced"])


@pytest.mark.parametrize("symbol", ["£", "§", "©", "\ue000"])
def test_a_symbol_that_the_model_has_never_read_is_a_span(onnx_translator, symbol):
    [found] = onnx_translator.translate_detailed([f"▪ the {symbol} sees a dog."])
    assert (found.text, found.warnings) == (f"▪ le {symbol} voit un chien.", [])


def test_a_term_that_starts_a_sentence_takes_its_capital_unless_it_has_one_inside():
    glossary, forgetful = {"cat": "matou", "dog": "iPhone"}, scripted(swaps=[{"m": "", "P": ""}])
    found = forgetful.translate(["Cat is here.", "cat is here.", "Dog is here."], glossary=glossary)
    assert found == ["Matou is here.", "matou is here.", "iPhone is here."]


@pytest.mark.parametrize("glossary", [{"cat": float("nan")}, ["en", "fr"], [("cat", "chat", "noun")]])
def test_an_entry_that_is_not_two_phrases_is_refused(onnx_translator, glossary):
    with pytest.raises(UserError, match="give a source phrase and a target phrase"):
        onnx_translator.translate(["the cat."], glossary=glossary)


def test_a_span_that_lands_against_a_word_gets_a_space_unless_it_touched_one():
    translator = scripted(swaps=[{"▁": ""}])
    assert translator.translate(["a %s.", "a file%s.", "a cat'%s."]) == ["a %s.", "a file%s.", "a cat'%s."]


def test_an_export_whose_search_keeps_no_stand_ins_still_gives_each_span_once_and_tags_nested():
    first, second = marks.SLOTS[:2]
    careless = scripted(
        swaps=[{second: first, marks.OPENERS[0]: marks.CLOSERS[0], marks.CLOSERS[0]: marks.OPENERS[0]}]
    )
    doubled, crossed = careless.translate_detailed(["a %s or %d.", "a <b>red</b> car."])
    assert (doubled.text, doubled.warnings) == ("a %s or . %d", ["forced"])
    assert (crossed.text, crossed.warnings) == ("a <b>red</b> car.", ["forced"])


def test_a_model_without_stand_ins_translates_the_parts_between_spans():
    translator = scripted(swaps=[{"▁sees": "."}], marks=False)
    assert shown(translator, "the %s is <b>red</b>, we see.") == ["the", "is", "red", "we see."]
    assert translator.translate(["it sees %s now"]) == ["it %s now"]


def test_capitals_follow_the_target_language():
    assert scripted(languages=("en", "tr")).translate(["IT IS IN"]) == ["IT İS İN"]


def test_a_text_has_the_confidence_of_its_least_sure_sentence():
    [found, empty] = scripted().translate_detailed(["- A cat.  A dog.", "---"])
    sure, unsure = found.sentences
    assert [(one.text, one.start, one.warnings) for one in found.sentences] == [
        ("A cat.", 2, []),
        ("A dog.", 10, ["unsure"]),
    ]
    assert (
        found.confidence == unsure.confidence < ENGLISH.unsure_below < sure.confidence < empty.confidence == 1
    )
    assert (found.to_json()["confidence"], found.warnings) == (unsure.confidence, ["unsure"])


def test_a_word_level_model_folds_case_takes_words_one_by_one_and_warns_of_what_it_never_saw():
    translator = scripted(LEXICON, marks=False)
    assert shown(translator, " CHAT  Chien ") == ["chat", "chien"]
    found = translator.translate_detailed([" Chat chien ", "кот"])
    assert (found[0].text, [one.warnings for one in found]) == ("chat chien", [[], ["unreadable"]])


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Fifteen is here.", "fifteen is here."),
        ("Été", "été"),
        ("Fifteen Or A Cat", "fifteen or a cat"),
        ("Cat is here.", "Cat is here."),  # The model has a piece for it.
        ("Fifteen Smith is here.", "Fifteen Smith is here."),
        ("Fifteens is here.", "Fifteens is here."),
    ],
)
def test_a_first_word_that_is_rare_with_a_capital_is_read_without_and_gets_it_back(text, read):
    assert shown(scripted(), text) == [read]
    assert scripted().translate([text]) == [text[0] + read[1:]]


def test_a_model_that_has_not_learned_to_start_in_lower_case_reads_the_capital():
    assert shown(scripted(marks=False), "Fifteen is here.") == ["Fifteen is here."]
    assert shown(scripted(), "Fifteen is here.", protect=False) == ["Fifteen is here."]


@pytest.mark.parametrize("text", ["Fifteen DeWitt is here.", "Fifteen <b>Smith</b> is here."])
def test_a_first_word_keeps_its_capital_before_what_may_hide_a_surname(text):
    assert shown(scripted(), text)[0].startswith("Fifteen ")


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("voiture", "Voiture"),
        ("¿qué?", "¿Qué?"),
        ("« voiture »", "« Voiture »"),
        (f"{marks.OPENERS[0]} voiture {marks.CLOSERS[0]}", "<b>Voiture</b>"),
        ("iPhone volé", "iPhone volé"),
        ("5e", "5e"),
        ("მანქანა", "მანქანა"),
    ],
)
def test_the_capital_comes_back_to_the_first_word_if_that_can_take_one(output, text):
    source = "Fifteen a <b>cat</b>" if "<b>" in text else "Fifteen a cat"
    [prepared] = scripted().prepare([source], glossary={"cat": "iPhone"} if "iPhone" in text else None)
    assert prepared.segments[0].restored(output) == text
