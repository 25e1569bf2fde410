"""PO, MO, XLIFF and keyed JSON: formats that know which entries are translated."""

import gzip
import json
import shutil
import subprocess

import pytest

from keras_s2s import ReadOptions, open_corpus
from keras_s2s.errors import UserError

HEADER = 'msgid ""\nmsgstr "Language: {}\\nContent-Type: text/plain; charset={}\\n"\n\n'
PO = r"""
#: main.c:1
#, c-format
msgid "Open %s"
msgstr "Ouvrir %s"

msgctxt "season"
msgid ""
"Sum"
"mer\n"
msgstr "Été\n"

#, fuzzy
#| msgid "Shut"
msgid "Close"
msgstr "Proche"

msgid "Quit"
msgstr ""

msgid "One file"
msgid_plural "%d files"
msgstr[0] "Un fichier"
msgstr[1] "%d fichiers"

#~ msgid "Old"
#~ msgstr "Vieux"
"""
PAIRS = [("Open %s", "Ouvrir %s"), ("Summer", "Été"), ("One file", "Un fichier"), ("%d files", "%d fichiers")]


@pytest.fixture
def read(folder):
    def write_and_open(files, **options):
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_corpus(list(files), ReadOptions(**options))

    return write_and_open


@pytest.mark.parametrize("charset", ["UTF-8", "ISO-8859-1"])
def test_a_po_file_gives_its_finished_entries_and_counts_the_rest(read, charset):
    corpus = read({"app.gz": gzip.compress((HEADER.format("fr", charset) + PO).encode(charset))})
    assert (list(corpus), corpus.target_lang) == (PAIRS, "fr")
    assert corpus.skipped == {"fuzzy": 1, "untranslated": 1, "obsolete": 1}


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("order", ["little", "big"])
def test_an_mo_file_gives_the_pairs_of_its_po_file(read, order):
    command = ["msgfmt", f"--endianness={order}", "-o", "-", "-"]
    compiled = subprocess.check_output(command, input=(HEADER.format("fr", "UTF-8") + PO).encode())
    assert sorted(read({"app.mo": compiled})) == sorted(PAIRS)
    with pytest.raises(UserError, match="damaged MO"):
        read({"app.mo": compiled[:-20]})
    macro = '#, c-format\nmsgid "%<PRIu64> days"\nmsgstr "%<PRIu64> jours"\n'
    compiled = subprocess.check_output(command, input=(HEADER.format("fr", "UTF-8") + macro + PO).encode())
    corpus = read({"app.mo": compiled})
    assert (sorted(corpus), corpus.skipped) == (sorted(PAIRS), {"system-dependent": 1})


@pytest.mark.parametrize(
    ("language", "singular", "forms", "expected"),
    [
        ("ru", "%d file", 3, [("%d file", "0"), ("%d files", "2")]),
        ("ru", "One file", 3, [("%d files", "2")]),
        ("ja", "One file", 1, [("%d files", "0")]),
        ("ar", "One file", 6, [("One file", "1"), ("%d files", "4")]),
    ],
)
def test_plural_forms_go_with_the_english_that_they_translate(read, language, singular, forms, expected):
    entry = f'msgid "{singular}"\nmsgid_plural "%d files"\n'
    entry += "".join(f'msgstr[{form}] "{form}"\n' for form in range(forms))
    assert list(read({"a.po": HEADER.format(language, "UTF-8") + entry})) == expected


def test_a_catalogue_is_read_in_the_direction_asked_for(read):
    files = {"a.po": HEADER.format("fr_CA", "UTF-8") + PO}
    assert list(read(files, source_lang="French")) == [pair[::-1] for pair in PAIRS]
    assert list(read(files, source_lang="en", target_lang="fr")) == PAIRS
    with pytest.raises(UserError, match=r"is \? to fr_CA, not \? to de"):
        read(files, target_lang="de")
    with pytest.raises(UserError, match="has no columns"):
        read(files, columns="2,1")


def test_the_report_counts_what_was_skipped(read, capfd):
    from keras_s2s.cli.main import run

    read({"a.po": PO})
    assert run(["corpus", "a.po"]) == 0
    assert "skipped    3 entries\n           1 fuzzy\n" in capfd.readouterr().out
    with pytest.raises(UserError, match="no translated entries, only 1 untranslated"):
        list(read({"a.pot": 'msgid "Quit"\nmsgstr ""\n'}))


