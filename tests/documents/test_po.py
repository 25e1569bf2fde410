"""PO in, PO out. Gettext's own programs judge the result."""

import difflib
import re
import shutil
import subprocess
from pathlib import Path

import polib
import pytest

from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.documents.po import fill_catalogue
from keras_s2s.errors import UserError

needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")

WORDS = {"the": "le", "a": "un", "cat": "chat", "summer": "été"}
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


def scripted(rewrite, warnings=()):
    return lambda texts: [([rewrite(text)], dict(warnings)) for text in texts]


def in_french(text):
    return re.sub(r"\w+", lambda word: WORDS.get(word[0], word[0]), text)


@pytest.fixture
def fill(tmp_path):
    def run(text, rewrite=in_french, warnings=(), saved_as="utf-8", retry=None):
        (tmp_path / "a.po").write_bytes(text.encode(saved_as))
        file = CorpusFile(tmp_path / "a.po", ReadOptions())
        return fill_catalogue(file, "fr", scripted(rewrite, warnings), retry)

    return run


def assert_valid(content, folder):
    command = ["msgfmt", "--check", "--use-fuzzy", "-"]
    checked = subprocess.run(command, input=content, capture_output=True, cwd=folder)
    assert checked.returncode == 0, checked.stderr.decode(errors="replace")


def backwards(text):
    return "\n".join(" ".join(reversed(line.split())) for line in text.split("\n"))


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
    result = fill(
        header() + '# Mine.\n#: a.c:1\nmsgid "a 7"\nmsgstr ""\n',
        str.upper,
        {"number": "with a number changed"},
    )
    comments = ["# Mine.", "# keras-s2s: number (with a number changed)", "#: a.c:1", "#, fuzzy"]
    assert (result.content.decode().splitlines()[-6:-2], result.doubtful) == (comments, 1)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r"\303\251 \xc3\xa9 \x9!", "é é \t!"),
        (r"\\n \\101 \"a\" \a\b\f\r\v.", '\\n \\101 "a" \a\b\f\r\v.'),
    ],
)
def test_escapes_are_read_and_written_as_gettext_does(fill, written, text):
    result = fill(f'msgid "{written}"\nmsgstr ""\n', str)
    assert polib.pofile(result.content.decode())[0].msgstr == text


def test_only_an_entry_without_a_valid_translation_is_tried_again(fill):
    text = '#, python-format\nmsgid "%s of %d"\nmsgstr ""\n\nmsgid "a b"\nmsgstr ""\n'
    result = fill(text, backwards, retry=scripted(str.upper))
    assert [entry.msgstr for entry in polib.pofile(result.content.decode())] == ["%s OF %d", "b a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('msgid "a"\nmsgstr ""\n\nmsgid "b\nmsgstr ""\n', "line 4: neither a comment nor a string"),
        ('msgid "a" msgstr ""\nmsgid\xa0"b"\nmsgstr ""\n', "line 2: neither a comment nor a string"),
        ('msgid "a"\nmsgstr ""\n\nmsgid "b"\n', "cut short"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""\n', "line 2: this is out of place"),
        ('msgid "a"\nmsgstr ""\nmsgid_plural "b"\n', "line 3: this is out of place"),
        (header("nplurals=2; plural=n/0;") + plural("a", "b"), "Plural-Forms is not valid"),
        ("the cat.\n", "not a PO file"),
    ],
)
def test_a_faulty_catalogue_is_explained(fill, text, cause):
    with pytest.raises(UserError, match=rf"a\.po.*{cause}"):
        fill(text)


@needs_gettext
def test_gettext_s_own_catalogue_is_valid_when_filled_backwards(fill, tmp_path):
    compiled = Path("/usr/share/locale/fr/LC_MESSAGES/gettext-tools.mo")
    if not compiled.exists():
        pytest.skip(f"{compiled} is not installed")
    catalogue = polib.pofile(subprocess.check_output(["msgunfmt", compiled], text=True))
    catalogue.metadata["Plural-Forms"] = FRENCH
    catalogue[:] = [entry for entry in catalogue if "%" in entry.msgid and len(entry.msgid) < 80][:100]
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
        entry.flags = ["c-format"]
    result = fill(str(catalogue), backwards)
    assert result.filled >= 99
    assert_valid(result.content, tmp_path)


def entry(text, flag=None, context=None, msgstr=""):
    return (
        f"#, {flag}\n" * bool(flag)
        + f'msgctxt "{context}"\n' * bool(context)
        + f'msgid "{text}"\nmsgstr "{msgstr}"\n\n'
    )


def msgstrs(result):
    return [one.msgstr for one in polib.pofile(result.content.decode())]


