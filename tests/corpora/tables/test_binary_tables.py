"""Workbooks and Parquet, written by other libraries than those that read them where there is one."""

import datetime
import gzip
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from keras_s2s import ReadOptions, open_corpus
from keras_s2s.corpora.glossary_file import read_glossary
from keras_s2s.errors import UserError

PAIRS = [("Good night.", "Bonne nuit."), ("Yes, 007", 'Oui, "007"')]


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return path


def read(path, **options):
    return list(open_corpus(path, ReadOptions(**options)))


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_sheet_is_read_as_a_table_is(folder, suffix):
    rows = [["Our strings", None, None, None], [None] * 4, [None, "id", "French", "English"]]
    rows += [[None, number, french, english] for number, (english, french) in enumerate(PAIRS)]
    path = workbook(folder / f"a.{suffix}", Cover=[["Version 3"]], Notes=[["by", "Ann"]], Strings=rows)
    assert read(path, source_lang="en") == read(path, columns="4,3") == PAIRS


def test_numbers_and_dates_become_text(folder):
    path = workbook(
        folder / "a.xlsx", A=[["en", "fr"], ["x", 21], ["y", 0.1 + 0.2], ["z", datetime.date(2020, 1, 2)]]
    )
    assert read(path) == [("x", "21"), ("y", "0.3"), ("z", "2020-01-02")]


def test_sheets_that_could_each_hold_the_pairs_need_a_choice(folder):
    path = workbook(folder / "a.xlsx", Fr=[("en", "fr"), *PAIRS], De=[("en", "de"), ("Yes", "Ja")])
    with pytest.raises(UserError, match="`sheet` takes 'Fr', 'De'"):
        read(path)
    assert read(path, sheet="de") == read(path, source_lang="en", target_lang="de") == [("Yes", "Ja")]
    with pytest.raises(UserError, match="no cells in a sheet 'It'"):
        read(path, sheet="It")


def test_a_glossary_may_be_a_workbook(folder):
    assert read_glossary(workbook(folder / "a.xlsx", A=[("fr", "en"), ("matou", "cat")]), "en", "fr") == [
        ("cat", "matou")
    ]


def test_a_small_workbook_cannot_take_much_memory(folder):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CV500000"] = "near", "far"
    book.save(folder / "sparse.xlsx")
    long = workbook(folder / "long.xlsx", A=[("a" * 90, "b" * 90)] * 500)
    for path in (folder / "sparse.xlsx", long):
        with pytest.raises(UserError, match="limit of 51200 bytes in memory"):
            read(path, max_line_bytes=200)
    with pytest.raises(UserError, match="row 1: longer than the limit of 100"):
        read(workbook(folder / "a.xlsx", A=[("a" * 90, "b" * 90)]), max_line_bytes=100)


def test_other_archives_and_cut_workbooks_are_refused(folder):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("a.tsv", "a\tb")
    (folder / "cut.xlsx").write_bytes(workbook(folder / "a.xlsx", A=PAIRS).read_bytes()[:-100])
    for name in ("a.zip", "cut.xlsx"):
        with pytest.raises(UserError, match=f"{name} cannot be read as a spreadsheet"):
            read(name)


@pytest.mark.parametrize("shape", ["flat", "struct", "map"])
def test_parquet_is_read_as_records_are(folder, shape):
    records = [{"fr": french, "en": english} for english, french in PAIRS] * 200
    table = pa.Table.from_pylist(records)
    if shape != "flat":
        kind = pa.map_(pa.string(), pa.string()) if shape == "map" else None
        table = pa.table({"id": range(400), "translation": pa.array(records, kind)})
    pq.write_table(table, "a.parquet", row_group_size=150)
    (folder / "a.gz").write_bytes(gzip.compress((folder / "a.parquet").read_bytes()))
    corpus = open_corpus("a.parquet", ReadOptions(source_lang="en"))
    assert list(corpus) == list(corpus) == read("a.gz", columns="en,fr") == PAIRS * 200


def test_faults_of_parquet_are_named(folder):
    pq.write_table(pa.table({"en": ["a", "b" * 5000], "fr": ["c", None]}), "a.parquet")
    assert read("a.parquet") == [("a", "c"), ("b" * 5000, "")]
    with pytest.raises(UserError, match="pair 2: a text is longer than the limit of 100"):
        read("a.parquet", max_line_bytes=100)
    with pytest.raises(UserError, match="limit of 2560 bytes in memory"):
        read("a.parquet", max_line_bytes=10)
    (folder / "cut.parquet").write_bytes((folder / "a.parquet").read_bytes()[:-9])
    with pytest.raises(UserError, match=r"cut\.parquet is a Parquet file that cannot be read"):
        read("cut.parquet")


@pytest.mark.parametrize("cell", ["XFD1048576", "CA1000000"])
def test_a_stray_cell_is_named_whatever_rust_is_asked_to_print(folder, monkeypatch, cell):
    monkeypatch.setenv("RUST_BACKTRACE", "1")
    book = openpyxl.Workbook()
    book.active["A1"], book.active[cell] = "near", "far"
    book.save("a.xlsx")
    with pytest.raises(UserError, match="a stray cell"):
        read("a.xlsx")


def test_a_workbook_with_a_password_is_named(folder):
    # Such a workbook is no zip archive, but a compound file with one stream of this name.
    stream = "EncryptedPackage".encode("utf-16-le")
    (folder / "a.xlsx").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1").ljust(1024, b"\0") + stream)
    with pytest.raises(UserError, match="protected by a password"):
        read("a.xlsx")


def test_a_column_that_python_cannot_hold_matters_only_if_it_is_chosen(folder):
    times = pa.array([2**62] * 600, pa.timestamp("ms"))  # after the year 9999
    pq.write_table(pa.table({"at": times, "en": ["Yes"] * 600, "fr": ["Oui"] * 600}), "a.parquet")
    assert read("a.parquet") == [("Yes", "Oui")] * 600
    with pytest.raises(UserError, match="'at' is not text"):
        read("a.parquet", columns="at,fr")
    with pytest.raises(UserError, match=r"each hold a table or records.*join them"):
        read(["a.parquet", "a.parquet"])
