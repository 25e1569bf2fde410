"""What is prose in each format. A translation in capitals shows it."""

import json

import pytest

from tests.documents.translating import doubts, opened, translated


def same(source):
    return source, source


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("---\ntitle: a\n---\nb\n\n---\nc\n---", "---\ntitle: a\n---\nB\n\n---\nC\n---"),
        same("$$\na = b\n- c\n$$\n\n{% highlight ruby %}\nd\n\ne\n{% endhighlight %}"),
        same("::: f\n    g:\n      h: i"),
        ("+++\na = 1\n+++\nb", "+++\na = 1\n+++\nB"),
        same("```sh\n# a\n```\n\n    b\n\n<div>\nc\n</div>\n\n[d]: e 'f'"),
        ("> [!NOTE]\n> a b\n> c d", "> [!NOTE]\n> A B\n> C D"),
        ("- [x] a  \n  b\\\n  c", "- [x] A  \n  B\\\n  C"),
        ("| a \\| b | `c` |\n|-|:-:|\n| false | d |", "| A \\| B | `c` |\n|-|:-:|\n| false | D |"),
        ('a [b](c "d") [![e](f)](g) <http://h.i>', 'A [B](c "d") [![E](f)](g) <http://h.i>'),
        (
            "a http://b.c/d_e_?f=1&g; $h$ {{ i }} j[^k]\n\n[^k]: l",
            "A http://b.c/d_e_?f=1&g; $h$ {{ i }} J[^k]\n\n[^k]: L",
        ),
        ("a [b] c [b][] ![b] [d][e]\n\n[b]: u", "A [B][b] C [B][b] ![B][b] [D][e]\n\n[b]: u"),
        ("a [B] c [`x`][]\n\n[b]: u\n[`x`]: u", "A [B] C [`x`][]\n\n[b]: u\n[`x`]: u"),
        ("a <kbd>b</kbd> <b>c</b> <your-name> d", "A <kbd>b</kbd> <b>C</b> <your-name> D"),
        (r"a \*b\* &lt;c&gt; &copy; [d] e_f", r"A \*B\* &lt;c&gt; &copy; [D] E_F"),
        (":::tip\na\n:::\n\n!!! note\n    b\n{: .c}", ":::tip\nA\n:::\n\n!!! note\n    B\n{: .c}"),
        ("# a b {#c}\n\n[d](#c)", "# A B {#c}\n\n[D](#c)"),
        ("# a, b\n# a, b\n# c\n[d](#a-b-1)", '# A, B\n# <a id="a-b-1"></a>A, B\n# C\n[D](#a-b-1)'),
    ],
)
def test_markdown(source, wanted):
    assert translated("a.md", source) == wanted


def test_a_wrapped_paragraph_is_one_text_whose_marks_go_with_their_words():
    source = "> Open the *red\n> file* with `x`, and\n> read it.[^1]\n\n[^1]: 1"
    text = "Open the <1>red file</1> with <2/>, and read it."
    wanted = "> Avec `x`, ouvrez le\n> *fichier rouge* et\n> lisez-le.[^1]\n\n[^1]: 1"
    output = translated("a.md", source, {text: "Avec <2/>, ouvrez le <1>fichier rouge</1> et lisez-le."})
    assert output.replace("\n> ", " ") == wanted.replace("\n> ", " ") and output.count("\n> ") == 2


@pytest.mark.parametrize(
    ("translation", "wanted"),
    [
        ("<1>Note :</1>voir <2>ici</2>", "**Note :** voir [ici](u)"),
        ("x<1> note </1>y !<2>ici</2>", "x **note** y \\![ici](u)"),
        ("1. <1>a</1> *b* <2>c]</2>", "1\\. **a** \\*b\\* [c\\]](u)"),
    ],
)
def test_markdown_marks_stay_marks_beside_any_words(translation, wanted):
    assert translated("a.md", "**Note** see [here](u)", lambda _: translation) == wanted


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("<html lang=en xml:lang='en'><title>a</title>", "<html lang=fr xml:lang='fr'><title>A</title>"),
        ("<HTML>a", '<HTML lang="fr">A'),
        same('<html lang="{{ lang }}"><script>a < b</script><style>c</style><pre>d<b>e</b></pre><!-- f -->'),
        (
            "<img alt=a src=b><a title='c &quot;' href=d>e</a>",
            "<img alt=\"A\" src=b><a title='C &quot;' href=d>E</a>",
        ),
        (
            "<meta name=description content='a'><meta name=b content=c>",
            "<meta name=description content='A'><meta name=b content=c>",
        ),
        (
            "<p translate=no title=a>b<p>c <span class=notranslate>d</span>",
            "<p translate=no title=a>b<p>C <span class=notranslate>d</span>",
        ),
        (
            "<div translate=no><p>a<p translate=yes>b</div>c",
            "<div translate=no><p>a<p translate=yes>B</div>C",
        ),
        ("<p lang=en-GB>a <i lang=de>b</i>", "<p lang=fr>A <i lang=de>b</i>"),
        (
            "<textarea placeholder='a'>b</textarea><noscript>c</noscript>",
            "<textarea placeholder='A'>b</textarea><noscript>C</noscript>",
        ),
        ("---\ntitle: a\n---\nb", "---\ntitle: a\n---\nB"),
        same("<option>a {% if b %}<option>c{% endif %}"),
        ("<option>a b<option value=c>d", '<option value="a b">A B<option value=c>D'),
        ("<input type=submit value='a'><input value=b>", "<input type=submit value='A'><input value=b>"),
        ('a {{ b }} c{% if d<e %}f<?php g("<h>") ?>i', 'A {{ b }} C{% if d<e %}F<?php g("<h>") ?>I'),
        ("<nav>\n <a>\n  a\n </a>\n <a>b</a>\n</nav>c <d", "<nav>\n <a>\n  A\n </a>\n <a>B</a>\n</nav>C <d"),
    ],
)
def test_html(source, wanted):
    assert translated("a.html", source) == wanted


