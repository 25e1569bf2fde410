import csv
import gzip
import io
import json
import logging
import os
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keras_s2s.corpora import ReadOptions, open_corpus
from keras_s2s.corpora.files.lines import CHUNK_BYTES
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.normalisation import normalise

PAIRS = [("Good night.", "Bonne nuit."), ("See you soon!", "À bientôt !"), ("Who knows?", "Qui sait ?")]
REVERSED = [(target, source) for source, target in PAIRS]
EN_FR = {"source_lang": "en", "target_lang": "fr"}


def rows(template):
    return "".join(template.format(n=n, en=en, fr=fr) + "\n" for n, (en, fr) in enumerate(PAIRS, 1))


def tmx(*units, srclang="en", doctype=""):
    body = "\n".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items())
        + "</tu>"
        for unit in units
    )
    return f'{doctype}<tmx version="1.4"><header srclang="{srclang}"/><body>\n{body}\n</body></tmx>'


@pytest.fixture
def corpus(tmp_path):
    def write_and_open(files, **options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_corpus([tmp_path / name for name in files], ReadOptions(**options))

    return write_and_open


TSV = rows("{en}\t{fr}")
LAYOUTS = {
    "plain": ("a.tsv", TSV, {}),
    "plain under a gzip name": ("a.tsv.gz", TSV, {}),
    "gzip under a plain name": ("a.tsv", gzip.compress(TSV.encode()), {}),
    "utf-16 from a spreadsheet": ("a.txt", TSV.replace("\n", "\r\n").encode("utf-16"), {}),
    "named encoding": ("a.tsv", TSV.encode("cp1252"), {"encoding": "cp1252"}),
    "decomposed accents": ("a.tsv", TSV.replace("ô", "o\u0302"), {}),
    "cr line ends": ("a.tsv", TSV.replace("\n", "\r"), {}),
    "empty lines": ("a.tsv", "\n" + rows("{en}\t{fr}\n"), {}),
    "credits": ("fra.txt", rows("{en}\t{fr}\tCC-BY #{n}"), {}),
    "title with no header": ("a.tsv", "My phrases\n" + TSV, {}),
    "title and empty rows": ("a.csv", "Phrases;\n;\n" + rows("{en};{fr}") + ";\n;\n", {}),
    "two-cell title": ("a.csv", "Exported,2021-03-04\n\nen,fr\n" + rows("{en},{fr}"), {}),
    "title like a pair": ("a.csv", "Year,2021\nen,fr\n" + rows("{en},{fr}"), {}),
    "comments": ("a.csv", "# by Ann, Bo\n# v2\nen,fr\n" + rows("{en},{fr}"), {}),
    "table off the corner": ("a.csv", ",,\n" + rows(",{en},{fr}"), {}),
    "term and translation": ("a.csv", "Translation,Term\n" + rows("{fr},{en}"), {}),
    "role and language": ("a.csv", "French,Source\n" + rows("{fr},{en}"), EN_FR),
    "languages in each row": ("a.tsv", rows("en\tfr\t{en}\t{fr}"), {"columns": "3,4"}),
    "separator hint": ("a.csv", "sep=;\n" + rows("{en};{fr}"), {}),
    "tabs in a .csv": ("a.csv", TSV, {}),
    "triple bars": ("a.txt", rows("{en} ||| {fr}"), {}),
    "every cell quoted": ("a.tsv", rows('"{en}"\t"{fr}"'), {}),
    "codes": ("a.csv", "FR,EN\n" + rows("{fr},{en}"), EN_FR),
    "one language named": ("a.csv", "fra,eng\n" + rows("{fr},{en}"), {"source_lang": "en"}),
    "names": ("a.tsv", "French\tGerman\tEnglish\n" + rows("{fr}\tx\t{en}"), EN_FR),
    "names in french": ("a.csv", "Français;Anglais\n" + rows("{fr};{en}"), EN_FR),
    "regions": ("a.csv", "French (Canada),en_US\n" + rows("{fr},{en}"), EN_FR),
    "affixes": ("a.csv", "en_id,text_fr,text_en\n" + rows("{n},{fr},{en}"), EN_FR),
    "roles": ("a.csv", "Target text,Source text\n" + rows("{fr},{en}"), {}),
    "roles with languages given": ("a.csv", "source_lang,tgt,src\n" + rows("en,{fr},{en}"), EN_FR),
    "id is not indonesian": ("a.csv", "id,en,fr\n" + rows("{n},{en},{fr}"), {}),
    "source as provenance": ("a.csv", "source,en,fr\n" + rows("web,{en},{fr}"), {}),
    "repeated header": ("a.tsv", "en\tfr\n" + rows("{en}\t{fr}\nen\tfr"), {}),
    "numbered columns": ("a.tsv", rows("{n}\t{fr}\t{en}"), {"columns": "3,2"}),
    "numbered columns, unknown header": ("a.csv", "id,q,a\n" + rows("{n},{en},{fr}"), {"columns": "2,3"}),
    "named columns": ("a.csv", "Reply,Prompt\n" + rows("{fr},{en}"), {"columns": "prompt,reply"}),
    "flat json": ("a.jsonl", rows('{{"id": {n}, "target": "{fr}", "source": "{en}"}}'), {}),
    "nested json": ("a.jsonl", rows('{{"id": {n}, "translation": {{"fr": "{fr}", "en": "{en}"}}}}'), EN_FR),
    "json by content": ("a.txt", rows('{{"q": "{en}", "a": "{fr}"}}\n'), {}),
    "json arrays": ("a.jsonl", rows('["{en}", "{fr}"]'), {}),
    "json paths": ("a.jsonl", rows('{{"a": {{"t": "{fr}"}}, "q": "{en}"}}'), {"columns": "q,a.t"}),
    "tmx by its header": ("a.xml", tmx(*({"FR-fr": fr, "en-US": en} for en, fr in PAIRS)), {}),
    "tmx of three": (
        "a.tmx",
        tmx(*({"de": "x", "fr": fr, "en": en} for en, fr in PAIRS), srclang="de"),
        EN_FR,
    ),
    "tmx as declared": (
        "a.tmx",
        tmx(
            *({"en": en, "fr": fr} for en, fr in PAIRS), doctype='<?xml version="1.0" encoding="cp850"?>'
        ).encode("cp850"),
        {},
    ),
}


@pytest.mark.parametrize(("name", "content", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_pairs_on_every_pass(corpus, name, content, options):
    opened = corpus({name: content}, **options)
    assert list(opened) == list(opened) == PAIRS


FAULTS = {
    "empty": ("a.tsv", " \n", {}, "is empty"),
    "header alone": ("a.csv", "en,fr\n", {}, "no pairs"),
    "prose": ("a.txt", "Well, yes\nNo, thanks\n", {}, "only one column"),
    "stray tab": ("a.tsv", TSV + "One\ttwo\tUn deux\n", {}, "line 4: 3 columns.*`columns=1,2`"),
    "broken row": ("a.tsv", TSV + "One\ntwo\tUn deux\n", {}, "line 4: no tab"),
    "half a pair first": ("a.tsv", "Hello there.\n" + TSV, {}, "line 1: no tab"),
    "half a pair in hindi": ("a.tsv", "नमस्ते।\n" + TSV, {}, "line 1: no tab"),
    "cr rows then lf": ("a.tsv", TSV.replace("\n", "\r") + "\n", {}, "mixes line ends"),
    "languages first": ("a.tsv", rows("en\tfr\t{en}\t{fr}"), {}, "column 1 does not look like text"),
    "bare comma": ("a.csv", rows("{en},{fr}") + "Yes, sir,Oui\n", {}, "line 4: 3 columns"),
    "open quote": ("a.csv", rows("{en},{fr}") + '"Yes,Oui\nNo,Non\n', {}, "line 4: a quotation mark"),
    "ids first": ("a.tsv", rows("s{n}\t{en}\t{fr}"), {}, "column 1 does not look like text.*`columns=2,3`"),
    "codes second": ("a.tsv", rows("{en}\tfra\t{fr}"), {}, "column 2 does not look like text"),
    "numbered sentences": ("a.tsv", rows("{n}\t{en}"), {}, "column 1 does not look like text"),
    "three languages": ("a.csv", "en,fr,de\na,b,c\n", {}, "`source_lang`"),
    "absent language": ("a.csv", "en,de\na,b\n", EN_FR, "no columns in fr.*`target_lang`"),
    "two frenches": ("a.csv", "en,fr-CA,fr-FR\na,b,c\n", EN_FR, "2 columns in fr.*`target_lang`"),
    "absent column": ("a.tsv", TSV, {"columns": "1,3"}, "no column 3"),
    "same column": ("a.tsv", TSV, {"columns": "1,1"}, "twice"),
    "unnamed encoding": ("a.tsv", TSV.encode("cp1252"), {}, "line 2: .*`encoding=cp1252`"),
    "cut json": ("a.jsonl", '{"en": "a", "fr": "b"}\n{"en": "c",\n', {}, "line 2: not valid JSON"),
    "missing key": ("a.jsonl", '{"en": "a", "fr": "b"}\n{"en": "c"}\n', {}, "line 2: key 'fr' is missing"),
    "list for text": ("a.jsonl", '{"en": "a", "fr": ["b"]}\n', {}, "line 1: key 'fr' is not text"),
    "json array": ("a.json", '[{"en": "a", "fr": "b"}]', {}, "one object a line"),
    "cut tmx": ("a.tmx", tmx({"en": "a", "fr": "b"})[:-8], {}, "line 3: not well-formed"),
    "other xml": ("a.xml", '<?xml version="1.0"?><html/>', {}, "not TMX"),
    "tmx of three": ("a.tmx", tmx({"en": "a", "fr": "b", "de": "c"}), {}, "en, fr, de.*`target_lang`"),
    "tmx lacks a language": ("a.tmx", tmx({"en": "a", "de": "b"}), EN_FR, "no text in fr"),
    "tmx of two frenches": ("a.tmx", tmx({"en": "a", "fr-CA": "b", "fr-FR": "c"}), EN_FR, "fr-CA and fr-FR"),
}


@pytest.mark.parametrize(("name", "content", "options", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_reported_with_its_file_and_cause(corpus, name, content, options, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        list(corpus({name: content}, **options))


@pytest.mark.parametrize(
    "pairs",
    [
        [("cat", "chat")],
        [("911", "112")],
        [("no", "non"), ("my", "mon")],
        [("English", "anglais"), ("French", "français")],
        [("source", "source"), ("target", "cible")],
        [("dog", "perro"), ("it", "es")],
        [(str(number), word) for number, word in enumerate(["zero", "one", "two", "three"])],
        [("None", "NA"), ("null", "nan"), ("007", "1.50")],
        [('"Go,', '"Va,'), ('he said."', 'dit-il."')],
        [('"Go.', "Va."), ('Now."', "Vite.")],
        [('"Yes."', '"Oui."'), ("No.", "Non.")],
        [("# one", "[1]"), ("<b>", "{x}")],
        [("a", "b"), ("", "c"), ("", ""), ("d", "")],
    ],
    ids=str,
)
def test_rows_that_resemble_headers_ids_or_quoting_stay_as_they_are(corpus, pairs):
    assert list(corpus({"a.tsv": "".join(f"{source}\t{target}\n" for source, target in pairs)})) == pairs


def test_spreadsheet_quoting_in_tsv_is_undone_however_late_it_starts(corpus):
    opened = corpus({"a.tsv": TSV * 400 + '"Say ""hi""."\tSalue.\n'})
    assert list(opened)[-1] == ('Say "hi".', "Salue.")


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ('"a\nb"\tc\nd\te\n', [("a b", "c"), ("d", "e")]),
        ('"a, b"\t"c, d"\ne\t"f, g"\n', [("a, b", "c, d"), ("e", "f, g")]),
    ],
)
def test_spreadsheet_quoting_of_line_breaks_and_commas_in_tsv_is_undone(corpus, content, pairs):
    assert list(corpus({"a.tsv": content})) == pairs


def test_an_uneven_row_is_warned_of_when_columns_lets_it_through(corpus, caplog):
    assert list(corpus({"a.tsv": TSV + "a\tb\tnote\n"}, columns="1,2")) == [*PAIRS, ("a", "b")]
    assert "line 4: 3 columns" in caplog.text


def test_the_choice_of_columns_is_reported_once(corpus, caplog):
    caplog.set_level(logging.INFO)
    opened = corpus({"a.csv": "French,English\n" + rows("{fr},{en}")})
    assert list(opened) == list(opened) == REVERSED
    assert (opened.source_lang, opened.target_lang) == ("fr", "en")
    assert len(caplog.records) == 1
    assert "source is column 1 (French), target is column 2 (English)" in caplog.text


def test_json_numbers_keep_their_spelling_and_null_is_blank(corpus):
    content = '{"en": 1.50, "fr": "1,50"}\n{"en": "a", "fr": null}\n'
    assert list(corpus({"a.jsonl": content})) == [("1.50", "1,50"), ("a", "")]


def test_tmx_keeps_text_and_drops_formatting_codes(corpus):
    marked_up = "<bpt>&lt;b&gt;</bpt>R&amp;D<ept>&lt;/b&gt;</ept><ph>&lt;br/&gt;</ph><hi>lab</hi>\x02"
    content = tmx({"en": marked_up, "fr-CA": "labo"}, {"en-GB": "alone"}, {"en": "a", "fr-FR": "b"})
    assert list(corpus({"a.tmx": content})) == [("R&D lab", "labo"), ("alone", ""), ("a", "b")]


def test_tmx_never_reads_another_file(corpus, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    (tmp_path / "other.dtd").write_text('<!ENTITY x "private">')
    for doctype in (
        f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>',
        f'<!DOCTYPE tmx SYSTEM "{(tmp_path / "other.dtd").as_uri()}">',
    ):
        with pytest.raises(UserError, match=r"line 2: .*entity"):
            corpus({"a.tmx": tmx({"en": "&x;", "fr": "b"}, doctype=doctype)})


def test_tmx_entities_cannot_grow_past_the_line_limit(corpus):
    doctype = f'<!DOCTYPE tmx [<!ENTITY a "{"x" * 100}"><!ENTITY b "{"&a;" * 100}">]>'
    with pytest.raises(UserError, match="longer than the limit"):
        corpus({"a.tmx": tmx({"en": "&b;", "fr": "b"}, doctype=doctype)}, max_line_bytes=1000)


def test_an_endless_tmx_segment_is_refused_without_reading_to_its_end(corpus):
    with pytest.raises(UserError, match="longer than the limit"):
        corpus({"a.tmx": b"<tmx><tu><tuv><seg>" + b"x" * 500_000 + b"\xff"}, max_line_bytes=1000)


def test_a_fault_in_a_tmx_unit_names_its_line(corpus):
    with pytest.raises(UserError, match="line 5: <tuv> has no xml:lang"):
        corpus({"a.tmx": "\n\n" + tmx({"en": "a", "fr": "b"}, {"": "c"})})


def test_two_files_stay_aligned_across_separators_nuls_and_blanks(corpus):
    opened = corpus(
        {"a.en": "a\rb\u2028c\n\nd\0e\n", "a.fr.gz": gzip.compress("f\x85g\r\nh\r\ni\tj".encode())}
    )
    assert list(opened) == [("a b c", "f g"), ("", "h"), ("de", "i j")]
    assert (opened.source_lang, opened.target_lang) == ("en", "fr")


def test_unequal_files_are_refused_before_any_pair_is_given(corpus):
    with pytest.raises(UserError, match=r"a\.en has 3 lines but .*a\.fr has 2"):
        corpus({"a.en": "a\nb\nc\n", "a.fr": "a\nb\n"})


def test_blank_lines_at_the_end_of_one_file_are_no_mismatch(corpus):
    assert list(corpus({"a.en": "a\n\n\n", "a.fr": "b"})) == [("a", "b")]


def test_files_in_the_opposite_order_to_the_languages_are_refused(corpus):
    with pytest.raises(UserError, match="give the source file first"):
        corpus({"a.fr": "a\n", "a.en": "b\n"}, **EN_FR)


def test_two_tables_are_not_taken_for_two_sides(corpus):
    with pytest.raises(UserError, match="each hold a table"):
        corpus({"train.tsv": TSV, "valid.tsv": TSV})


MARKUP = {
    "json on one line": ("json", '["One", "Two"]', "JSON"),
    "json under a plain name": ("txt", '[\n  {\n    "a": "One"\n  }\n]\n', "JSON"),
    "android strings": ("txt", '<resources>\n<string name="a">One</string>\n</resources>\n', "XML"),
    "html": ("html", "<p>One</p>\n<p>Two</p>\n", "HTML"),
    "wmt sgml": ("en", '<srcset setid="t">\n<seg id="1">One</seg>\n</srcset>\n', "XML"),
    "gettext": ("txt", '# by Ann\nmsgid "One"\nmsgstr "Un"\n', "gettext"),
    "subtitles": ("txt", "1\n00:00:01,000 --> 00:00:02,000\nOne\n", "subtitles"),
    "properties": ("properties", "# v2\na.b=One\nc=Two\n", "keyed"),
    "yaml": ("yml", "en:\n  a: One\n", "keyed"),
    "apple strings": ("strings", '/* c */\n"a b" = "One";\n', "keyed"),
}


@pytest.mark.parametrize(("suffix", "content", "kind"), MARKUP.values(), ids=MARKUP)
def test_markup_is_not_paired_line_by_line(corpus, suffix, content, kind):
    with pytest.raises(UserError, match=rf"a\.{suffix} is .*{kind}.*one text a line"):
        corpus({f"a.{suffix}": content, f"b.{suffix}": content})


@pytest.mark.parametrize(
    "line", ["<b>Hi</b> there", "{name} left", "[Music]", "Note: hi", '{"do": "stop"}', "1"]
)
def test_lines_that_resemble_markup_are_still_paired(corpus, line):
    assert list(corpus({"a.txt": f"{line}\n" * 2, "b.txt": "x\ny\n"})) == [(line, "x"), (line, "y")]


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.csv"])
def test_a_tab_in_every_row_outranks_tags_that_spell_languages(corpus, name):
    pairs = [("V;IND;PL;3 amare", "amano"), ("V;IND;SG;1 amare", "amo"), ("V;SBJV;PL;1 dare", "diamo")]
    assert list(corpus({name: "".join(f"{tags}\t{form}\n" for tags, form in pairs)})) == pairs


def test_real_word_lists_are_split_at_their_tab():
    if not (folder := os.environ.get("KERAS_S2S_DATA")):
        pytest.skip("KERAS_S2S_DATA does not name a folder with inflection/")
    paths = list(Path(folder, "inflection").glob("*.tsv.gz"))
    assert paths
    for path in paths:
        lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        assert list(open_corpus(path)) == [tuple(map(normalise, line.split("\t"))) for line in lines]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("a&#xB;b", "a b"),
        ("a&#0012;b", "a b"),
        ("a&#x001f;b", "ab"),
        ("a&amp;#xB;&#x41;&#32;&#xA;b", "a&#xB;A b"),
    ],
)
def test_tmx_reads_references_to_control_characters_wherever_a_chunk_ends(corpus, written, text):
    content = tmx({"en": written, "fr": "c"})
    for cut in range(len(written)):
        padding = " " * (CHUNK_BYTES - content.index(written) - cut)
        assert list(corpus({"a.tmx": padding + content})) == [(text, "c")]


@pytest.mark.parametrize("depth", [900, 950, 980, 100_000])
@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a": ', "}")])
def test_deep_json_is_one_error(corpus, name, depth, opening, closing):
    with pytest.raises(UserError, match=name):
        list(corpus({name: f'{{"source": "a", "target": {opening * depth}1{closing * depth}}}\n'}))


def test_deep_tmx_is_read(corpus):
    assert list(corpus({"a.tmx": tmx({"en": "<hi>" * 5000 + "a" + "</hi>" * 5000, "fr": "b"})})) == [
        ("a", "b")
    ]


def test_a_pipe_can_be_read_twice(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[TSV.encode()], daemon=True).start()
    opened = open_corpus(pipe)
    assert list(opened) == list(opened) == PAIRS


def test_memory_does_not_grow_with_the_file(corpus):
    opened = corpus({"a.tsv": f"{'word ' * 100}\t{'mot ' * 100}\n" * 10_000})
    tracemalloc.start()
    count = sum(1 for _ in opened)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < 1_000_000


def test_reading_imports_no_tensorflow():
    code = "import sys, keras_s2s.corpora.cleaning; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def test_real_corpora_are_read_whole():
    if not (folder := os.environ.get("KERAS_S2S_DATA")):
        pytest.skip("KERAS_S2S_DATA does not name a folder with multi30k/ and tatoeba/")
    multi30k = [Path(folder, "multi30k", f"train.{language}.gz") for language in ("en", "de")]
    assert sum(1 for _ in open_corpus(multi30k)) == 29_000
    assert sum(1 for _ in open_corpus(Path(folder, "tatoeba", "en-fr.train.tsv.gz"))) == 138_540


def as_table(pairs, separator, quoting=csv.QUOTE_MINIMAL):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows([("en", "fr"), *pairs])
    return text.getvalue()


WRITERS = {
    "a.csv": lambda pairs: as_table(pairs, ","),
    "semicolons.csv": lambda pairs: as_table(pairs, ";"),
    "quoted.tsv": lambda pairs: as_table(pairs, "\t", csv.QUOTE_ALL),
    "plain.tsv": lambda pairs: "".join(f"x{normalise(en)[1:]}\t{normalise(fr)}\n" for en, fr in pairs),
    "a.jsonl": lambda pairs: "".join(
        json.dumps({"en": en, "fr": fr}, ensure_ascii=False) + "\n" for en, fr in pairs
    ),
    "a.tmx": lambda pairs: tmx(*({"en": escape(en), "fr": escape(fr)} for en, fr in pairs)),
}
AWKWARD_TEXT = st.text(st.sampled_from("ab1é猫 ,;|\"'\\<&#{\t\n\r\u2028\u0301"), max_size=12)


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(pairs=st.lists(st.tuples(AWKWARD_TEXT.map("x y".__add__), AWKWARD_TEXT), min_size=1, max_size=6))
@example(pairs=[("x-\t\n", "")])
def test_what_a_standard_writer_wrote_is_read_back(tmp_path_factory, name, pairs):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(WRITERS[name](pairs).encode())
    assert list(open_corpus(path)) == [(normalise(en), normalise(fr)) for en, fr in pairs]


FRAGMENTS = [
    b"en",
    b"fr",
    b"id",
    b"1",
    b"\t",
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff\xfe",
    b"\x1f\x8b",
]
FRAGMENTS += [b"{", b"}", b"[", b"]", b":", b'"en"', b" ", b"<tmx>", b"<tu>", b"</tu>", b"sep=;\n"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    data=st.lists(st.sampled_from(FRAGMENTS), max_size=25).map(b"".join),
    name=st.sampled_from(["b.tsv", "b.csv", "b.txt", "b.jsonl", "b.tmx"]),
)
def test_any_bytes_give_clean_pairs_or_one_line_that_names_the_file(tmp_path_factory, data, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data)
    try:
        pairs = list(open_corpus(path))
    except UserError as error:
        assert name in str(error)
        assert "\n" not in str(error)
    else:
        assert pairs
        assert all(text == normalise(text) for pair in pairs for text in pair)
