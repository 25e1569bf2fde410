"""The entries of a glossary file. A glossary is short and made by hand, so no row of it may go unnoticed."""

import json
import logging
import os
from collections.abc import Iterator

from keras_s2s.corpora.base import Location, OptionError, Pair, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import unless_unicode
from keras_s2s.corpora.opening import reader_for
from keras_s2s.corpora.tables.columns import is_header, read_label
from keras_s2s.corpora.tables.dialect import MAX_TITLE_ROWS, Row, is_comment
from keras_s2s.corpora.tables.table import TableCorpus, filled_cells
from keras_s2s.corpora.tables.workbook import open_workbook
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

_PLAIN_TITLES = {"source", "src", "target", "tgt", "term", "translation"}


def read_glossary(
    path: Location,
    source_lang: str | None = None,
    target_lang: str | None = None,
    encoding: str | None = None,
) -> list[Pair]:
    """Every entry of a glossary, normalised and in the file's order. Repeats and blank sides are left in.

    Args:
        path: A corpus of one file, or a `.json` file that holds one object.
        source_lang: Picks the source column, where the file names its languages.
        target_lang: Picks the target column.
        encoding: For a file that is not Unicode.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("terms.txt").write_text("# my terms\\ncar\\tauto\\ncat\\tmatou\\tinformal\\n")
        >>> read_glossary("terms.txt")
        [Pair(source='car', target='auto'), Pair(source='cat', target='matou')]
    """
    file = CorpusFile(path, ReadOptions(source_lang, target_lang, unless_unicode(os.fspath(path), encoding)))
    if file.suffix == ".json" and (entries := _json_object(file)) is not None:
        return entries
    try:
        reader = reader_for(file)
        if reader is open_workbook:
            return list(open_workbook(file, _GlossaryTable))
        return list(_GlossaryTable(file) if reader is TableCorpus else reader(file))
    except OptionError as error:  # No option reaches a glossary.
        advice = "give the glossary two columns, with 'source' and 'target' as its first row, on one sheet"
        raise UserError(f"{error.cause}; {advice}") from None


def _json_object(file: CorpusFile) -> list[Pair] | None:
    """None for JSON of another shape. It is read whole, as programs write it on one line."""
    text = "".join(file.text())
    if not text.lstrip().startswith("{"):
        return None
    try:
        # As pairs, since a dict would keep only the last of a repeated key.
        entries = json.loads(text, object_pairs_hook=list, parse_int=str, parse_float=str, strict=False)
    except RecursionError:
        raise UserError(f"{file.name} is nested too deeply; a glossary is one flat object") from None
    except json.JSONDecodeError as error:
        if text[: error.pos].rstrip().endswith("}") and text.startswith("{", error.pos):
            return None  # JSON Lines
        raise file.error(error.lineno, f"not valid JSON ({error.msg}, column {error.colno})") from None
    for source, target in entries:
        if source in ("translation", "translations") and isinstance(target, list):
            return None  # JSON Lines with a single record
        if not isinstance(target, str):
            raise UserError(f"{file.name}: the value of {source[:40]!r} is not text; give one phrase")
    return [Pair(normalise(source), normalise(target)) for source, target in entries]


class _GlossaryTable(TableCorpus):
    """Also as OmegaT saves it: with comment lines, and a note in the third column of some rows."""

    def _rows(self) -> Iterator[Row]:
        return (row for row in super()._rows() if not is_comment(row[1]))

    def _header_row(self, sample: list[Row]) -> int | None:
        header = super()._header_row(sample)
        if header is not None:
            line, titles = sample[header]
            entries_above = sum(filled_cells(cells) >= filled_cells(titles) for _, cells in sample[:header])
            # One such row, set off by an empty one, is a title.
            if entries_above <= (line > sample[header - 1][0] + 1):
                return header
        for line, cells in sample[1:MAX_TITLE_ROWS]:
            if is_header(cells, self._file.options):
                logger.warning(
                    "%s: line %d, %r, is read as an entry; if it is the header, move it to the top",
                    *(self.name, line, " ".join(cells)[:60]),
                )
        return None

    def _accept_uneven(self, line: int, cells: list[str]) -> bool:
        has_both = len(cells) > max(self._columns.source, self._columns.target)
        # A comma may be part of a phrase, but a tab only starts a note.
        return (has_both and self._dialect.separator == "\t") or super()._accept_uneven(line, cells)

    def _report(self, title_rows: list[Row]) -> None:
        for line, cells in title_rows:
            logger.warning(
                "%s: skipping line %d, %r, as a title; an entry has a %s between its phrases",
                *(self.name, line, " ".join(cells)[:60], self._dialect.separator_name),
            )
        if self._titles:
            titles = self._titles[self._columns.source], self._titles[self._columns.target]
            if not all(map(self._is_surely_a_title, titles)):
                logger.warning(
                    "%s: %r and %r are read as the header; if they are an entry, put a row of "
                    "'source' and 'target' above them",
                    *(self.name, *titles),
                )

    def _is_surely_a_title(self, title: str) -> bool:
        label = read_label(title, self._file.options)
        names_a_language = bool(label.language) and not label.could_be_a_word
        return names_a_language or not _PLAIN_TITLES.isdisjoint(title.lower().replace("_", " ").split())
