"""TSV, CSV and sheets, with or without title rows, a header and extra columns."""

import logging
from collections.abc import Iterator
from itertools import dropwhile, islice, repeat
from operator import not_
from typing import NamedTuple

from keras_s2s.corpora.base import OptionError, Pair, Reader, ReadOptions, normalised
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.tables import columns
from keras_s2s.corpora.tables.dialect import (
    MAX_TITLE_ROWS,
    SAMPLE_ROWS,
    Dialect,
    Row,
    find_dialect,
    usual_width,
)
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import fold
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

# The layout shows in the start of a cell, so the sample need not hold more.
_SAMPLE_CELL_CHARACTERS = 2000
_MAX_TITLES_LIKE_PAIRS = 3
_BLANK = Pair("", "")


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    cells: list[list[str]]  # from A1, and every row as wide as the widest

    def rows(self, file: CorpusFile) -> Iterator[Row]:
        for number, row in enumerate(self.cells, 1):
            file.check_length(f"{file.name}, row {number}:", "".join(row))
            yield number, row

    @property
    def description(self) -> str:
        return f"sheet {self.name!r}"


class TableCorpus(Reader):
    def __init__(self, file: CorpusFile, sheet: Sheet | None = None) -> None:
        self._file = file
        self.name = file.name
        # A sheet's rows are even, and so are never asked what separates their cells.
        self._dialect = Dialect("\t", quoted=False) if sheet else find_dialect(file)
        self._layout = sheet or self._dialect
        sample = _sample(self._rows(), int(self._dialect.declared))
        header = self._header_row(sample)
        start = _count_titles(sample) if header is None else header + 1
        self._titles = None if header is None else sample[header][1]
        data = [cells for _, cells in sample[start:]]
        if not data:
            raise UserError(f"{self.name} has {'a header row but ' if self._titles else ''}no pairs")
        self._first_line = sample[start][0]
        self._width = len(self._titles) if self._titles else usual_width(data)
        self._filled_width = usual_width(list(dropwhile(not_, reversed(cells))) for cells in data)
        self._warned_of_uneven_rows = False
        self._columns = columns.choose_columns(self.name, self._titles, data, self._width, file.options)
        self.source_lang, self.target_lang = self._columns.source_lang, self._columns.target_lang
        self._report(sample[: start if header is None else header])

    @staticmethod
    def has_header(file: CorpusFile, sheet: Sheet) -> bool:
        """Whether a header names the columns or the languages that are asked for, or any if none are."""
        sample = _sample(sheet.rows(file))
        if (header := _find_header(sample, file.options)) is None:
            return False
        titles, data = sample[header][1], [cells for _, cells in sample[header + 1 :]]
        try:
            columns.choose_columns(file.name, titles, data, len(titles), file.options)
        except OptionError:
            return not (file.options.source_lang and file.options.target_lang)
        return bool(file.options.columns) or columns.is_header(titles, file.options)

    def as_written(self) -> Iterator[tuple[str, str]]:
        source, target, width = self._columns.source, self._columns.target, self._width
        header = self._titles and Pair(self._titles[source], self._titles[target])
        blanks_held = 0
        for line, cells in dropwhile(lambda row: row[0] < self._first_line, self._rows()):
            if len(cells) != width and not self._accept_uneven(line, cells):
                continue
            pair = normalised(cells[source], cells[target])
            if not any(pair):
                # Spreadsheets pad a sheet with empty rows, so those count only if a pair follows.
                blanks_held += 1
            elif pair != header:  # Files joined end to end repeat their header.
                yield from repeat(_BLANK, blanks_held)
                blanks_held = 0
                yield cells[source], cells[target]

    def _rows(self) -> Iterator[Row]:
        return self._layout.rows(self._file)

    def _header_row(self, sample: list[Row]) -> int | None:
        return _find_header(sample, self._file.options)

    def _accept_uneven(self, line: int, cells: list[str]) -> bool:
        """False for an empty line; an error where the text may have slipped into another column."""
        if not any(map(normalise, cells)):
            return False
        separator = self._dialect.separator_name
        source, target = self._columns.source + 1, self._columns.target + 1
        found = f"no {separator}" if len(cells) == 1 else f"{len(cells)} columns"
        mismatch = f"{found}, where the table has {self._width} columns"
        if len(cells) < max(source, target):
            raise self._file.error(line, f"{mismatch}; one is missing, or a line break has split the row")
        has_extra_text = any(map(normalise, cells[self._width :]))
        if has_extra_text and not self._file.options.columns:
            remedy = f"if a {separator} is text, {'quote the cell' if self._dialect.quoted else 'remove it'}"
            way_out = f"ignore extra columns with {named('columns', f'{source},{target}')}"
            raise OptionError(f"{self.name}, line {line}: {mismatch}; {remedy}", f"or else {way_out}")
        if (has_extra_text or len(cells) < self._filled_width) and not self._warned_of_uneven_rows:
            self._warned_of_uneven_rows = True
            logger.warning("%s, line %d: %s; check that it is not shifted", self.name, line, mismatch)
        return True

    def _report(self, title_rows: list[Row]) -> None:
        for line, cells in title_rows:
            level = logging.WARNING if filled_cells(cells) == self._width else logging.INFO
            logger.log(level, "%s: skipping line %d as a title: %r", self.name, line, " ".join(cells)[:60])
        source, target = (
            f"column {index + 1}" + (f" ({self._titles[index]})" if self._titles else "")
            for index in (self._columns.source, self._columns.target)
        )
        header = "with a header" if self._titles else "no header"
        layout = f"{self._layout.description}, {header}"
        logger.info("%s: %s; source is %s, target is %s", self.name, layout, source, target)