XLIFF_1 = """<?xml version="1.0"?><!-- from a tool -->
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="fr"><body>
<trans-unit id="1"><source>A <g id="b">red</g> <g id="i">car</g><x id="n"/></source>
  <target>Une <g id="i">auto</g> <g id="b">rouge</g><x id="n"/></target><note>No</note>
  <alt-trans><source>A car</source><target>Un char</target></alt-trans></trans-unit>
<group><trans-unit id="2"><source>Go. Stop.</source>
  <seg-source><mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Stop.</mrk></seg-source>
  <target><mrk mtype="seg" mid="1">Va.</mrk> <mrk mtype="seg" mid="2"/></target></trans-unit></group>
<trans-unit id="3"><source><bpt id="1" rid="r">&lt;b></bpt>Yes<ept id="2" rid="r">&lt;/b></ept></source>
  <target state="final"><bpt id="1" rid="r">&lt;b></bpt>Oui<ept id="2" rid="r">&lt;/b></ept></target>
</trans-unit>
<trans-unit id="4"><source>New</source><target state="new">New</target></trans-unit>
<trans-unit id="5"><source>Shut</source><target state="needs-review-translation">Près</target></trans-unit>
<group translate="no"><trans-unit id="6"><source>Acme</source><target>Acme</target></trans-unit></group>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="fr">
<file id="f"><unit id="1"><originalData><data id="d">&lt;wbr/></data></originalData>
<m:matches xmlns:m="urn:m"><m:match><source>A car</source><target>Un char</target></m:match></m:matches>
<segment><source>A <pc id="b">red</pc> <pc id="i">car</pc><ph id="n" dataRef="d"/></source>
  <target>Une <pc id="i">auto</pc> <pc id="b">rouge</pc><ph id="n" dataRef="d"/></target></segment>
<ignorable><source> </source></ignorable>
<segment><source><mrk id="m">Go</mrk>.</source><target>V<cp hex="0061"/>.</target></segment>
<segment><source>Stop.</source></segment></unit>
<unit id="3"><segment state="final"><source><sc id="1"/>Yes<ec startRef="1"/></source>
  <target><sc id="1"/>Oui<ec startRef="1"/></target></segment></unit>
<unit id="4"><segment state="initial"><source>New</source><target>New</target></segment></unit>
<unit id="6" translate="no"><segment><source>Acme</source><target>Acme</target></segment></unit>
</file></xliff>"""
TAGGED = ("A <1>red</1> <2>car</2><3/>", "Une <2>auto</2> <1>rouge</1><3/>")


@pytest.mark.parametrize(("content", "drafts"), [(XLIFF_1, {"fuzzy": 1}), (XLIFF_2, {})], ids=["1.2", "2.0"])
def test_xliff_gives_its_finished_segments(read, content, drafts):
    corpus = read({"a.xlf": content.encode("utf-16")})
    assert list(corpus) == [("A red car", "Une auto rouge"), ("Go.", "Va."), ("Yes", "Oui")]
    assert (corpus.source_lang, corpus.target_lang) == ("en", "fr")
    assert corpus.skipped == {"untranslated": 2, "not to be translated": 1, **drafts}
    tagged = read({"a.xml": content}, keep_tags=True)
    assert list(tagged) == [TAGGED, ("Go.", "Va."), ("<1>Yes</1>", "<1>Oui</1>")]


@pytest.mark.parametrize("code", ['dataRef="d"', 'equiv="LINE_BREAK" disp="&lt;br/>"'])
def test_a_line_break_in_xliff_2_parts_words(read, code):
    sides = f'<source>one<ph id="1" {code}/>two</source><target>un<ph id="1" {code}/>deux</target>'
    unit = f'<originalData><data id="d">&lt;br/></data></originalData><segment>{sides}</segment>'
    assert list(read({"a.xlf": f"<xliff><file><unit>{unit}</unit></file></xliff>"})) == [
        ("one two", "un deux")
    ]


def test_tmx_codes_can_be_kept_as_tags(read):
    def bold(text, i, x):
        return f'<bpt i="{i}" x="{x}">&lt;b></bpt>{text}<ept i="{i}">&lt;/b></ept>'

    english = f"A {bold('red', 1, 1)} {bold('car', 2, 2)}<ph>%s</ph>"
    french = f"Une {bold('auto', 1, 2)} {bold('rouge', 2, 1)}<ph>%s</ph>"
    unit = f'<tuv xml:lang="en"><seg>{english}</seg></tuv><tuv xml:lang="fr"><seg>{french}</seg></tuv>'
    assert list(read({"a.tmx": f"<tmx><body><tu>{unit}</tu></body></tmx>"}, keep_tags=True)) == [TAGGED]


def xliff(**targets):
    files = (
        f'<file source-language="en" target-language="{language}"><body><trans-unit><source>Yes</source>'
        f"<target>{text}</target></trans-unit></body></file>"
        for language, text in targets.items()
    )
    return {"a.xlf": f"<xliff>{''.join(files)}</xliff>"}


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0"?>'])
def test_xliff_may_declare_entities(read, declaration):
    doctype = '<!DOCTYPE xliff [\n<!ENTITY yes "Oui">\n]>'
    assert list(read({"a.xlf": declaration + doctype + xliff(fr="&yes;")["a.xlf"]})) == [("Yes", "Oui")]


