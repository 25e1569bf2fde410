"""What holds for any document: only its words change, whatever the model writes."""

import gzip
import json
import re
import sys
from html.parser import HTMLParser
from importlib import metadata
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from keras_s2s import UserError
from tests.documents.translating import capitals, doubts, opened, translated, word_by_word

WORDS = ["the", "Cat", "sees", "café", "東京", "🙂", "it's", "1,250", "now.", "a-b"]
MARKUP = ["*", "**", "_", "`", "[x](y)", "](", "<b>", "</p>", "<!--", "&amp;", "\\", '"', "'", "\n\n", "# "]
MARKUP += ["- ", "1. ", "|", "-->", "{x}", "!", "~~", "    ", "> ", "===", ":", "<7/>", "\0", "\u2028"]

words = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)


def joined(*templates, separators=(" ",), inner=words):
    one = st.builds(lambda template, text: template.replace("@", text), st.sampled_from(templates), inner)
    parts = st.lists(st.tuples(st.sampled_from(separators), one), min_size=1, max_size=4)
    return parts.map(lambda pairs: "".join(text for pair in pairs for text in pair)[len(pairs[0][0]) :])


INLINE = [
    "@",
    "@",
    "*@*",
    "**@**",
    "`@`",
    "[@](u)",
    "![@](u)",
    "[ref]",
    "[@][ref]",
    "<kbd>@</kbd>",
    r"\*@",
    "&lt;@",
]
BLOCKS = [
    "@",
    "## @",
    "- @\n- more",
    "> @\n> more",
    "```\n@\n```",
    "    @",
    "| @ |\n|-|\n| cell |",
    "<p>@</p>",
]
TAGS = [
    "@",
    "@",
    "<b>@</b>",
    "<a href=u title='a tip'>@</a>",
    "<img alt=cat>",
    "<code>@</code>",
    "<br>",
    "&lt;@",
]
ELEMENTS = [
    "<p>@</p>",
    "<ul><li>@<li>more</ul>",
    "<pre>@</pre>",
    "<script>@</script>",
    "<div translate=no>@</div>",
]
lines = joined("@", "- @", "<i>@</i>", "@ <b>x</b> y", r"{\an8}@", "♪ @ ♪", "@...", separators=["\n"])
cues = joined("1\n00:00:01.000 --> 00:00:01.000\n@\n", separators=["\n"], inner=lines)
messages = joined("@", "{{name}}", "<1>@</1>", '"@"', "{n, plural, one{# @} other{@}}", separators=" \n")
values = st.recursive(messages | st.integers(), lambda inner: st.lists(inner, max_size=3), max_leaves=4)
DOCUMENTS = {
    "a.md": joined(*BLOCKS, separators=["\n\n"], inner=joined(*INLINE)).map(
        lambda text: f"{text}\n\n[ref]: u"
    ),
    "a.html": joined(*ELEMENTS, separators=["", "\n"], inner=joined(*TAGS, separators=[" ", "\n  "])),
    "a.srt": cues,
    "a.vtt": cues.map("WEBVTT\n\nNOTE a note\n\n{}".format),
    "a.json": st.builds(json.dumps, st.dictionaries(words, values, max_size=3), ensure_ascii=st.booleans()),
}


def markdown_tree(text):
    """By another parser than the one that the package uses."""
    tree = []
    for block in MarkdownIt().enable(["table", "strikethrough"]).parse(text):
        marks = [
            (one.type, one.content * (one.type != "image"), one.attrs.get("href") or one.attrs.get("src"))
            for one in block.children or ()
            if one.type not in ("text", "softbreak") and not re.fullmatch("<a id=.*|</a>", one.content)
        ]
        tree.append(sorted(marks) if block.type == "inline" else (block.type, block.info, block.content))
    return tree


def html_tree(text):
    events, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: events.append((tag, [name for name, _ in attributes]))
    parser.handle_endtag = parser.handle_comment = events.append
    parser.feed(text)
    return events, re.findall(r"(?s)<(pre|script|code|div)(.*?)</\1>", text)


def cue_tree(text):
    return [(cue.split("\n")[:2], set(re.findall(r"\{|-->", cue))) for cue in text.split("\n\n")]


def json_tree(text):
    def shape(value):
        if isinstance(value, str):
            return re.findall(r"[{}<>]", value)
        return list(map(shape, value)) if isinstance(value, list) else value

    return [(key, shape(value)) for key, value in json.loads(text).items()]


TREES = {
    "a.md": markdown_tree,
    "a.html": html_tree,
    "a.srt": cue_tree,
    "a.vtt": cue_tree,
    "a.json": json_tree,
}


def writing(signs):
    signs = cycle(signs)
    return word_by_word(lambda word: f"{next(signs)}{word}é{next(signs)}")


