"""Read the sheets of an Excel or OpenDocument workbook, and choose the one that holds the pairs."""

import json
import logging
import os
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
# The name of the stream in which Office keeps an encrypted workbook.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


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
    content = file.content()
    # A backtrace needs memory too, and Rust hangs if it runs out while writing one.
    environment = os.environ | {"RUST_BACKTRACE": "0"}
    result = subprocess.run(command, input=content, capture_output=True, check=False, env=environment)
    complaint = result.stderr.decode(errors="replace").strip()
    if any(sign in complaint for sign in ("memory allocation", "MemoryError", "Cell limit")):
        file.check_size(memory, "a stray cell far from the table does that, so delete any; or else ")
    file.check_size(len(result.stdout))
    if result.returncode and (_ENCRYPTED in content or "password" in complaint.lower()):
        raise UserError(f"{file.name} is protected by a password; save a copy without one")
    if result.returncode:
        cause = complaint.rpartition("\n")[2][:200]
        raise UserError(
            f"{file.name} cannot be read as a spreadsheet ({cause}); if it is an archive, unpack it, "
            "or else save the sheet as CSV"
        )
    return [sheet for sheet in map(Sheet._make, json.loads(result.stdout)) if any(map(any, sheet.cells))]