def test_xliff_with_several_languages_needs_a_choice(read):
    assert list(read(xliff(fr="Oui", de="Ja"), target_lang="de")) == [("Yes", "Ja")]
    assert list(read(xliff(fr="Oui", de="Ja"), source_lang="fr")) == [("Oui", "Yes")]
    with pytest.raises(UserError, match="both en to fr and en to de"):
        list(read(xliff(fr="Oui", de="Ja")))


def test_xliff_may_nest_deeply_but_not_exceed_the_line_limit(read):
    assert list(read(xliff(fr="<g>" * 5000 + "Oui" + "</g>" * 5000))) == [("Yes", "Oui")]
    with pytest.raises(UserError, match="limit of 100 bytes"):
        list(read(xliff(fr="é" * 51), max_line_bytes=100))


@pytest.mark.parametrize(
    ("names", "shape"),
    [
        (("en.json", "fr.json"), lambda strings, _: strings),
        (("en/app.json", "fr/app.json"), lambda strings, _: {"menu": {"items": strings, "count": 3}}),
        (("a.json", "b.json"), lambda strings, language: {language: strings}),
        (("a.arb", "b.arb"), lambda strings, language: {"@@locale": language, "@no": {"x": "y"}, **strings}),
        (
            ("app.en.json", "app.fr.json"),
            lambda strings, _: {key: {"message": text, "description": "x"} for key, text in strings.items()},
        ),
    ],
    ids=["flat", "nested", "under the language", "arb", "browser extension"],
)
def test_two_json_files_are_paired_by_key(read, names, shape):
    english = shape({"yes": "Yes", "new": "New", "no": "No"}, "en")
    french = shape({"no": "Non", "old": "Vieux", "yes": "Oui"}, "fr")
    corpus = read(dict(zip(names, map(json.dumps, (english, french)), strict=True)))
    assert list(corpus) == [("Yes", "Oui"), ("No", "Non")]
    assert (corpus.source_lang, corpus.target_lang) == ("en", "fr")
    assert corpus.skipped == {"untranslated": 1, "obsolete": 1}


@pytest.mark.parametrize(
    "files",
    [
        {"en-US.json": '{"en": {"a": "Yes"}}', "fr.json": '{"fr-FR": {"a": "Oui"}}'},
        {"en.json": '{"a": {"title": "New", "message": "Yes"}}', "fr.json": '{"a": {"message": "Oui"}}'},
    ],
    ids=["a region in one place only", "a title that is not yet translated"],
)
def test_a_key_is_the_same_in_both_files(read, files):
    assert list(read(files)) == [("Yes", "Oui")]


def test_json_lists_are_paired_only_if_equally_long(read):
    files = {
        "en.json": '{"a": ["Yes", "No"], "b": ["x", "y"]}',
        "fr.json": '{"a": ["Oui", "Non"], "b": ["y"]}',
    }
    assert list(read(files)) == [("Yes", "Oui"), ("No", "Non")]


@pytest.mark.parametrize(
    ("french", "options", "message"),
    [
        ('{"b": "Oui"}', {}, "no key in common"),
        ('/* a\nnote */ {a: "Oui"}', {}, "fr.json, line 2: not one valid JSON"),
        ('["Oui"]', {}, "fr.json is not a JSON object"),
        ('{"a": "Oui", "a": "Non"}', {}, "'a' twice"),
        ('{"a": "Oui",\n}', {}, r"fr.json, line \d: not one valid JSON"),
        ('{"a":' * 100_000, {}, "nested too deeply"),
        ('{"a": "Oui"}', {"source_lang": "fr"}, "give the source file first"),
        ('{"a": "Oui, bien entendu"}', {"max_line_bytes": 10}, "'a' is longer than the limit"),
        (gzip.compress(b'{"a": "Oui"}' + b" " * 3000), {"max_line_bytes": 10}, "2560 bytes in memory"),
    ],
    ids=range(9),
)
def test_faults_of_keyed_json_are_named(read, french, options, message):
    with pytest.raises(UserError, match=message):
        read({"en.json": '{"a": "Yes"}', "fr.json": french}, **options)


def test_a_po_file_is_read_as_msgfmt_reads_it(read):
    text = (
        'domain "app"\nmsgid "Good " "day"\nmsgstr\n"Bonjour" # checked\n\n#= fuzzy\nmsgid "a" msgstr "b"\n'
    )
    corpus = read({"a.txt": text})
    assert (list(corpus), corpus.skipped) == ([("Good day", "Bonjour")], {"fuzzy": 1})


def units(*bodies):
    start = '<xliff xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff"><file><body>'
    return {
        "a.xlf": start
        + "".join(f"<trans-unit {body}</trans-unit>" for body in bodies)
        + "</body></file></xliff>"
    }


