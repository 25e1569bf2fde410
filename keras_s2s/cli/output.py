"""Where results go."""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from keras_s2s.errors import RunError, UserError

# Valid inside a JSON string, but taken for line ends by many readers.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(record: Any) -> bytes:
    return f"{json.dumps(record, ensure_ascii=False).translate(_LINE_ENDS)}\n".encode()


@contextlib.contextmanager
def opened(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes the place of `path` only when all has been written."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    # A pipe or a device must be written to, not replaced; a link keeps pointing at its file.
    in_place = path.exists() and not path.is_file()
    final = path.resolve()
    partial = path if in_place else final.with_name(f".{final.name}.{os.getpid()}.partial")
    try:
        file = partial.open("wb")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    try:
        with file:
            yield file
        if not in_place:
            if final.exists():
                shutil.copymode(final, partial)
            partial.replace(final)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if not in_place:
            partial.unlink(missing_ok=True)
