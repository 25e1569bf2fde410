"""PO in, PO out. Gettext's own programs judge the result."""

import difflib
import re
import shutil
import subprocess
from pathlib import Path

import polib
import pytest

from keras_s2s import Translator
from keras_s2s.cli.main import run
from keras_s2s.errors import UserError
from keras_s2s.runtime import Hypothesis, Translation, translate_catalogue

needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")

FRENCH = "nplurals=2; plural=n > 1;"
RUSSIAN = (
    "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;"
)


def header(rule=FRENCH, charset="UTF-8", language="fr"):
    return (
        f'# By Ann.\nmsgid ""\nmsgstr ""\n"Plural-Forms: {rule}\\n"\n"Language: {language}\\n"\n'
        f'"Content-Type: text/plain; charset={charset}\\n"\n\n'
    )


def plural(singular, several, flag="c-format"):
    return f'#, {flag}\nmsgid "{singular}"\nmsgid_plural "{several}"\nmsgstr[0] ""\nmsgstr[1] ""\n'


class Rewriter:
    """A translator with known answers, for what no small model does on demand."""

    def __init__(self, like, rewrite, warnings=()):
        self.info, self.limits, self._rewrite, self._warnings = like.info, like.limits, rewrite, [*warnings]

    def translate_stream(self, texts, **_):
        found = (Hypothesis(self._rewrite(text), 0, 0, False, []) for text in texts)
        yield [Translation("", [one], False, self._warnings) for one in found]


@pytest.fixture
def fill(onnx_translator, tmp_path):
    def run(text, rewrite=None, warnings=(), saved_as="utf-8", **options):
        (tmp_path / "a.po").write_bytes(text.encode(saved_as))
        translator = Rewriter(onnx_translator, rewrite, warnings) if rewrite else onnx_translator
        return translate_catalogue(translator, tmp_path / "a.po", **options)

    return run


def assert_valid(content, folder):
    command = ["msgfmt", "--check-format", "--use-fuzzy", "--output-file", folder / "a.mo", "-"]
    checked = subprocess.run(command, input=content, capture_output=True)
    assert checked.returncode == 0, checked.stderr.decode(errors="replace")


def backwards(text):
    return " ".join(reversed(text.split()))


CATALOGUE = (
    header()
    + r"""#no space
#. For translators.
#: a.c:1
#, no-wrap
msgctxt "pet"
msgid "the cat."
msgstr ""

msgid "a dog."
msgstr "un "
  "toutou\a."

#, fuzzy
#| msgid "the bird."
msgid "a bird."
msgstr "le piaf."

#| msgid "here"
msgid ""
"\n"
"  a cat.\n"
"the summer.\n"
msgstr ""
""

#~ msgid "a red cat."
#~ msgstr ""
"""
)


def test_only_the_empty_entries_change(fill):
    result = fill(CATALOGUE)
    changes = difflib.ndiff(CATALOGUE.splitlines(), result.content.decode().splitlines())
    assert sorted(line for line in changes if line[0] in "+-") == sorted(
        [
            *("- #, no-wrap", "+ #, fuzzy, no-wrap", '- msgstr ""', '+ msgstr "le chat."'),
            *("+ #, fuzzy", '- ""', r'+ "\n"', r'+ "  un chat.\n"', r'+ "le été.\n"'),
        ]
    )
    assert '#, fuzzy\n#| msgid "here"' in result.content.decode()
    assert (result.filled, result.doubtful, result.left_empty) == (2, 0, [])
    assert fill(result.content.decode()).content == result.content


@pytest.mark.parametrize(
    ("charset", "saved_as", "line_end", "written_as"),
    [
        ("UTF-8", "utf-8-sig", "\r\n", "utf-8"),
        ("UTF-8", "utf-16", "\n", "utf-8"),
        ("ISO-8859-1", "latin-1", "\n", "latin-1"),
        ("CHARSET", "utf-8", "\n", "utf-8"),
    ],
)
def test_the_output_is_in_the_header_s_charset(fill, charset, saved_as, line_end, written_as):
    def saved(text):
        return text.replace("UTF-8", charset).replace("Ann", "Zoë").replace("\n", line_end)

    expected = saved(fill(CATALOGUE).content.decode()).encode(written_as)
    assert fill(saved(CATALOGUE), saved_as=saved_as).content == expected


def test_a_charset_gives_way_only_for_a_letter_that_it_cannot_spell(fill, caplog):
    text = header(charset="ISO-8859-1") + 'msgid "a"\nmsgstr ""\n'
    assert '''"l'été"'''.encode("latin-1") in fill(text, lambda _: "l’été").content
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert re.search('(?s)charset=UTF-8.*"λ"', fill(text, lambda _: "λ").content.decode())
    assert "becomes UTF-8" in caplog.text


