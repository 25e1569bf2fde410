"""A catalogue through a translator, and through the command. tests/documents has the rules of PO itself."""

import gzip
import lzma
import re
from pathlib import Path

import polib
import pytest

from keras_s2s import Translator
from keras_s2s.cli.main import run
from keras_s2s.runtime import translate_catalogue
from tests.scripted import scripted

CATALOGUE = 'msgid "the cat."\nmsgstr ""\n\nmsgid "a dog."\nmsgstr ""\n'


@pytest.fixture(scope="module")
def translator():
    return scripted(swaps=[{"▁cat": "▁car"}] * 2)


@pytest.fixture
def fill(translator, tmp_path):
    def run(text, **options):
        (tmp_path / "a.po").write_text(text, encoding="utf-8")
        return translate_catalogue(translator, tmp_path / "a.po", **options)

    return run


def test_a_glossary_and_patterns_to_protect_apply(fill):
    result = fill(CATALOGUE.replace("a dog", "a red cat"), glossary={"the": "oiseau"}, protect=["red cat"])
    first, second = polib.pofile(result.content.decode())
    assert "oiseau" in first.msgstr
    assert second.msgstr == "a red cat."


def test_each_warning_is_a_comment_on_its_entry(tmp_path):
    doubting = scripted(swaps=[{"▁cat": "▁car", "7": "8"}])
    texts = ["the cat.", "dog", "we get 7 now", "the cat car"]
    (tmp_path / "a.po").write_text("".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in texts))
    result = translate_catalogue(doubting, tmp_path / "a.po")
    codes = [re.findall(r"keras-s2s: (\w+)", one.tcomment) for one in polib.pofile(result.content.decode())]
    assert (codes, result.doubtful) == ([[], ["unsure"], ["number"], ["repeats"]], 3)


@pytest.mark.parametrize("left", ["  -c,  --cat=USER:GROUP     ", "--%s  ", "-c, --cat[=WHEN]\t"])
def test_options_and_columns_of_help_are_kept(fill, left):
    result = fill(f'msgid "{polib.escape(left)}the cat.\\n      a cat.\\n"\nmsgstr ""\n')
    assert polib.pofile(result.content.decode())[0].msgstr == f"{left}the car.\n      a car.\n"


def test_escapes_and_control_characters_come_through_a_model(fill):
    result = fill('msgid "\\033[1m the cat \\"a\\\\b\\" \\a\\r\\n"\nmsgstr ""\n')
    [entry] = polib.pofile(result.content.decode())
    assert entry.msgstr.endswith("\r\n")
    assert [entry.msgstr.count(control) for control in ("\x1b[1m", "\a")] == [1, 1]


@pytest.fixture
def command(translator, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Translator, "load", lambda *_, **__: translator)
    return lambda name, *flags: (run([name, ".", *flags]), capfd.readouterr().err)


@pytest.fixture
def translate(command):
    def in_place(name, text, *flags):
        Path(name).write_text(text, encoding="utf-8")
        return *command("translate", "--input", name, "--output", name, *flags), Path(name).read_text()

    return in_place


DONE = 'msgid "the cat."\nmsgstr "le matou."\n'


@pytest.mark.parametrize(
    ("words", "content"),
    [
        ("translate --input a.pot --output", DONE.encode()),
        ("translate --input a.pot --output", gzip.compress(f"#, fuzzy\n{DONE}".encode())),
        ("translate --input a.pot --output", f'{DONE}\nmsgid "é\n'.encode("latin-1")),
        ("translate --input a.pot --output", polib.pofile(DONE).to_binary()),
        ("translate --input a.tsv.txt --output", DONE.encode("utf-16")),
        ("score --pairs a.tsv.txt --output", b'<?xml version="1.0"?>\n<xliff version="1.2"/>'),
        ("evaluate --test a.tsv.txt --translations", DONE.encode()),
        ("evaluate --test a.tsv.txt --report", b'<tmx version="1.4"/>'),
    ],
    ids=range(8),
)
def test_no_command_writes_over_translations(command, words, content):
    Path("a.pot").write_text(CATALOGUE)
    Path("a.tsv.txt").write_text("the cat.\tle chat.\n")
    Path("fr").write_bytes(content)
    status, messages = command(*words.split(), "fr")
    assert (status, Path("fr").read_bytes()) == (2, content)
    assert "fr holds translations" in messages


@pytest.mark.parametrize("old", ["", "le chat.\n", CATALOGUE, '<?xml version="1.0"?><svg/>'])
def test_any_other_file_is_replaced(command, old):
    Path("a.pot").write_text(CATALOGUE)
    Path("fr.po").write_text(old)
    assert command("translate", "--input", "a.pot", "--output", "fr.po")[0] == 0
    assert "the car." in Path("fr.po").read_text()


@pytest.mark.parametrize(("name", "library"), [("a.po.gz", gzip), ("a.po.xz", lzma)])
def test_a_compressed_catalogue_stays_compressed(command, name, library):
    Path(name).write_bytes(library.compress(f'{DONE}\nmsgid "a cat."\nmsgstr ""\n'.encode()))
    assert command("translate", "--input", name, "--output", f"./{name}")[0] == 0
    entries = polib.pofile(library.decompress(Path(name).read_bytes()).decode())
    assert [entry.msgstr for entry in entries] == ["le matou.", "a car."]


def test_the_command_fills_a_catalogue_in_place_whatever_its_name(translate, fill):
    status, messages, text = translate("messages.txt", CATALOGUE)
    assert (status, text) == (0, fill(CATALOGUE).content.decode())
    assert "filled 2 of 2" in messages
    assert translate("train.po", "the cat.\n")[::2] == (0, "the car.\n")


@pytest.mark.parametrize(
    ("name", "text", "flags", "cause"),
    [
        ("a.po", CATALOGUE, ["--n-best", "2"], "--n-best is for lines"),
        ("a.po", CATALOGUE, ["--no-protect"], "--no-protect is for lines"),
        ("a.txt", '{\n"a": "the cat."}', [], "name it .md, .html, .srt, .vtt, .json or .po"),
        ("a.jsonl", '{"a": "the cat."}', [], "a.jsonl is JSON Lines"),
        ("a.xlf", '<xliff version="1.2">\n<file/></xliff>', [], "xliff2po"),
        ("a.csv", "a,the cat.\n", [], "a.csv is a table"),
        ("a.csv", 'a,"the cat.\n""a"" cat."\nb,c\n', [], "a.csv is a table"),
        ("a.rst", "the cat.\n", [], "with pandoc"),
        ("a.json5", '{\n  a: "the cat."\n}', [], "a.json5 is JSON"),
        ("a.php", "<?php\nreturn ['a' => 'the cat.'];", [], "a.php is PHP"),
        ("a.rtf", r"{\rtf1\ansi the cat.\par}", [], "a.rtf is RTF"),
        ("a.ass", "[Script Info]\nTitle: the cat.\n", [], "a.ass is subtitles"),
        ("a.md", "the cat.\n", [], "a.md is the document itself"),
        ("a.properties", "a=the cat.\n", [], "a.properties is a table of keyed strings"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_would_be_corrupted_is_refused_and_left_alone(translate, name, text, flags, cause):
    status, messages, after = translate(name, text, *flags)
    assert (status, after) == (2, text)
    assert messages.startswith("error: ")
    assert cause in messages
