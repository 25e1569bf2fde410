"""A document through a translator, and through the command. tests/documents has the rules of each format."""

import gzip
import json
import logging
from dataclasses import replace
from pathlib import Path

import pytest

from keras_s2s import Limits, Translator, UserError, translate_file
from keras_s2s.cli.main import run
from tests.scripted import ENGLISH, Scripted, scripted, with_two_targets
from tests.server.harness import intercepted


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def translator():
    return scripted(replace(ENGLISH, unsure_below=0.7), swaps=[{"▁cat": "▁car"}])


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.md", "# the @\n\nWe get `a cat`[^1] *in the\n[red @](cat.md)* now.[^1]  \nA @.\n\n[^1]: a @\n"),
        ("a.html", "<p title='a @'>We get <code>a cat</code><br>\n<b>the @</b> &amp; <img> a @.</p>"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n- the @.\n- <i>a @.</i>\n"),
        ("a.vtt", "WEBVTT\n\nNOTE a cat\n\n00:01.000 --> 00:02.000\n<v A cat>the @.\n"),
        ("a.json", '{"a cat": "the @ {{cat}}\\n<1>a @</1>", "b": "{n, plural, other{# red @}}"}'),
    ],
)
def test_the_command_changes_only_the_prose(translator, name, template, monkeypatch):
    monkeypatch.setattr(Translator, "load", lambda *_, **__: translator)
    written(name, template.replace("@", "cat"))
    assert run(["translate", ".", "--input", name, "--output", f"fr.{name}"]) == 0
    assert Path(f"fr.{name}").read_text() == template.replace("@", "car")


def test_the_summary_has_the_line_of_every_doubtful_sentence(translator, caplog):
    text = "We get the\ncat. The cat is here.\nA dog.\n\n" + "a dog\n\n" * 11
    result = translate_file(translator, written("a.md", text))
    lines = [3, *range(5, 27, 2)]
    assert (result.sentences, result.warnings) == (14, {"unsure": lines})
    assert f"unsure of (lines {', '.join(map(str, lines))})" in caplog.text


def test_a_long_file_shows_its_progress(translator, caplog, monkeypatch):
    monkeypatch.setattr("keras_s2s.runtime.files._CHARACTERS_AT_A_TIME", 10)
    with caplog.at_level(logging.INFO, "keras_s2s"):
        translate_file(translator, written("a.md", "the cat\n\nthe car\n\nthe red\n\nthe get"))
    assert caplog.messages == ["a.md: 50%", "a.md: translated 4 sentences"]


def test_options_and_compression_apply(translator):
    Path("a.md.gz").write_bytes(gzip.compress(b"the cat\n\na cat\n\nwe open"))
    result = translate_file(translator, "a.md.gz", protect="a cat", glossary={"open": "get"})
    assert result.content == b"the car\n\na cat\n\nwe open get"  # The script keeps a term's source.


def test_a_catalogue_is_filled_in_place_and_other_translations_are_safe(translator):
    written("a.po", 'msgid "the cat"\nmsgstr ""\n')
    assert translate_file(translator, "a.po", "a.po").filled == 1
    with pytest.raises(UserError, match="holds translations"):
        translate_file(translator, written("a.md", "the cat"), "a.po")
    assert "the car" in Path("a.po").read_text()


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_document_is_never_its_own_output(translator, link):
    link(Path("b.md"), written("a.md", "the cat"))
    with pytest.raises(UserError, match="the document itself"):
        translate_file(translator, "a.md", "b.md")


def test_a_failure_leaves_the_old_output_and_nothing_else(translator):
    with pytest.raises(ZeroDivisionError):
        translate_file(
            intercepted(translator, lambda _: 1 / 0), written("a.md", "a cat"), written("b.md", "old")
        )
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.md": "a cat", "b.md": "old"}


def test_a_json_file_keeps_the_translations_that_it_has(translator):
    written("en.json", json.dumps(dict.fromkeys("abcd", "the cat")))
    translate_file(translator, "en.json", written("fr.json", '{"c": "le matou", "a": "", "b": "the cat"}'))
    assert [*json.loads(Path("fr.json").read_text()).values()] == [
        "the car",
        "the car",
        "le matou",
        "the car",
    ]
    with pytest.raises(UserError, match=r"would be lost.*'e' on line 2"):
        translate_file(translator, "en.json", written("fr.json", '{"c": "le matou",\n"e": "un chat"}'))
    assert b"the car" in translate_file(translator, "en.json", written("fr.json", "")).content


@pytest.mark.parametrize(
    "earlier", ['{"name": "x"}', '{"steps": ["un chien"]}', '{"day": 1}', '{"day": 0} // mine']
)
def test_nothing_else_of_a_json_output_is_lost_or_misplaced(translator, earlier):
    written("en.json", '{"steps": ["a cat", "a dog"], "day": 0, "help_href": "help.html"}')
    with pytest.raises(UserError, match="would be lost"):
        translate_file(translator, "en.json", written("fr.json", earlier))
    assert Path("fr.json").read_text() == earlier
    own = written("fr.json", '{"day": 0, "help_href": "aide.html"}')
    assert b"aide.html" in translate_file(translator, "en.json", own).content


def test_a_model_with_several_targets_must_be_told_one():
    translator = with_two_targets()
    with pytest.raises(UserError, match=r"fr, de; choose one with `target_lang`$"):
        translate_file(translator, written("a.arb", '{"@@locale": "en"}'))
    assert translate_file(translator, "a.arb", target_lang="German").content == b'{"@@locale": "de"}'


def test_each_limit_is_named():
    translator = Translator(Scripted(), limits=Limits(max_line_bytes=10))
    written("a.md", "a cat\n\nthe red\ncat is here")
    with pytest.raises(UserError, match=r"limit of 20 bytes.*`max_document_bytes`"):
        translate_file(translator, "a.md", max_document_bytes=20)
    with pytest.raises(UserError, match=r"line 3: a paragraph.*`max_line_bytes`"):
        translate_file(translator, "a.md")
    with pytest.raises(UserError, match=r"name it .md"):
        translate_file(translator, written("a.txt", "a cat"))