@pytest.mark.parametrize(
    ("cause", "texts"),
    [
        (
            "a plural or a choice",
            [
                "{n, plural, one {# cat} other {# cats}}",
                "Feed { who ,select, she{her} other{the}} cat.",
                "{0,selectordinal, one{#st} other{#th}} cat",
                "I see {0,choice,0#no cat|1<{0} cats}.",
            ],
        ),
        ("a question", ["translator-credits", "translator_credits", "Your emails", "default:mm"]),
        ("a date format", ["%a %-d %b", "%Y", "%m/%d/%y", "%B %e at %l:%M %p", "MMM d, yyyy", "hh:mm"]),
    ],
)
def test_what_only_a_person_can_fill_stays_empty_and_is_counted(fill, caplog, cause, texts):
    text = header() + "".join(map(entry, texts))
    result = fill(text, str.upper)
    assert (result.content, result.filled, len(result.left_empty)) == (text.encode(), 0, len(texts))
    assert f"{len(texts)} stay empty: {cause}" in caplog.text


def test_messages_that_only_resemble_those_are_filled(fill):
    texts = ["%d of %d", "%s: %m", "%Y is a year", "50% more", "{0,number} cats", "a cat", "Your name"]
    assert fill(header() + "".join(map(entry, texts))).filled == len(texts)


@pytest.mark.parametrize(
    ("text", "read", "written"),
    [
        ("Cut && paste", "Cut\npaste", "CUT && PASTE"),
        ("Cut && &paste", "Cut\npaste", "CUT && &PASTE"),
        ("Select _all", "Select all", "SELECT _ALL"),
        ("Rename it to _old", "Rename it to _old", "RENAME IT TO _OLD"),
        ("Look in _build.", "Look in _build.", "LOOK IN _BUILD."),
        ("Text;;Pictures", "Text\nPictures", "TEXT;;PICTURES"),
        ("cat;dog;", "cat\ndog\n", "CAT;DOG;"),
    ],
)
def test_a_label_s_signs_are_told_from_its_words(fill, text, read, written):
    assert msgstrs(fill(entry(text), {read: read.upper()}.__getitem__)) == [written]


def test_a_finished_translation_is_offered_in_another_context(fill):
    done = (
        plural("%d cat", "%d cats").replace('[0] ""', '[0] "%d matou"').replace('[1] ""', '[1] "%d matous"')
    )
    result = fill(
        header("nplurals=2; plural=n != 1;")
        + entry("the cat", context="tip")
        + entry("the cat", msgstr="le matou")
        + entry("a cat", "fuzzy", msgstr="un rat")
        + entry("a cat", context="tip")
        + done
        + plural("%d cat", "%d cats").replace("msgid ", 'msgctxt "tip"\nmsgid ')
    )
    entries = polib.pofile(result.content.decode())
    assert [one.msgstr for one in entries[:4]] == ["le matou", "le matou", "un rat", "un chat"]
    assert entries[-1].msgstr_plural == {0: "%d matou", 1: "%d matous"}
    assert (entries[0].fuzzy, entries[0].tcomment[:17], result.filled) == (True, "keras-s2s: reused", 3)


@needs_gettext
@pytest.mark.parametrize(
    "written",
    [
        'domain "zoo"\nmsgid "the cat"\nmsgstr ""\n',
        'msgid "the " "cat"\nmsgstr "" ""\n',
        'msgid"the cat" msgstr"" # a "remark"\n',
        'msgid\n"the cat"\nmsgstr\n""\n',
        '#= fuzzy\nmsgid "the cat"\nmsgstr ""\n',
    ],
)
def test_every_spelling_that_gettext_reads_is_filled(fill, tmp_path, written):
    content = fill(header() + written).content
    assert_valid(content, tmp_path)
    assert re.search(rb'(?s)\n#, fuzzy\nmsgid.*\nmsgstr "le chat"\n', content)
    assert (b"remark" in content) == ("remark" in written)


@needs_gettext
def test_escaped_bytes_keep_their_meaning_when_the_charset_changes(fill):
    text = header(charset="ISO-8859-1") + entry(r"caf\351 \\351", msgstr=r"th\xe9\n") + entry("a")
    content = fill(text, lambda _: "λ").content
    plain = subprocess.check_output(["msgcat", "-"], input=content).decode()
    assert r'msgid "café \\351"' + "\n" + r'msgstr "thé\n"' in plain


@needs_gettext
@pytest.mark.parametrize("start", ["", header("nplurals=INTEGER; plural=EXPRESSION;", "CHARSET", "")])
def test_a_template_s_header_gains_what_gettext_needs(fill, tmp_path, start):
    content = fill(start + entry("summer") + plural("%d cat", "%d cats")).content
    assert_valid(content, tmp_path)
    assert "été" in subprocess.check_output(["msgunfmt", tmp_path / "messages.mo"]).decode()


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("python-brace-format", "{:{}} of {}"),
        ("python-brace-format", "{[0]} of {}"),
        ("python-brace-format", "{.name} of {.size}"),
        ("perl-format", "%vd of %s"),
        ("perl-format", "%*vd of %s"),
        ("java-printf-format", "%s or %<s"),
        (None, "{:>{}} of {}"),
        (None, "%,d of %s"),
    ],
)
def test_directives_that_cannot_be_numbered_keep_their_order(fill, flag, text):
    assert msgstrs(fill(entry(text, flag), backwards)) == [""]
    assert msgstrs(fill(entry(text, flag), backwards, retry=scripted(str))) == [text]
