"""Split a table into cells: find its separator, and whether its quotation marks are syntax or text.

The `csv` module does the splitting. Its `Sniffer` cannot do the finding: it cuts a file of sentences at their
commas, even where each line has a tab, and never says that a file has one column.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.tables.columns import is_header
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.normalisation import normalise

SAMPLE_ROWS = 500
MAX_TITLE_ROWS = 20
SEPARATOR_NAMES = {"\t": "tab", " ||| ": "'|||'", ";": "semicolon", ",": "comma", "|": "'|'"}

_SAMPLE_CHARACTERS = 2_000_000
_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?')
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')

Row = tuple[int, list[str]]
"""A row's first line number, and its cells."""


class Dialect(NamedTuple):
    separator: str
    quoted: bool
    declared: bool = False  # by a first line such as "sep=;", which Excel understands

    @property
    def separator_name(self) -> str:
        return SEPARATOR_NAMES[self.separator]

    @property
    def description(self) -> str:
        quoting = " with quoted cells" if self.quoted and self.separator == "\t" else ""
        return f"{self.separator_name}-separated{quoting}"

    def rows(self, file: CorpusFile, lines: Iterable[str] | None = None) -> Iterator[Row]:
        lines = file.lines() if lines is None else lines
        if not self.quoted:
            yield from enumerate((line.split(self.separator) for line in lines), 1)
            return
        csv.field_size_limit(max(csv.field_size_limit(), file.options.max_line_bytes))
        # The csv module would end a row at a bare CR, and needs the LF back for cells that span lines.
        prepared = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
        reader = csv.reader(prepared, delimiter=self.separator, strict=True, skipinitialspace=True)
        line_number = 1
        try:
            for cells in reader:
                yield line_number, cells
                line_number = reader.line_num + 1
        except csv.Error as error:
            cause = f"a quotation mark opens a cell but does not close it properly ({error})"
            raise file.error(line_number, f'{cause}; in a quoted cell, write each " as ""') from None


def find_dialect(file: CorpusFile) -> Dialect:
    first_lines = islice(dropwhile(lambda line: not line.strip(), file.lines()), SAMPLE_ROWS)
    lines, size = [], 0
    for line in first_lines:
        lines.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    if hint := _EXCEL_HINT.fullmatch(lines[0].strip(" ")):
        return Dialect(hint[1], quoted=True, declared=True)
    if len(lines) == 1 and "\r" in lines[0] and all("\t" in part for part in lines[0].split("\r") if part):
        raise UserError(f"{file.name} mixes line ends: CR between its rows, then LF; convert it to one kind")
    dialects = (
        Dialect(separator, _has_quoted_tabs(file, lines) if separator == "\t" else len(separator) == 1)
        for separator in SEPARATOR_NAMES
        if any(separator in line for line in lines)
    )
    ranks = {dialect: rank for dialect in dialects if (rank := _rank(file, lines, dialect))}
    if not ranks:
        raise UserError(
            f"{file.name} has only one column, as far as can be told; a corpus is two line-aligned files, "
            "or one with a tab between source and target (or CSV named .csv, JSON Lines, TMX, XLIFF or PO)"
        )
    return max(ranks, key=ranks.__getitem__)


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells, among rows that have a separator at all."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return min(counts, key=lambda width: (-counts[width], width), default=2)


def is_comment(cells: list[str]) -> bool:
    """A row such as "#1, n° 1" is a pair."""
    return bool(cells) and cells[0].startswith("#") and not "".join(cells[1:]).strip()


def _sample_rows(file: CorpusFile, lines: list[str], dialect: Dialect) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(cells for _, cells in dialect.rows(file, lines) if "".join(cells).strip())
    except UserError:
        # One bad quote must not hide the separator: the real pass will name its line.
        rows.extend(line.split(dialect.separator) for line in lines[len(rows) :] if line.strip())
    return rows


def _has_header(file: CorpusFile, rows: list[list[str]]) -> bool:
    return any(is_header([*map(normalise, row)], file.options) for row in rows[:MAX_TITLE_ROWS] if row[1:])


