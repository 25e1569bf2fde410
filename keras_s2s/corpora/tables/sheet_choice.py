"""Choose the sheet of a workbook that holds the pairs."""

import logging

from keras_s2s.corpora.base import OptionError
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.tables.table import TableCorpus, filled
from keras_s2s.corpora.tables.workbook import Sheet, read_sheets
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import fold

logger = logging.getLogger(__name__)


def open_workbook(file: CorpusFile, table: type[TableCorpus] = TableCorpus) -> TableCorpus:
    sheets = read_sheets(file)
    if not sheets:
        raise UserError(f"{file.name} is empty")
    if (wanted := file.options.sheet) and len(sheets) > 1:
        if not (chosen := [sheet for sheet in sheets if fold(sheet.name) == fold(wanted)]):
            raise OptionError(f"{file.name} has no cells in a sheet {wanted!r}", _choices(sheets))
        return table(file, chosen[0])
    sheets = [sheet for sheet in sheets if sheet.is_visible] or sheets
    wide = [sheet for sheet in sheets if any(filled(row) > 1 for row in sheet.cells)]
    if not wide:
        raise UserError(f"{file.name} has only one column; put each text beside its translation")
    # Notes and lists of settings have two columns too, but no header that names languages.
    chosen = [sheet for sheet in wide if table.has_header(file, sheet)] or wide
    if len(chosen) > 1:
        raise OptionError(f"{file.name} has {len(chosen)} sheets that could hold the pairs", _choices(chosen))
    if others := [sheet for sheet in wide if sheet is not chosen[0]]:
        logger.warning("%s: only %s is read; %s", file.name, chosen[0].description, _choices(others))
    return table(file, chosen[0])


def _choices(sheets: list[Sheet]) -> str:
    return f"{named('sheet')} takes {', '.join(repr(sheet.name) for sheet in sheets[:30])}"