@needs_gettext
@pytest.mark.parametrize(
    ("rule", "language", "singular", "forms"),
    [
        (FRENCH, "fr", "%d cat", ["cat %d", "cats %d"]),
        (FRENCH, "fr", "one cat", ["cat one", "cats %d"]),
        (RUSSIAN, "ru", "%d cat", ["cat %d", "cats %d", "cats %d"]),
        (RUSSIAN, "ru", "one cat", ["cats %d"] * 3),
        ("nplurals=1; plural=0;", "ja", "%d cat", ["cats %d"]),
        ("nplurals=INTEGER; plural=EXPRESSION;", "pl", "%d cat", ["cat %d", "cats %d", "cats %d"]),
    ],
)
def test_plural_forms_follow_the_target_s_rule(fill, tmp_path, rule, language, singular, forms):
    content = fill(header(rule, language=language) + plural(singular, "%d cats"), backwards).content
    assert list(polib.pofile(content.decode())[0].msgstr_plural.values()) == forms
    assert (b"# keras-s2s: plural" in content) == (len(forms) == 3)
    assert_valid(content, tmp_path)


def test_a_form_that_is_translated_stays(fill):
    text = header() + plural("%d cat", "%d cats").replace('[0] ""', '[0] "%d" \n"x"')
    assert fill(text, backwards).content.endswith(b'msgstr[0] "%d" \n"x"\nmsgstr[1] "cats %d"\n')


@needs_gettext
def test_gettext_accepts_every_format_in_another_order(fill, tmp_path):
    formats = {
        "c objc awk elisp librep perl javascript php tcl java-printf ruby": "%s a %d",
        "c": "%*d a %.*s b %<PRIu64> %% %m",
        "python": "%(a)s a %(b)d",
        "python-brace perl-brace": "{a} a {b}",
        "java csharp": "{0} a {1}",
        "qt kde smalltalk ycp": "%1 a %2",
        "boost": "%1% a %2%",
        "sh": "$a a ${b}",
    }
    entries = [
        f'msgctxt "{kind} {text} {len(entry)}"\n'.join([f"#, {kind}-format\n", entry.partition("\n")[2]])
        for kinds, text in formats.items()
        for kind in kinds.split()
        for entry in (f'\nmsgid "{text} b"\nmsgstr ""\n', plural("one", text), plural("one", text.split()[0]))
    ]
    result = fill(header() + "\n".join(entries), backwards)
    assert (result.filled, result.left_empty) == (len(entries), [])
    assert b'msgstr "b %2$d a %1$s"' in result.content
    assert_valid(result.content, tmp_path)


def test_an_entry_that_cannot_be_valid_stays_empty_and_is_counted(fill, caplog):
    text = header() + '#, python-format\nmsgid "%s of %d"\nmsgstr ""\n'
    result = fill(text, backwards)
    assert (result.content, result.filled, result.left_empty) == (text.encode(), 0, [9])
    assert "1 stay empty" in caplog.text


def test_a_warning_follows_the_translator_s_comments(fill):
    result = fill('# Mine.\n#: a.c:1\nmsgid "a 7"\nmsgstr ""\n', str.upper, ["number"])
    comments = ["# Mine.", "# keras-s2s: number (with a number changed)", "#: a.c:1", "#, fuzzy"]
    assert (result.content.decode().splitlines()[:4], result.doubtful) == (comments, 1)


@pytest.mark.parametrize("left", ["  -c,  --cat=USER:GROUP     ", "--%s  ", "-c, --cat[=WHEN]\t"])
def test_options_and_columns_of_help_are_kept(fill, left):
    result = fill(f'msgid "{polib.escape(left)}the cat.\\n      a cat.\\n"\nmsgstr ""\n')
    assert polib.pofile(result.content.decode())[0].msgstr == f"{left}le chat.\n      un chat.\n"


def test_escapes_and_control_characters_come_through_a_model(fill):
    result = fill('msgid "\\033[1m the cat \\"a\\\\b\\" \\a\\r\\n"\nmsgstr ""\n')
    [entry] = polib.pofile(result.content.decode())
    assert entry.msgstr.endswith("\r\n")
    assert [entry.msgstr.count(control) for control in ("\x1b[1m", "\a")] == [1, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('msgid "a"\nmsgstr ""\n\nmsgid "b\nmsgstr ""\n', "line 4: neither a comment nor a string"),
        ('msgid "a"\nmsgstr ""\n\nmsgid "b"\n', "cut short"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""\n', "line 2: this is out of place"),
        (header("nplurals=2; plural=n/0;") + plural("a", "b"), "Plural-Forms is not valid"),
        ("the cat.\n", "not a PO file"),
    ],
)
def test_a_faulty_catalogue_is_explained(fill, text, cause):
    with pytest.raises(UserError, match=rf"a\.po.*{cause}"):
        fill(text)


@needs_gettext
def test_the_shipped_model_fills_gettext_s_own_catalogue(tmp_path):
    compiled = Path("/usr/share/locale/fr/LC_MESSAGES/gettext-tools.mo")
    if not compiled.exists():
        pytest.skip(f"{compiled} is not installed")
    catalogue = polib.pofile(subprocess.check_output(["msgunfmt", compiled], text=True))
    catalogue[:] = [entry for entry in catalogue if "%" in entry.msgid and len(entry.msgid) < 80][:100]
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
        entry.flags = ["c-format"]
    catalogue.save(str(tmp_path / "a.po"))
    translator = Translator.load(Path(__file__).parents[2] / "saved_models/en-fr")
    result = translate_catalogue(translator, tmp_path / "a.po")
    assert result.filled >= 99
    assert_valid(result.content, tmp_path)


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