def _even_rows(rows: list[list[str]]) -> int:
    return [*map(len, rows)].count(usual_width(rows))


def _rank(file: CorpusFile, lines: list[str], dialect: Dialect) -> tuple[bool, bool, float] | None:
    """How well a dialect explains the first lines of a file, or None if it does not."""
    separator = dialect.separator
    rows = _sample_rows(file, lines, dialect)
    # OmegaT's glossaries may have more comments than entries.
    rows = [row for row in rows if separator != "\t" or row[1:] or not is_comment(row)] or [[]]
    is_split = [len(row) > 1 for row in rows]
    split_share = sum(is_split) / len(rows)
    # In a short file, a title or two must not outweigh the table.
    titles = is_split.index(True) if split_share >= 0.5 and any(is_split[:MAX_TITLE_ROWS]) else 0
    regularity = _even_rows(rows) / (len(rows) - titles)
    # Punctuation is followed by a space, and a separator seldom is.
    unquoted = _QUOTED_CELL.sub("x", "\n".join(lines))
    prose_share = unquoted.count(separator + " ") / max(unquoted.count(separator), 1)
    # Cut at its semicolons, "V;IND;PL go<tab>went" would name Indonesian and Polish.
    whole_rows = [row for row in rows if separator == "\t" or not any("\t" in cell.strip() for cell in row)]
    has_header = _has_header(file, whole_rows) and (
        separator == "\t" or prose_share < 0.5 or regularity > 0.9
    )
    if separator in ("\t", " ||| "):
        is_table = split_share >= 0.5 or (split_share > 0 and separator == "\t" and file.suffix == ".tsv")
    elif file.suffix == ".csv":
        is_table = split_share >= 0.5 if prose_share < 1 else regularity == 1
    else:  # Without the name to go by, one column of prose must not be cut at its commas.
        is_table = regularity == 1 and prose_share < 0.5 and split_share > 0.7
    # Sentences are full of commas and semicolons, but tabs are there for a reason.
    return (has_header, separator == "\t", regularity - prose_share / 2) if has_header or is_table else None


def _has_quoted_tabs(file: CorpusFile, lines: list[str]) -> bool:
    """In TSV, quotation marks are text, unless the file shows that a program added them."""
    split = [line.split("\t") for line in lines if "\t" in line]
    texts = [cell for row in split for cell in row if cell and not cell.replace(".", "").isdecimal()]
    # R and some databases quote all but numbers. A single row may just be dialogue.
    if (len(split) > 1 and texts and all(map(_QUOTED_CELL.fullmatch, texts))) or _escapes_quotes(file, lines):
        return True
    plain, quoted = (_sample_rows(file, lines, Dialect("\t", quoted)) for quoted in (False, True))
    # Quoting that mends broken rows is there to protect tabs and line breaks inside cells.
    mends_rows = len(quoted) - _even_rows(quoted) < len(plain) - _even_rows(plain)
    # Read from the file, since the sample may end inside a cell.
    with suppress(UserError):
        is_syntax = mends_rows or _has_header(file, quoted) > _has_header(file, plain)
        return is_syntax and bool([*islice(Dialect("\t", quoted=True).rows(file), len(lines))])
    return False


def _escapes_quotes(file: CorpusFile, sample: list[str]) -> bool:
    """Spreadsheets and pandas write `"a ""b"" c"` in TSV too. One bare quotation mark rules that out."""
    cells = [cell for line in sample for cell in line.split("\t") if "," in cell or '"' in cell]
    # Excel also quotes exactly those cells that hold a comma.
    found_escape = len(cells) >= 3 and all("," in cell and cell.startswith('"') for cell in cells)
    for cell in (cell for line in file.lines() if '"' in line for cell in line.split("\t") if '"' in cell):
        if not _QUOTED_CELL.fullmatch(cell.strip(" ")):
            return False
        found_escape = found_escape or '""' in cell[1:-1]
    return found_escape
