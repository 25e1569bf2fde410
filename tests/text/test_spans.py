"""What the model reads of a text. The scripted model writes just that, and the rest must come back."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import UserError
from keras_s2s.text.masking import Masked
from tests.scripted import CHINESE, ENGLISH, WORDS, scripted, shown

ECHO = scripted(languages=("en", "en"))
# It writes no stand-in, and none of the signs that might be left to it.
FORGETFUL = scripted(swaps=[dict.fromkeys([*ECHO.tokenizer.stand_ins.all, *"%$/&-()"], "")])
SPANS = [
    *["%s", "%1$d", "%(user)s", "%.2f", "%-10s", "%lld", "%@", "%1", "%PATH%", "&lt;", "%<name>s", "$1"],
    *["{}", "{0}", "{name!r:>10}", "{{ user.name }}", "${HOME}", "$USER", "%{count}", "<%= name %>"],
    *["%count%", "%,d", "%1!s!", ":name", ":smile:", "__NAME__", "$t(x)", "@string/x", "KEY=value"],
    *["''{title}''", "'%s'", "[[a name]]", "[name]", "*|NAME|*", "<<name>>", "f(a, b)", 'title="a b"'],
    *["https://example.org/a_(b)?c[d]=1&e=2#f", "https://a.org/می\u200cخواهم", "www.example.org", "news.fr"],
    *["ana.b+c@mail.example.org", "@blue_fox", "#new-house", "550e8400-e29b-41d4-a716-446655440000"],
    *["/etc/hosts", "~/.config/app.toml", r"C:\Program Files\Common Files\a", "../src", "/usr/c++/vector"],
    *[
        "`ls -l`",
        "`%s'",
        "<code>a < b</code>",
        "<pre><b>the cat</b></pre>",
        "<img/>",
        "<Enter>",
        "List<String>",
    ],
    *['<span translate="no">the <b>red</b> cat</span>', '<i class="a notranslate">the cat</i>'],
    *["AB-1234", "max_size", "--dry-run", "192.168.0.1", "4.3.12", "2024-03-18", "-5", "007", "123456"],
    *["東京", "Москва это город", "Hương", "m²", "£", "©", "\ue000", "\ufdd0", "x < 5", "> 3"],
    *["LED", "iPhone", "TCP/IP", "<b>%s</b>"],
]


@pytest.mark.parametrize("frame", ["Open {} now.", "Open {}.", "We open (not {}, here) it"])
def test_a_span_is_found_whole_and_without_the_punctuation_around_it(frame):
    texts = [frame.format(span) for span in SPANS]
    assert {text: shown(ECHO, text) for text in texts} == {text: [frame.format("□")] for text in texts}
    assert ECHO.translate(texts) == texts


@pytest.mark.parametrize(
    "text",
    [
        "It rose 50% since May, to $20.",
        "He and/or she came at 5 p.m., e.g. on the 19th, at 17:45.",
        "The file(s) of a 5-star café, in the mid-1990s, don't open.",
        "Wait... what -- really?! Terms & conditions",
        "The EU and the US",
    ],
)
def test_prose_has_none(text):
    assert " ".join(shown(ECHO, text)) == text


def test_a_possessive_is_read_and_a_fraction_stays_before_what_it_counts():
    assert shown(ECHO, "Open AB-12's file and 東京’s.") == ["Open □'s file and □’s."]
    assert shown(ECHO, "Open 1½ files, or ½.") == ["Open", "files, or □."]


@given(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=5),
    st.text(
        st.characters(categories=["L", "M", "N", "P", "S", "Co"], codec="utf-8")
        | st.sampled_from("%$#@{}<>/_=a1"),
        max_size=6,
    ),
    st.sampled_from("§ж猫^"),
    st.data(),
)
def test_any_run_that_is_not_prose_comes_out_exactly_once(words, rest, sign, data):
    run = f"{sign}{rest}{sign}".replace("\ufffd", "")
    words.insert(data.draw(st.integers(0, len(words))), run)
    assert FORGETFUL.translate([" ".join(words) + "."])[0].count(run) == 1


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *[('<a title="a > b">', "</a>"), ("<a href='<%= url %>'>", "</a>"), ("<0>", "</0>"), ("[b]", "[/b]")],
        *[("[", "](https://example.org/a_(b))"), ("[", '](a.md "A title")'), ("[", "][1]"), ("[", "]")],
        *[("**", "**"), ("*", "*"), ("_", "_"), ("~~", "~~")],
    ],
)
def test_a_pair_of_tags_is_found_whatever_it_holds(opening, closing):
    text = f"Set {opening}the max_size here{closing} now."
    assert (shown(ECHO, text), ECHO.translate([text])) == (["Set ‹the □ here› now."], [text])


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (
            "<a>Home</a> <a>My account</a><button>Sign out</button> | <a>Help</a>",
            ["Home", "My account", "Sign out", "Help"],
        ),
        ("A <b>red</b> <i>car</i> here", ["A ‹red› ‹car› here"]),
        ("Good job 👍🏽 see you :) soon", ["Good job", "see you", "soon"]),
        ("Terms &amp; caf&eacute;s don&#39;t", ["Terms & cafés don't"]),
        ("--all     Open it", ["Open it"]),
        ("Run the command::", ["Run the command"]),
        ("<b>The cat. A</b> dog", ["The cat.", "A", "dog"]),
        ("It is VERY red, IS NOT open it NOW", ["It is ‹very› red, ‹is not› open it ‹now›"]),
        ("Open NOW USB files", ["Open ‹now› □ files"]),
        ("It is here—we open it...now", ["It is here", "we open it", "now"]),
        ("Name\tthe file", ["Name", "the file"]),
        ("Open 'the cat's file' here", ["Open ‹the cat's file› here"]),
        ("Open <b>the file </b>here", ["Open ‹the file›here"]),
        ("Open docs\\notes.txt or %HOME%\\new here", ["Open □ or □ here"]),
        ("Open LibreOffice 5.0 ▸ the file", ["Open □", "the file"]),
        ("Type “)” here", ["Type □ here"]),
    ],
)
def test_markup_and_signs_are_read_for_what_they_mean(text, read):
    assert shown(ECHO, text) == read
    assert ECHO.translate([text])[0].replace("«\xa0)\xa0»", "“)”") == text.replace("&eacute;", "é")


def test_two_words_in_title_case_are_a_name_unless_the_second_is_very_short():
    assert [shown(ECHO, text) for text in ("Open It", "Open Here")] == [["Open it"], ["Open Here"]]


def test_what_may_be_words_is_carried_with_a_warning():
    found = ECHO.translate_detailed(
        ["We GET it.", "A {n, plural, one {# cat} other {# cats}} here.", "A LED."]
    )
    assert [one.warnings for one in found] == [["untranslated"], ["untranslated"], []]


def test_quotation_marks_inside_a_sentence_match_in_the_corpus_s_style():
    texts = ['We see, "It is red."', "Open “%s” now.", '"It is red."', "Open '%s' now."]
    assert ECHO.translate(texts) == ["We see, «\xa0It is red.\xa0»", "Open «\xa0%s\xa0» now.", *texts[2:]]


def test_a_script_without_spaces_is_read_and_its_spans_end_where_it_starts():
    chinese = scripted(CHINESE, languages=("zh", "zh"))
    text = "请看ana@example.org和{name}，猫很大。狗很大！"
    assert (shown(chinese, text), chinese.translate([text])) == (["请看□和□，猫很大。", "狗很大！"], [text])


def test_what_the_corpus_rewrites_is_left_to_the_model():
    translator = scripted(replace(ENGLISH, rewritten=("machine", "number", "placeholder")))
    assert shown(translator, "It is 1,250.5 or 2/3/4 and %s, not 東京.") == [
        "It is 1,250.5 or 2/3/4 and %s, not □."
    ]
    assert shown(translator, "42") == ["42"]


def test_a_pattern_adds_a_kind_and_joins_what_it_overlaps():
    assert shown(ECHO, "Ask Acme {name} now", protect=[r"Acme \{", r"\{\w+\}", "x*"]) == ["Ask □ now"]
    with pytest.raises(UserError, match="not a regular expression"):
        ECHO.translate(["a"], protect="(")


@given(st.text("aaAé  '’-,.?猫", max_size=8))
def test_no_rule_changes_a_text_that_has_no_signs(text):
    rules = ECHO.directions.rules[0]
    if not rules.has_signs(text):
        assert Masked(text).apply([*rules.spans, *rules.sentences, *rules.layout]).text == text