@pytest.mark.parametrize("name", DOCUMENTS)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_translator_that_returns_its_input_gives_the_same_bytes(name, data, line_end, encoding):
    content = data.draw(DOCUMENTS[name]).replace("\n", line_end).encode(encoding)
    assert translated(name, content, lambda text: text) == content
    # Nor does anything but letters change where every piece is written anew.
    shouted = translated(name, content, capitals).decode(encoding)
    signs = [
        re.sub(r"\[ref\]|\\u....|[^\W\d]|[\s\"'’\\]", "", text, flags=re.I)
        for text in (shouted, content.decode(encoding))
    ]
    assert sorted(signs[0]) == sorted(signs[1])


@pytest.mark.parametrize("name", DOCUMENTS)
@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.data(), st.lists(st.sampled_from(["", *MARKUP]), min_size=1, max_size=5))
def test_what_the_model_writes_never_becomes_markup(name, data, signs):
    source = data.draw(DOCUMENTS[name])
    assert TREES[name](translated(name, source, writing(signs))) == TREES[name](source)


def test_twenty_real_readmes_keep_their_bytes_and_their_trees():
    described = (one.metadata for one in metadata.distributions())
    readmes = {
        one["Name"]: one.get_payload()
        for one in described
        if "markdown" in one.get("Description-Content-Type", "")
    }
    chosen = [text for _, text in sorted(readmes.items()) if 2000 < len(text or "") < 20_000][:20]
    assert len(chosen) == 20
    for text in chosen:
        content = text.replace("\n", "\r\n").encode("utf-8-sig")
        assert translated("a.md", content, lambda text: text) == content
        assert "markup" not in doubts("a.md", text)
        for translate in (capitals, writing(MARKUP)):
            output = translated("a.md", text, translate)
            assert output != text and markdown_tree(output) == markdown_tree(text)


@pytest.mark.parametrize("translation", ["Un chat", "</1>Un<1> chat", "<1></1>", ""])
def test_a_translation_that_loses_a_tag_or_its_words_is_not_written(translation):
    source = "<p>\nA <b>cat</b> <code>x</code></p>"
    assert translated("a.html", source, lambda _: translation) == source
    assert doubts("a.html", source, lambda _: translation) == {"markup": [2]}


def test_a_pair_that_the_model_leaves_empty_gets_its_own_words():
    assert translated("a.md", "See [Ada](u).", {"See <1>Ada</1>.": "Voir <1></1>."}) == "Voir [Ada](u)."


@pytest.mark.parametrize(
    ("name", "source", "wanted"),
    [
        ("a.md", b"caf\xe9", b"\xe9 &oelig; &#128578;"),
        ("a.xhtml", b"<p>caf\xe9", b"<p>\xe9 &#339; &#128578;"),
        ("a.json", b'["caf\xe9"]', b'["\xe9 \\u0153 \\ud83d\\ude42"]'),
        ("a.srt", b"0:01 --> 0:02\ncaf\xe9", "0:01 --> 0:02\né œ 🙂".encode("utf-8-sig")),
    ],
)
def test_an_encoding_that_lacks_a_letter_loses_none(name, source, wanted):
    assert translated(name, source, {"café": "é œ 🙂"}, encoding="iso-8859-2") == wanted


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("a.md", "\n" + ">" * 300 + " a", "line 2: nested more than 256 deep"),
        ("a.html", "<div>" * 300, "nested more than 256 deep"),
        ("a.json", "[" * 300 + "]" * 300, "nested more than 256 deep"),
        ("a.json", "[" * 100_000, "nested more than 256 deep"),
        ("a.json", json.dumps(["{a, select, b{" * 200 + "}}" * 200]), "nested more than 256 deep"),
        ("a.json", '{\n"a": "b",\n}', "line [23]: not valid JSON"),
        ("a.json", '"a"', "not a JSON object"),
        ("a.srt", "Only words.", "no cue follows"),
        ("a.md", b"caf\xe9", "line 1: byte 0xe9 is not valid UTF-8"),
        ("a.md", gzip.compress(b"a" * 1000), "compressed"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_refused_with_its_line(name, source, cause):
    with pytest.raises(UserError, match=cause):
        opened(name, source)


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("a.md", "A *b* [c](d) e\n"),
        ("a.md", "# A\n\n[b](#a)\n\n"),
        ("a.html", "A <b title=c>d</b> e\n"),
        ("a.html", "<p>A <i>b"),
        ("a.srt", "1\n0:01 --> 0:01\na b\n\n"),
    ],
)
def test_the_work_grows_in_step_with_the_file(name, part):
    def calls(times):
        events = []
        sys.setprofile(lambda *_: events.append(1))
        try:
            translated(name, part * times)
        finally:
            sys.setprofile(None)
        return len(events)

    calls(1)  # which compiles the patterns
    assert calls(300) < 11 * calls(30)
