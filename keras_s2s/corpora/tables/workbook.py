"""The sheets of an Excel or OpenDocument workbook."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import too_long
from keras_s2s.corpora.tables.dialect import Row
from keras_s2s.errors import UserError
from keras_s2s.limits import is_longer

_PROGRAM = Path(__file__).with_name("workbook_cells.py")
# What the program needs for itself, and for each byte of cells that it gives.
_BASE_MEMORY, _MEMORY_PER_BYTE = 1 << 27, 4


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    cells: list[list[str]]  # from A1, and every row as wide as the widest

    def rows(self, file: CorpusFile) -> Iterator[Row]:
        limit = file.options.max_line_bytes
        for number, row in enumerate(self.cells, 1):
            if is_longer("".join(row), limit):
                raise too_long(f"{file.name}, row {number}:", limit)
            yield number, row

    @property
    def description(self) -> str:
        return f"sheet {self.name!r}"


def read_sheets(file: CorpusFile) -> list[Sheet]:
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
