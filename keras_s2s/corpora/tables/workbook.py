"""Read the sheets of an Excel or OpenDocument workbook, and choose the one that holds the pairs."""

import json
import logging
import subprocess
import sys
from pathlib import Path

from keras_s2s.corpora.base import OptionError
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.tables.table import Sheet, TableCorpus, filled_cells
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import fold

logger = logging.getLogger(__name__)


_PROGRAM = Path(__file__).with_name("workbook_cells.py")
# What the program needs for itself, and for each byte of cells that it gives.
_BASE_MEMORY, _MEMORY_PER_BYTE = 1 << 27, 4


def open_workbook(file: CorpusFile, table: type[TableCorpus] = TableCorpus) -> TableCorpus:
    sheets = _read_sheets(file)
    if not sheets:
        raise UserError(f"{file.name} is empty")
    if (wanted := file.options.sheet) and len(sheets) > 1:
        if not (chosen := [sheet for sheet in sheets if fold(sheet.name) == fold(wanted)]):
            raise OptionError(f"{file.name} has no cells in a sheet {wanted!r}", _choices(sheets))
        return table(file, chosen[0])
    sheets = [sheet for sheet in sheets if sheet.is_visible] or sheets
    wide = [sheet for sheet in sheets if any(filled_cells(row) > 1 for row in sheet.cells)]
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


def _read_sheets(file: CorpusFile) -> list[Sheet]:
    """Those that are not empty."""
    memory = _BASE_MEMORY + _MEMORY_PER_BYTE * file.memory_limit
    command = [sys.executable, "-P", str(_PROGRAM), str(memory)]
    result = subprocess.run(command, input=file.content(), capture_output=True, check=False)
    complaint = result.stderr.decode(errors="replace").strip()
    is_out_of_memory = "memory allocation" in complaint or "MemoryError" in complaint
    file.check_size(memory if is_out_of_memory else len(result.stdout))
    if result.returncode:
        cause = complaint.rpartition("\n")[2][:200]
        raise UserError(
            f"{file.name} cannot be read as a spreadsheet ({cause}); if it is an archive, unpack it, "
            "or else save the sheet as CSV"
        )
    return [sheet for sheet in map(Sheet._make, json.loads(result.stdout)) if any(map(any, sheet.cells))]
