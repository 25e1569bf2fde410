"""TSV and CSV, with or without title rows, a header and extra columns."""

import logging
from collections.abc import Iterator
from itertools import dropwhile, islice, repeat

from keras_s2s.data.corpus.base import Corpus, Pair, ReadOptions
from keras_s2s.data.corpus.columns import choose_columns, holds_no_text, requested_columns
from keras_s2s.data.corpus.dialect import (
    MAX_TITLE_ROWS,
    SAMPLE_ROWS,
    SEPARATOR_NAMES,
    Row,
    find_dialect,
    usual_width,
)
from keras_s2s.data.corpus.file import CorpusFile
from keras_s2s.data.corpus.labels import is_header, names_row_numbers
from keras_s2s.data.corpus.languages import fold
from keras_s2s.data.text import normalise
from keras_s2s.errors import UserError

logger = logging.getLogger(__name__)

# The layout shows in the start of a cell, so the sample need not hold more.
_SAMPLE_CELL_CHARACTERS = 2000


class TableCorpus(Corpus):
    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.name = file.name
        self._dialect = find_dialect(file)
        sample = self._sample()
        header = _find_header(sample, file.options)
        start = _count_titles(sample) if header is None else header + 1
        self._titles = None if header is None else sample[header][1]
        data = [cells for _, cells in sample[start:]]
        if not data:
            raise UserError(f"{self.name} has {'a header row but ' if self._titles else ''}no pairs")
        self._first_line = sample[start][0]
        self._width = len(self._titles) if self._titles else usual_width(data)
        self._columns = choose_columns(self.name, self._titles, data, self._width, file.options)
        self.source_lang, self.target_lang = self._columns.source_lang, self._columns.target_lang
        self._report(sample[: start if header is None else header])

    def __iter__(self) -> Iterator[Pair]:
        source, target, width = self._columns.source, self._columns.target, self._width
        header = self._titles and Pair(self._titles[source], self._titles[target])
        blank = Pair("", "")
        blanks_held = 0
        for line, cells in dropwhile(lambda row: row[0] < self._first_line, self._dialect.rows(self._file)):
            if len(cells) != width and not self._accept_uneven(line, cells):
                continue
            pair = Pair(normalise(cells[source]), normalise(cells[target]))
            if pair == blank:
                # Spreadsheets pad a sheet with empty rows, so those count only if a pair follows.
                blanks_held += 1
            elif pair != header:  # Files joined end to end repeat their header.
                if blanks_held:
                    yield from repeat(blank, blanks_held)
                    blanks_held = 0
                yield pair

    def _sample(self) -> list[Row]:
        rows = (
            (line, [normalise(cell[:_SAMPLE_CELL_CHARACTERS]) for cell in cells])
            for line, cells in self._dialect.rows(self._file)
        )
        return list(islice((row for row in rows if any(row[1])), SAMPLE_ROWS))

    def _accept_uneven(self, line: int, cells: list[str]) -> bool:
        """False for an empty line; an error where the text may have slipped into another column."""
        if not any(map(normalise, cells)):
            return False
        separator = SEPARATOR_NAMES[self._dialect.separator]
        if len(cells) <= max(self._columns.source, self._columns.target):
            found = f"no {separator}" if len(cells) == 1 else f"only {len(cells)} columns"
            raise self._file.error(
                line,
                f"{found}, where the table has {self._width} columns; "
                f"a {separator} is missing, or a line break has split the row",
            )
        if any(map(normalise, cells[self._width :])) and not self._file.options.columns:
            raise self._file.error(
                line,
                f"{len(cells)} columns, where the table has {self._width}; if a {separator} is part of the text, "
                f"{'quote the cell' if self._dialect.quoted else 'remove it'}, or else ignore extra columns with "
                f"--columns {self._columns.source + 1},{self._columns.target + 1}",
            )
        return True

    def _report(self, title_rows: list[Row]) -> None:
        for line, cells in title_rows:
            logger.info("%s: skipping line %d as a title: %r", self.name, line, " ".join(cells).strip()[:60])
        source, target = (
            f"column {index + 1}" + (f" ({self._titles[index]})" if self._titles else "")
            for index in (self._columns.source, self._columns.target)
        )
        logger.info(
            "%s: %s-separated%s, %s header; source is %s, target is %s",
            self.name,
            SEPARATOR_NAMES[self._dialect.separator],
            " with quoted cells" if self._dialect == ("\t", True) else "",
            "with a" if self._titles else "no",
            source,
            target,
        )


def _find_header(sample: list[Row], options: ReadOptions) -> int | None:
    requested = {fold(column) for column in requested_columns(options) if not column.isdecimal()}
    pairs_above = 0
    for index, (line, cells) in enumerate(sample[:MAX_TITLE_ROWS]):
        if requested and requested <= set(map(fold, cells)):
            return index
        filled = sum(map(bool, cells))
        # Below rows that could be pairs, it takes an empty row or a wider table to show that those were titles.
        is_set_apart = index > 0 and (
            line > sample[index - 1][0] + 1
            or all(sum(map(bool, above)) < filled for _, above in sample[:index])
        )
        if (not pairs_above or is_set_apart) and is_header(cells, options):
            return index
        if filled > 1:
            if not pairs_above and _heads_row_numbers(cells, [row for _, row in sample[index + 1 :]]):
                return index
            pairs_above += 1
    return None


def _heads_row_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Titles that mean nothing here, such as "id, question, answer", still show by the "id" over numbers."""
    return len(cells) > 2 and any(
        (names_row_numbers(title) or (index == 0 and not title))
        and not holds_no_text([title])
        and holds_no_text([row[index] for row in below if index < len(row)])
        for index, title in enumerate(cells)
    )


def _count_titles(sample: list[Row]) -> int:
    """With no header, a title is a leading line with no separator, or a lone cell above an empty row."""
    count = 0
    for index, (line, cells) in enumerate(sample[: min(MAX_TITLE_ROWS, len(sample) - 1)]):
        if sum(map(bool, cells)) > 1:
            break
        if (len(cells) == 1 and count == index) or sample[index + 1][0] > line + 1:
            count = index + 1
    return count
