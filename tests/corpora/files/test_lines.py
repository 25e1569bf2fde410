import bz2
import gzip
import io
import lzma
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s.corpora.files.lines import read_lines
from keras_s2s.errors import UserError


class Trickle(io.RawIOBase):
    """A pipe whose writer sends `step` bytes at a time."""

    def __init__(self, data, step):
        self.data, self.step, self.sent = data, step, 0

    def read(self, size=-1):
        chunk = self.data[self.sent : self.sent + min(size, self.step)]
        self.sent += len(chunk)
        return chunk


def lines_of(data, **options):
    return list(read_lines(io.BytesIO(data), name="in.txt", **options))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", []),
        (b"\n", [""]),
        (b"BZh is text\n", ["BZh is text"]),
        (b"a\n\nb", ["a", "", "b"]),
        (b"a\r\nb\nc\r\n", ["a", "b", "c"]),
        (b"a\r\rb\r", ["a", "", "b"]),
        (b"a\rb\nc\n", ["a\rb", "c"]),
        ("a\u2028b\u2029c\x85d\ve\ff\x1cg\n".encode(), ["a\u2028b\u2029c\x85d\ve\ff\x1cg"]),
    ],
)
def test_lines_end_at_lf_or_at_cr_in_a_file_with_no_lf(data, expected):
    assert lines_of(data) == expected


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0")), max_size=6),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    codec=st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    compress=st.sampled_from([bytes, gzip.compress, bz2.compress]),
    step=st.integers(1, 40),
)
def test_any_lines_survive_any_encoding_line_end_and_pace_of_arrival(lines, line_end, codec, compress, step):
    data = compress(("\ufeff" + "".join(line + line_end for line in lines)).encode(codec))
    assert list(read_lines(Trickle(data, step))) == lines


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_a_byte_order_mark_needs_its_encoding_named_in_full(codec):
    data = "Где мой кот\nЗдесь\n".encode(codec)
    with pytest.raises(UserError, match=r"in\.txt is full of NUL bytes, as UTF-16 is.*`encoding=utf-16-le`"):
        lines_of(data)
    with pytest.raises(UserError, match=rf"in\.txt has no byte-order mark.*`encoding={codec[:6]}-le`"):
        lines_of(data, encoding=codec[:6])
    assert lines_of(data, encoding=codec) == ["Где мой кот", "Здесь"]


def test_stray_nuls_do_not_make_a_file_utf16():
    assert lines_of(b"a\0b\0c\nd\n") == ["a\0b\0c", "d"]


@pytest.mark.parametrize(("encoding", "text"), [("cp1252", "cœur €"), ("shift_jis", "表示"), ("gbk", "你好")])
def test_a_named_encoding_is_used(encoding, text):
    assert list(read_lines(Trickle(f"{text}\n".encode(encoding), 1), encoding=encoding)) == [text]


def test_a_byte_order_mark_outranks_a_named_encoding_and_nothing_else_does():
    assert lines_of("é".encode("utf-8-sig"), encoding="cp1252") == ["é"]
    assert lines_of("é".encode(), encoding="cp1252") == ["Ã©"]


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_named(encoding):
    with pytest.raises(UserError, match=f"unknown encoding '{encoding}'"):
        lines_of(b"a\n", encoding=encoding)


def test_a_bad_byte_is_reported_with_its_line_after_the_good_lines():
    seen = []
    with pytest.raises(UserError, match=r"in\.txt, line 40001: byte 0xe9 .*`encoding=cp1252`"):
        seen.extend(read_lines(io.BytesIO("é\n".encode() * 40_000 + b"caf\xe9\n"), name="in.txt"))
    assert seen == ["é"] * 40_000


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_joined_archives_are_read_whole_and_cut_ones_are_refused(compress):
    assert lines_of(compress(b"a\n") + compress(b"b\n")) == ["a", "b"]
    with pytest.raises(UserError, match=r"in\.txt is damaged or cut short"):
        lines_of(compress(b"a line\n" * 50)[:-9])


def test_a_spreadsheet_is_not_read_as_text():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("sheet.xml", "a")
    with pytest.raises(UserError, match="save the sheet as CSV"):
        lines_of(data.getvalue())


@pytest.mark.parametrize("buffering", [0, -1])
@pytest.mark.parametrize("first", ["", "a", "B", "PK"])
def test_a_line_is_yielded_while_the_pipe_is_still_open(buffering, first):
    read_end, write_end = os.pipe()
    with (
        os.fdopen(read_end, "rb", buffering) as reader,
        ThreadPoolExecutor(1) as pool,
        os.fdopen(write_end, "wb", 0) as writer,
    ):
        lines = read_lines(reader)
        for line in (first, "é"):
            writer.write(f"{line}\n".encode())
            assert pool.submit(next, lines).result(timeout=10) == line


def test_the_limit_counts_bytes_without_the_line_end():
    assert list(read_lines(Trickle("ééé\r\nb\r\n".encode(), 1), max_line_bytes=6)) == ["ééé", "b"]
    with pytest.raises(UserError, match="line 2: longer than the limit of 6 bytes"):
        lines_of("b\néééa\n".encode(), max_line_bytes=6)


def test_an_overlong_line_is_refused_without_reading_to_its_end():
    stream = Trickle(b"x" * 5_000_000, 4096)
    with pytest.raises(UserError, match="line 1: longer than"):
        list(read_lines(stream, max_line_bytes=10_000))
    assert stream.sent < 20_000


def test_a_cr_file_may_exceed_the_line_limit_but_not_change_its_line_ends():
    assert list(read_lines(Trickle(b"abc\r" * 100, 7), max_line_bytes=20)) == ["abc"] * 100
    with pytest.raises(UserError, match="mixes line ends"):
        list(read_lines(Trickle(b"abc\r" * 100 + b"x\ny\n", 7), max_line_bytes=20))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.txt does not exist"):
        list(read_lines(tmp_path / "gone.txt"))
    with pytest.raises(UserError, match="is a folder"):
        list(read_lines(tmp_path))


@pytest.mark.parametrize("library", [lzma, bz2])
def test_streams_joined_end_to_end_are_read_whole_or_refused(library):
    first, second = library.compress(b"one\n" * 50_000), library.compress(b"two\n")
    for padding in (0, 4, 200_000):
        joined = (first + bytes(padding)) + (second + bytes(padding))
        assert list(read_lines(io.BytesIO(joined))) == ["one"] * 50_000 + ["two"]
    for rest in (b"?" + second[1:], second[:-5]):
        with pytest.raises(UserError, match="damaged or cut short"):
            list(read_lines(io.BytesIO(first + rest)))
