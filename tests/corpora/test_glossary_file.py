import json
import logging

import pytest

from keras_s2s import Glossary, UserError
from keras_s2s.corpora.glossary_file import read_glossary

ENTRIES = [("boat", "barque"), ("hill", "butte")]
TABLE = "boat\tbarque\nhill\tbutte\n"


@pytest.fixture
def read(tmp_path, caplog):
    def write_and_read(name, content, *languages):
        caplog.set_level(logging.WARNING)
        (tmp_path / name).write_text(content, encoding="utf-8")
        return read_glossary(tmp_path / name, *languages)

    return write_and_read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# one; two, three\n# four\n#\nboat\tbarque\n# five\nhill\tbutte\tsmall, round\n"),
        ("a.txt", "boat\tbarque\trowed\nhill\tbutte\n"),
        ("a.tsv", "source\ttarget\n" + TABLE),
        ("a.csv", "French,English\n# a comment\nbarque,boat\nbutte,hill\n"),
        ("a.json", json.dumps(dict(ENTRIES), indent=2)),
        ("a.json", "".join(json.dumps({"fr": fr, "en": en}) + "\n" for en, fr in ENTRIES)),
    ],
)
def test_a_sound_glossary_is_read_without_a_warning(read, caplog, name, content):
    assert read(name, content, "en", "fr") == ENTRIES
    assert not caplog.messages


def test_entries_that_start_with_a_hash_or_differ_in_capitals_are_all_given(read):
    assert read("a.tsv", "#1\tn° 1\nit\til\nIT\tTI\n") == [("#1", "n° 1"), ("it", "il"), ("IT", "TI")]


@pytest.mark.parametrize(("gap", "line"), [("", 3), ("\n", 4)])
def test_entries_above_a_header_are_kept(read, caplog, gap, line):
    entries = read("a.tsv", f"{TABLE}{gap}English\tFrench\nlake\tétang\n", "en", "fr")
    assert entries == [*ENTRIES, ("English", "French"), ("lake", "étang")]
    assert f"line {line}, 'English French', is read as an entry" in caplog.text


@pytest.mark.parametrize("first", ["lake étang", "original\ttraduction", "es\tis"])
def test_a_first_row_that_is_not_taken_for_an_entry_is_warned_of(read, caplog, first):
    assert read("a.tsv", f"{first}\n{TABLE}") == ENTRIES
    [warning] = caplog.messages
    assert all(word in warning for word in first.split())


def test_the_advised_header_saves_a_first_row_that_reads_as_languages(read):
    with pytest.raises(UserError, match="with 'source' and 'target' as its first row") as refusal:
        read("a.tsv", "es\tis\n" + TABLE, "es", "en")
    assert "`" not in str(refusal.value)
    assert read("a.tsv", "source\ttarget\nes\tis\n" + TABLE, "es", "en") == [("es", "is"), *ENTRIES]


def test_a_repeated_key_clashes_as_a_repeated_row_does(tmp_path):
    for name, content in {"a.json": '{"a": "b", "a": "c"}', "a.tsv": "a\tb\na\tc\n"}.items():
        (tmp_path / name).write_text(content)
        with pytest.raises(UserError, match="both 'b' and 'c'"):
            Glossary.load(tmp_path / name)


def test_json_on_one_line_has_no_line_limit(read):
    entries = {f"{number} {'a' * 1000}": "b" for number in range(4000)}
    assert read("a.json", json.dumps(entries)) == list(entries.items())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": "b"\n"c": "d"}', "line 3: not valid JSON"),
        ('{"a": ["b", "c"]}', "value of 'a' is not text"),
        ('{"a": ' * 100_000, "nested too deeply"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["comma", "list", "deep objects", "deep arrays"],
)
def test_faulty_json_is_explained(read, content, cause):
    with pytest.raises(UserError, match=rf"a\.json.*{cause}"):
        read("a.json", content)