def test_the_model_reads_html_as_a_person_does():
    source = """<p><i class=icon></i> Don&#39;t   <a href=u><b>click
        here</b></a>.<sup><a>1</a></sup> Press <kbd>x</kbd>.<br>Now"""
    assert opened("a.html", source)[1].texts == ["Don't <1>click here</1>.[^2] Press <3/>.<br 4>Now"]


def test_a_page_in_a_language_that_runs_from_the_right_says_so():
    assert translated("a.html", "<html lang=en dir=ltr>", target="ar") == "<html lang=ar dir=rtl>"


@pytest.mark.parametrize(
    ("head", "wanted"),
    [
        (b"<meta charset=utf-8>", "é œ ő".encode()),
        (b'<meta http-equiv=Content-Type content="text/html; charset=ISO-8859-1">', b"\xe9 \x9c &#337;"),
        (b"<!doctype html><!-- <meta charset=utf-8> -->", b"&eacute; &oelig; &#337;"),
        (b"<p>", "é œ ő".encode()),
    ],
)
def test_a_page_is_written_as_a_browser_will_read_it(head, wanted):
    assert translated("a.html", head + b"a", {"a": "é œ ő"}) == head + wanted


def srt(*cues, pause=0):
    times = (
        f"00:00:{(2 + pause) * at:02},000 --> 00:00:{(2 + pause) * at + 2:02},000" for at in range(len(cues))
    )
    return "".join(
        f"{at}\n{time}\n{cue}\n\n" for at, (time, cue) in enumerate(zip(times, cues, strict=True), 1)
    )


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        (srt("I think\nthat we", "<i>should go.</i>\nNow."), ["I think that we should go.", "Now."]),
        (srt("I think", "we go.", pause=9), ["I think", "we go."]),
        (srt("If you go...", "...call Mr.\nLee."), ["If you go call Mr. Lee."]),
        (
            srt("- Who\nis it\n- <i>me</i>", "[a door]", "{\\an8}JO: go", "♪ la ♪"),
            ["Who is it", "me", "[a door]", "go", "la"],
        ),
        (srt("The end", "The cat is\nin the", "Louvre."), ["The end", "The cat is in the Louvre."]),
        (srt("a <b>red</b> car {\\i1}goes{\\i0} by"), ["a <1>red</1> car <2>goes</2> by"]),
        ("WEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n<v Jo>b &amp; c\n<v Al>d", ["b & c", "d"]),
    ],
)
def test_subtitles_are_read_by_the_sentence(source, texts):
    assert opened("a.srt", source)[1].texts == texts


@pytest.mark.parametrize(
    ("translation", "cues"),
    [
        (
            "Si tu viens, nous irons voir la mer ?",
            ["Si tu viens,", "<i>nous irons</i>\n<i>voir la mer ?</i>"],
        ),
        ("Viens donc", ["Viens", "<i>donc</i><i></i>"]),
        ("Viens", ["Viens", "<i>Viens</i><i></i>"]),
        ("你来我们就去看海", ["你来我", "<i>们就</i>\n<i>去看海</i>"]),
    ],
)
def test_a_sentence_is_shared_out_again_and_no_cue_is_left_empty(translation, cues):
    source = srt("If you come,", "<i>we will go</i>\n<i>to the sea.</i>")
    assert translated("a.srt", source, lambda _: translation) == srt(*cues)


def test_a_cue_that_starts_with_a_space_and_an_empty_script_in_xhtml_hide_no_text():
    assert opened("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n \na\n \nNOTE b")[1].texts == ["a"]
    assert opened("a.xhtml", '<title/><script src="a"/><p>b</p>')[1].texts == ["b"]


@pytest.mark.parametrize("name", ["a.md", "a.html"])
def test_the_model_cannot_start_a_template_s_code(name):
    output = translated(name, "a {b}", lambda _: "{{ c }} {% d")
    assert "c" in output and "{{" not in output and "{%" not in output


