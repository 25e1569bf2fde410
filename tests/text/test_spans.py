import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import UserError
from keras_s2s.text import marks
from keras_s2s.text.spans import compile_patterns, protected_spans


def spans_of(text, unprotected=(), patterns=()):
    return [text[span.start : span.end] for span in protected_spans(text, unprotected, patterns)]


@pytest.mark.parametrize(
    "span",
    [
        *["%s", "%1$d", "%(user)s", "%.2f", "%-10s", "%lld", "%@", "%1", "%PATH%", "&nbsp;"],
        *["{}", "{0}", "{name!r:>10}", "{{ user.name }}", "${HOME}", "$USER", "%{count}", "<%= name %>"],
        "{count, plural, one {# file} other {# files}}",
        *["https://example.org/a_(b)?c=1&d=2#e", "www.example.org", "example.org/help"],
        *["ana.b+c@mail.example.org", "@blue_fox", "#topic"],
        *["/etc/hosts", "~/.config/app.toml", "C:\\Users\\ana", "../src", "notes.txt"],
        *["`ls -l`", "<code>x = 1</code>", "<br/>", "AB-1234", "max_size", "--dry-run"],
        *["🙂", "👍🏽", "❤️", "👩‍👩‍👧", "🇫🇷", "1️⃣"],
    ],
)
@pytest.mark.parametrize("frame", ["Open {} now.", "Open {}.", "(See {}, please)", "“See {}”"])
def test_a_span_is_found_whole_and_without_the_punctuation_around_it(span, frame):
    assert spans_of(frame.format(span)) == [span]


@pytest.mark.parametrize(
    "text",
    [
        "It rose 50% since May, to $20.",
        "He and/or she came at 5 p.m., e.g. on 3/4/2020.",
        "If a < b and b > c, then 2 * 3 is 6.",
        "AT&T is in the U.S.A.",
        "Prices vary*",
        "Wait... what -- really?",
    ],
)
def test_prose_has_none(text):
    assert spans_of(text) == []


def test_a_span_ends_where_text_without_spaces_starts():
    assert spans_of("请写信到ana@example.org或打开{name}吧") == ["ana@example.org", "{name}"]


def test_a_tag_that_nothing_closes_stands_for_a_word():
    roles = [span.role for span in protected_spans("Press <Enter> or <b>this</b><br>", (), ())]
    assert roles == [marks.WORD, marks.OPEN, marks.CLOSE, marks.BREAK]


def test_a_kind_that_the_corpus_rewrites_is_left_alone():
    assert spans_of("Mail ana@example.org about %s", ("address", "path")) == ["%s"]


def test_a_pattern_adds_a_kind_and_joins_what_it_overlaps():
    patterns = compile_patterns([r"Acme \S+", "x*"])
    assert spans_of("Ask Acme {name} today", patterns=patterns) == ["Acme {name}"]
    with pytest.raises(UserError, match="not a regular expression"):
        compile_patterns(["("])


@given(st.text("ab %s{}<>/*_`@.$[]()🙂\n", max_size=30))
def test_spans_are_in_order_and_never_overlap(text):
    edges = [edge for span in protected_spans(text, (), [re.compile("a+b")]) for edge in span[:2]]
    assert edges == sorted(edges)


@pytest.mark.parametrize("quoted", ["'%s'", '"{name}"', "‘/etc/hosts’", "“%1$s”", "«%d»"])
def test_quotation_marks_around_a_span_alone_are_part_of_it(quoted):
    assert spans_of(f"Cannot open {quoted} ({quoted}), or {quoted}.") == [quoted] * 3


def test_apostrophes_and_the_ends_of_other_quotations_are_not():
    assert spans_of("""l'%s's "a"%d"b" '%i".""") == ["%s", "%d", "%i"]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *[('<a title="a > b">', "</a>"), ("<a href='<%= url %>'>", "</a>")],
        *[("[", "](https://example.org/a_(b))"), ("[", '](a.md "A title")'), ("[", "][1]")],
        *[("**_", "_**"), ("*", "*")],
    ],
)
def test_a_pair_of_tags_is_found_whatever_it_holds(opening, closing):
    text = f"Set {opening}the max_size here{closing} now."
    found = [(text[start:end], role) for start, end, role, _ in protected_spans(text, (), ())]
    assert found == [(opening, marks.OPEN), ("max_size", marks.WORD), (closing, marks.CLOSE)]


def test_code_may_hold_angle_brackets():
    code = ["<code>a < b</code>", "<pre><b>the cat</b></pre>"]
    assert spans_of(" or ".join(code)) == code