def _sample(rows: Iterator[Row], start: int = 0) -> list[Row]:
    cut = ((line, [normalise(cell[:_SAMPLE_CELL_CHARACTERS]) for cell in cells]) for line, cells in rows)
    return list(islice((row for row in cut if any(row[1])), start, SAMPLE_ROWS))


def _find_header(sample: list[Row], options: ReadOptions) -> int | None:
    requested = {fold(column) for column in columns.requested_columns(options) if not column.isdecimal()}
    rows = [cells for _, cells in sample]
    pairs_above = 0
    for index, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        if requested and requested <= set(map(fold, cells)):
            return index
        if (
            columns.is_header(cells, options)
            and not _labels_every_row(cells, rows[max(index - 1, 0) : index + 2], options)
            and (not pairs_above or _ends_titles(sample, index, options))
        ):
            return index
        if not pairs_above and _heads_row_numbers(cells, rows[index + 1 :]):
            return index
        pairs_above += filled_cells(cells) > 1 and not cells[0].startswith("#")
    return None


def filled_cells(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _labels_every_row(cells: list[str], neighbours: list[list[str]], options: ReadOptions) -> bool:
    """Some corpora give the languages in each row ("en, fr, Hello, Bonjour"), which is no header."""
    places = [index for index, cell in enumerate(cells) if columns.read_label(cell, options).language]
    return len(places) >= 2 and any(
        row != cells
        and len(row) == len(cells) > 3
        and all(columns.read_label(row[i], options).language for i in places)
        for row in neighbours
    )


def _ends_titles(sample: list[Row], index: int, options: ReadOptions) -> bool:
    """Whether a header can stand here, below rows that could be pairs as well as titles."""
    line, cells = sample[index]
    follows_empty_row = line > sample[index - 1][0] + 1
    is_wider = all(filled_cells(above) < filled_cells(cells) for _, above in sample[:index])
    is_unmistakable = not any(columns.read_label(cell, options).could_be_a_word for cell in cells)
    return follows_empty_row or is_wider or (is_unmistakable and index <= _MAX_TITLES_LIKE_PAIRS)


def _heads_row_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Titles that mean nothing here, such as "id, question, answer", still show by the "id" over numbers."""
    return len(cells) > 2 and any(
        (columns.names_row_numbers(title) or (index == 0 and not title))
        and not columns.holds_no_text([title])
        and columns.holds_no_text([row[index] for row in below if index < len(row)])
        for index, title in enumerate(cells)
    )


def _count_titles(sample: list[Row]) -> int:
    """With no header, a title is a leading line with no separator, or a lone cell above an empty row."""
    count = 0
    for index, (line, cells) in enumerate(sample[: min(MAX_TITLE_ROWS, len(sample) - 1)]):
        if filled_cells(cells) > 1:
            break
        # A sentence on its own is more likely half of a pair.
        is_bare_title = len(cells) == 1 and (
            cells[0].startswith("#") or not cells[0].endswith(columns.SENTENCE_END)
        )
        if (is_bare_title and count == index) or sample[index + 1][0] > line + 1:
            count = index + 1
    return count