def test_webvtt_gets_its_language_and_its_escapes():
    source = "WEBVTT\nLanguage: en\n\n00:01.000 --> 00:02.000\na\n"
    wanted = "WEBVTT\nLanguage: fr\n\n00:01.000 --> 00:02.000\n&lt;b&gt; &amp; --&gt; c\n"
    assert translated("a.vtt", source, {"a": "<b> & -->\n\nc"}) == wanted


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (
            '{"a": {"b": ["c", 1e999, null]}, // "d"\n"e": "f"}',
            '{"a": {"b": ["C", 1e999, null]}, // "d"\n"e": "F"}',
        ),
        (
            '{"@@locale": "en", "a": "b", "@a": {"description": "c"}}',
            '{"@@locale": "fr", "a": "B", "@a": {"description": "c"}}',
        ),
        (
            '{"a": {"message": "b $c$ $1", "description": "d"}}',
            '{"a": {"message": "B $c$ $1", "description": "d"}}',
        ),
        (
            '{"a": "b", "c": {"message": "d", "description": "e"}}',
            '{"a": "B", "c": {"message": "D", "description": "E"}}',
        ),
        (
            r'["a {{b, c}} $t(d, {\"e\": 1}) <0>f</0> %s @:g.h"]',
            r'["A {{b, c}} $t(d, {\"e\": 1}) <0>F</0> %s @:g.h"]',
        ),
        (r'["a\n\"b\" \u00e9\u0007 \ud83d\ude00 \ud83d"]', r'["A\n\"B\" É\u0007 \ud83d\ude00 \ud83d"]'),
        (
            '["{g, select, a{b} other{{n, plural, offset:1 =1{c} other{# d}}}}"]',
            '["{g, select, a{B} other{{n, plural, offset:1 =1{C} other{# D}}}}"]',
        ),
        same('{"$schema": "a", "lang": "en", "dir": "ltr", "b": [{"id": "c", "type": "d"}], "e": "MMM d"}'),
    ],
)
def test_json(source, wanted):
    assert translated("a.json", source) == wanted


@pytest.mark.parametrize(
    ("key", "source", "text", "translation", "wanted"),
    [
        ("a", "The {thing}", "The <1/>", "L'<1/>", "L’{thing}"),
        ("a", "It''s {x}", "It's <1/>", "C'est <1/>", "C''est {x}"),
        ("a", "Go", "Go", '"<b>" {x}\n\\', '"‹b›" (x) \\'),
        ("a_one", "{{count}} file", "1 file", "1 fichier", "{{count}} fichier"),
        ("a_other", "<b>%d</b> files", "<1/> files", "<1/> fichiers", "<b>%d</b> fichiers"),
        ("a_other", "{{count}} files", "12 files", "12 fichiers", "{{count}} fichiers"),
        ("a", "{n, plural, other{go}}", "go", "n#", "{n, plural, other{n＃}}"),
        ("a", "Go", "Go", "Va %s", "Go"),
        ("a", "At %1$02d or %2$.2f", "At <1/> or <2/>", "<2/> ou <1/>", "%2$.2f ou %1$02d"),
        ("a_comment", "Go", "Go", "Va", "Va"),
        ("a", "%s of %s", "<1/> of <2/>", "<2/> de <1/>", "%s of %s"),
    ],
)
def test_a_program_reads_a_translated_message_as_it_did_the_source(key, source, text, translation, wanted):
    assert json.loads(translated("a.json", json.dumps({key: source}), {text: translation})) == {key: wanted}


@pytest.mark.parametrize(
    ("name", "source", "target", "wanted"),
    [
        ("a.md", "a\n\n<p>\nb</p>\n\n<hr>", "fr", {"html": [4]}),
        ("a.html", "a\nun<b>believ</b>able", "fr", {"untranslated": [2]}),
        ("a.md", "!!! note\n    a\n\n    b", "fr", {"untranslated": [4]}),
        ("a.html", "<option>a {{ b }}", "fr", {"for_a_person": [1]}),
        ("a.html", "<input type=submit name=a value=b>", "fr", {"for_a_person": [1]}),
        ("a.json", '{"a": "b",\n"a": "c"}', "fr", {"duplicate": [2]}),
        ("a.json", '{"a_one": "{{count}} b", "a_other": "c"}', "fr", {}),
        ("a.json", '{"a_one": "{{count}} b", "a_other": "c"}', "pl", {"plural": [1]}),
        ("a.json", '["{n, plural, one{one b} other{# c}}"]', "fr", {"plural": [1]}),
        ("a.json", '["{n, plural, one{one b} other{# c}}"]', "de", {}),
        ("a.json", '["a {n, plural, one{# b} other{# c}}"]', "fr", {"parts": [1]}),
        (
            "a.json",
            '["file{n, plural, one{} other{s}}",\n"{n, plural, one{a"]',
            "fr",
            {"for_a_person": [1, 2]},
        ),
    ],
)
def test_what_needs_a_person_is_told_by_its_line(name, source, target, wanted):
    assert doubts(name, source, target=target) == wanted
