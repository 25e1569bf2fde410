"""A program: a workbook on standard input, and its sheets' cells as JSON on standard output.

A few kilobytes of workbook can unpack to any size, or span billions of empty cells, and calamine aborts
when it cannot have that memory. So it runs in a process of its own, with the bytes of memory that the
argument allows.
"""

import contextlib
import io
import json
import resource
import sys


def _shown(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    # Spreadsheets show 15 digits, and no point in a whole number.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _main() -> None:
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
    except ImportError:
        sys.exit("that needs `pip install python-calamine`")

    with contextlib.suppress(ValueError, OSError):  # macOS may refuse
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        sheets = [
            (
                sheet.name,
                sheet.visible == SheetVisibleEnum.Visible,
                [[*map(_shown, row)] for row in book.get_sheet_by_name(sheet.name).to_python(False)],
            )
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
    except CalamineError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(json.dumps(sheets, ensure_ascii=False, separators=(",", ":")).encode())


if __name__ == "__main__":
    _main()