@pytest.mark.parametrize(
    ("unit", "target", "reason"),
    [
        ('approved="no"', "", "fuzzy"),
        ("", 'state-qualifier="mt-suggestion"', "fuzzy"),
        ("", 'state="final" state-qualifier="rejected-grammar"', "fuzzy"),
        ("", 'equiv-trans="no"', "not equivalent"),
        ('mq:status="PreTranslated"', "", "fuzzy"),
        ('mq:status="NotStarted"', "", "untranslated"),
    ],
)
def test_a_tool_s_drafts_are_skipped_and_counted(read, unit, target, reason):
    corpus = read(
        units(
            f"{unit}><source>Up</source><target {target}>Bas</target>",
            'mq:status="ManuallyConfirmed"><source>Yes</source><target>Oui</target>',
            'approved="yes"><source>No</source><target state-qualifier="fuzzy-match">Non</target>',
        )
    )
    assert (list(corpus), corpus.skipped) == ([("Yes", "Oui"), ("No", "Non")], {reason: 1})


def test_trados_confirms_each_sentence_by_itself(read):
    def marked(*texts):
        return "".join(f'<mrk mtype="seg" mid="1_x0020_{n}">{text}</mrk>' for n, text in enumerate(texts))

    states = '<sdl:seg id="1 0" conf="Draft"/><sdl:seg id="1 1" conf="Translated"/><sdl:seg id="1 2"/>'
    sides = (
        f"<seg-source>{marked('Up', 'Yes', 'No')}</seg-source><target>{marked('Bas', 'Oui', 'No')}</target>"
    )
    corpus = read(units(f">{sides}<sdl:seg-defs>{states}</sdl:seg-defs>"))
    assert (list(corpus), corpus.skipped) == ([("Yes", "Oui")], {"fuzzy": 2})


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('a<ph type="lb"/>b<x ctype="x-tab"/>c', "a b c"),
        ('a<ph>&lt;w:tab/></ph>b<ph>&amp;#160;</ph>c<ph>&lt;mq:ch val="nbsp"/></ph>d', "a b c d"),
        (r"a<ph>\r\n</ph>b<ph>\number</ph>", "a b{1}"),
        ('Hi <x id="a" equiv-text="{{ user }}"/>, <ph>%1$s</ph> left', "Hi {{ user }}, %1$s left"),
        ('Press <x id="a"/> or <ph id="b">&lt;img src="b"/></ph>.', "Press {1} or {2}."),
        ('R<ph>&amp;amp;</ph>D<x id="a"/> is <x equiv-text="&lt;b>"/> <ph>\\b </ph>big', "R&D is big"),
    ],
)
def test_a_code_gives_the_space_or_the_word_that_it_stands_for(read, written, text):
    assert list(read(units(f"><source>{written}</source><target>{written}</target>"))) == [(text, text)]


def test_a_placeholder_is_on_both_sides_wherever_it_stands(read):
    corpus = read(units('><source>Hi <x id="a"/>!</source><target><x id="a"/>さん</target>'))
    assert list(corpus) == [("Hi {1}!", "{1}さん")]


@pytest.mark.parametrize(
    ("english", "french"),
    [
        (
            '{"a": [{"key": 1, "t": "Yes"}, {"key": 2, "t": "No"}]}',
            '{"a": [{"key": 3, "t": "Si"}, {"key": 2, "t": "Non"}, {"key": 1, "t": "Oui"}]}',
        ),
        (
            '{"locale": "en-GB", "translations": {"y": "Yes", "n": "No"}}',
            '{"locale": "fr", "translations": {"y": "Oui", "n": "Non"}}',
        ),
        (
            '{"y": "Yes", "n": {"description": "A refusal", "other": "No"}}',
            '{"y": {"hash": "1", "other": "Oui"}, "n": {"description": "A refusal", "other": "Non"}}',
        ),
        (
            '/* a "note\n */ {"y//": {"message": "Yes"}, // more\n"n": {"message": "No"}}',
            '{ // a note\n"y//": {"message": "Oui"}, "n": {"message": "Non"}}',
        ),
    ],
    ids=["records with ids", "angular", "go-i18n", "comments"],
)
def test_only_the_strings_of_a_framework_s_json_are_paired(read, english, french):
    assert list(read({"a.json": english, "b.json": french})) == [("Yes", "Oui"), ("No", "Non")]


def test_records_in_another_order_without_an_id_are_refused(read):
    english = '{"a": [{"name": "y", "t": "Yes"}, {"name": "n", "t": "No"}]}'
    french = '{"a": [{"name": "n", "t": "Non"}, {"name": "y", "t": "Oui"}]}'
    with pytest.raises(UserError, match="different orders, as 'name' shows"):
        read({"en.json": english, "fr.json": french})
