"""Split a table into cells: find its separator, and whether its quotation marks are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from keras_s2s.corpora.file import CorpusFile
from keras_s2s.corpora.labels import is_header
from keras_s2s.errors import UserError
from keras_s2s.text.normalisation import normalise

SAMPLE_ROWS = 500
MAX_TITLE_ROWS = 20
SEPARATOR_NAMES = {"\t": "tab", " ||| ": "'|||'", ";": "semicolon", ",": "comma", "|": "'|'"}

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?')
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')

Row = tuple[int, list[str]]
"""A row's first line number, and its cells."""


class Dialect(NamedTuple):
    separator: str
    quoted: bool
    declared: bool = False  # by a first line such as "sep=;", which Excel understands

    def rows(self, file: CorpusFile, lines: Iterable[str] | None = None) -> Iterator[Row]:
        lines = file.lines() if lines is None else lines
        if self.quoted:
            return _quoted_rows(file, lines, self.separator)
        return enumerate((line.split(self.separator) for line in lines), 1)


def find_dialect(file: CorpusFile) -> Dialect:
    lines = _sample_lines(file)
    if hint := _EXCEL_HINT.fullmatch(lines[0].strip(" ")):
        return Dialect(hint[1], quoted=True, declared=True)
    if len(lines) == 1 and "\r" in lines[0] and all("\t" in part for part in lines[0].split("\r") if part):
        raise UserError(f"{file.name} mixes line ends: CR between its rows, then LF; convert it to one kind")
    fits = [_fit(file, lines, separator) for separator in SEPARATOR_NAMES]
    credible = [fit for fit in fits if _is_credible(fit, file)]
    if not credible:
        raise UserError(
            f"{file.name} has only one column, as far as can be told; a corpus is two line-aligned files, "
            "or one with a tab between source and target (or CSV named .csv, JSON Lines, or TMX)"
        )
    # Sentences are full of commas and semicolons, but tabs are there for a reason.
    best = max(
        credible,
        key=lambda fit: (fit.has_header, fit.dialect.separator == "\t", fit.regularity - fit.prose_share / 2),
    )
    if best.dialect == Dialect("\t", quoted=False) and _escapes_quotes(file, lines):
        return Dialect("\t", quoted=True)
    return best.dialect


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells, among rows that have a separator at all."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return min(counts, key=lambda width: (-counts[width], width), default=2)


def _sample_lines(file: CorpusFile) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in file.lines():
        if lines or line.strip():
            lines.append(line)
            size += len(line)
        if len(lines) >= SAMPLE_ROWS or size > 2_000_000:
            break
    return lines or [""]


def _quoted_rows(file: CorpusFile, lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), file.options.max_line_bytes))
    # The csv module would end a row at a bare CR, and needs the LF back for cells that span lines.
    prepared = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(prepared, delimiter=separator, strict=True, skipinitialspace=True)
    line_number = 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise file.error(
            line_number,
            f"a quotation mark opens a cell but does not close it properly ({error}); "
            'in a quoted cell, write each " of the text as ""',
        ) from None


class _Fit(NamedTuple):
    """How well a dialect explains the first lines of a file."""

    dialect: Dialect
    has_header: bool
    split_share: float  # of rows, with more than one cell
    regularity: float  # share of rows below the titles with the usual number of cells
    uneven_rows: int
    prose_share: float  # of separators, followed by a space as punctuation is


def _fit(file: CorpusFile, lines: list[str], separator: str) -> _Fit:
    if separator == "\t":
        plain, quoted = (_measure(file, lines, Dialect("\t", quoted)) for quoted in (False, True))
        # Quoting that mends broken rows is there to protect tabs and line breaks inside cells.
        mends_rows = quoted.uneven_rows < plain.uneven_rows
        quotes_its_header = quoted.has_header and not plain.has_header
        is_syntax = (mends_rows or quotes_its_header) and _parses(file, lines, quoted.dialect)
        return quoted if is_syntax or _quotes_every_cell(lines) else plain
    return _measure(file, lines, Dialect(separator, quoted=len(separator) == 1))


def _measure(file: CorpusFile, lines: list[str], dialect: Dialect) -> _Fit:
    text = "\n".join(lines)
    if dialect.separator not in text:
        return _Fit(dialect, False, 0, 0, len(lines), 0)
    rows: list[list[str]] = []
    try:
        rows.extend(cells for _, cells in dialect.rows(file, lines) if "".join(cells).strip())
    except UserError:
        # One bad quote must not hide the separator: the real pass will name its line.
        rows.extend(line.split(dialect.separator) for line in lines[len(rows) :] if line.strip())
    has_header = any(
        len(row) > 1 and is_header([normalise(cell) for cell in row], file.options)
        for row in rows[:MAX_TITLE_ROWS]
    )
    titles = next((index for index, row in enumerate(rows[:MAX_TITLE_ROWS]) if len(row) > 1), 0)
    width, count = usual_width(rows), max(len(rows), 1)
    split_share = sum(len(row) > 1 for row in rows) / count
    # In a short file, a title or two must not outweigh the table.
    even_rows = sum(len(row) == width > 1 for row in rows)
    regularity = even_rows / (count - titles if split_share >= 0.5 else count)
    unquoted = _QUOTED_CELL.sub("x", text)
    prose_share = unquoted.count(dialect.separator + " ") / max(unquoted.count(dialect.separator), 1)
    return _Fit(dialect, has_header, split_share, regularity, len(rows) - even_rows, prose_share)


def _parses(file: CorpusFile, lines: list[str], dialect: Dialect) -> bool:
    with suppress(UserError):
        # Read from the file, since the sample may end inside a cell.
        return bool(list(islice(dialect.rows(file), len(lines))))
    return False


def _is_credible(fit: _Fit, file: CorpusFile) -> bool:
    separator = fit.dialect.separator
    if fit.has_header and (fit.prose_share < 0.5 or fit.regularity > 0.9 or separator == "\t"):
        return True
    if separator == "\t" and file.suffix == ".tsv":
        return fit.split_share > 0
    if separator in ("\t", " ||| ") or (file.suffix == ".csv" and fit.prose_share < 1):
        return fit.split_share >= 0.5
    if file.suffix == ".csv":
        return fit.regularity == 1
    # Without the name to go by, one column of prose must not be cut at its commas.
    return fit.regularity == 1 and fit.prose_share < 0.5 and fit.split_share > 0.7


def _quotes_every_cell(lines: list[str]) -> bool:
    """As R and some databases write. Numbers are exempt, and a single row may just be dialogue."""
    rows = [line.split("\t") for line in lines if "\t" in line]
    cells = [cell for row in rows for cell in row if cell and not cell.replace(".", "").isdecimal()]
    return len(rows) > 1 and bool(cells) and all(map(_QUOTED_CELL.fullmatch, cells))


def _escapes_quotes(file: CorpusFile, sample: list[str]) -> bool:
    """Spreadsheets and pandas write `"a ""b"" c"` in TSV too. One bare quotation mark rules that out."""
    cells = [cell for line in sample for cell in line.split("\t") if "," in cell or '"' in cell]
    # Excel also quotes exactly those cells that hold a comma.
    found_escape = len(cells) >= 3 and all("," in cell and cell.startswith('"') for cell in cells)
    for line in file.lines():
        if '"' in line:
            for cell in line.split("\t"):
                if '"' in cell:
                    if not _QUOTED_CELL.fullmatch(cell.strip(" ")):
                        return False
                    found_escape = found_escape or '""' in cell[1:-1]
    return found_escape
