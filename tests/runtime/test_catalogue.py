"""A catalogue through a model, and through the command. tests/documents has the rules of PO itself."""

from pathlib import Path

import polib
import pytest

from keras_s2s.cli.main import run
from keras_s2s.runtime import translate_catalogue

CATALOGUE = 'msgid "the cat."\nmsgstr ""\n\nmsgid "a dog."\nmsgstr ""\n'


@pytest.fixture
def fill(onnx_translator, tmp_path):
    def run(text, **options):
        (tmp_path / "a.po").write_text(text, encoding="utf-8")
        return translate_catalogue(onnx_translator, tmp_path / "a.po", **options)

    return run


def test_a_glossary_and_patterns_to_protect_apply(fill):
    result = fill(CATALOGUE, glossary={"cat": "oiseau"}, protect=["dog"], beam_size=2)
    first, second = polib.pofile(result.content.decode())
    assert "oiseau" in first.msgstr
    assert "dog" in second.msgstr


@pytest.mark.parametrize("left", ["  -c,  --cat=USER:GROUP     ", "--%s  ", "-c, --cat[=WHEN]\t"])
def test_options_and_columns_of_help_are_kept(fill, left):
    result = fill(f'msgid "{polib.escape(left)}the cat.\\n      a cat.\\n"\nmsgstr ""\n')
    assert polib.pofile(result.content.decode())[0].msgstr == f"{left}le chat.\n      un chat.\n"


def test_escapes_and_control_characters_come_through_a_model(fill):
    result = fill('msgid "\\033[1m the cat \\"a\\\\b\\" \\a\\r\\n"\nmsgstr ""\n')
    [entry] = polib.pofile(result.content.decode())
    assert entry.msgstr.endswith("\r\n")
    assert [entry.msgstr.count(control) for control in ("\x1b[1m", "\a")] == [1, 1]


@pytest.fixture
def translate(onnx_model, tmp_path, monkeypatch, capfd):
    def command(name, text, *flags):
        monkeypatch.chdir(tmp_path)
        Path(name).write_text(text, encoding="utf-8")
        status = run(["translate", str(onnx_model), "--input", name, "--output", name, *flags])
        return status, capfd.readouterr().err, Path(name).read_text(encoding="utf-8")

    return command


def test_the_command_fills_a_catalogue_in_place_whatever_its_name(translate, fill):
    status, messages, text = translate("messages.txt", CATALOGUE)
    assert (status, text) == (0, fill(CATALOGUE).content.decode())
    assert "filled 2 of 2" in messages
    assert translate("train.po", "the cat.\n")[::2] == (0, "le chat.\n")


@pytest.mark.parametrize(
    ("name", "text", "flags", "cause"),
    [
        ("a.po", CATALOGUE, ["--n-best", "2"], "--n-best is for lines"),
        ("a.po", CATALOGUE, ["--no-protect"], "--no-protect is for lines"),
        ("a.json", '{"a": "the cat."}', [], "a.json is JSON"),
        ("a.jsonl", '{"a": "the cat."}', [], "a.jsonl is JSON Lines"),
        ("a.xlf", '<xliff version="1.2">\n<file/></xliff>', [], "a.xlf is XML"),
        ("a.csv", "a,the cat.\n", [], "a.csv is a table"),
        ("a.csv", 'a,"the cat.\n""a"" cat."\nb,c\n', [], "a.csv is a table"),
        ("a.json", '// Menus\n{"a": "the cat."}', [], "a.json is JSON"),
        ("a.json5", '{\n  a: "the cat."\n}', [], "a.json5 is JSON"),
        ("a.php", "<?php\nreturn ['a' => 'the cat.'];", [], "a.php is PHP"),
        ("a.rtf", r"{\rtf1\ansi the cat.\par}", [], "a.rtf is RTF"),
        ("a.ass", "[Script Info]\nTitle: the cat.\n", [], "a.ass is subtitles"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nthe cat.\n", [], "a.srt is subtitles"),
        ("a.properties", "a=the cat.\n", [], "a.properties is a table of keyed strings"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_would_be_corrupted_is_refused_and_left_alone(translate, name, text, flags, cause):
    status, messages, after = translate(name, text, *flags)
    assert (status, after) == (2, text)
    assert messages.startswith("error: ")
    assert cause in messages
