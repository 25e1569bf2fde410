"""Where results go."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from keras_s2s.artifacts.files import replacing
from keras_s2s.errors import UserError

# Valid inside a JSON string, but taken for line ends by many readers.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(record: Any) -> bytes:
    return f"{json.dumps(record, ensure_ascii=False).translate(_LINE_ENDS)}\n".encode(errors="replace")


def check_files(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse a missing input, or an output that would replace one, before a model takes seconds to load."""
    taken = set()
    for path in filter(None, inputs):
        if not path.exists():
            raise UserError(f"{path} does not exist")
        taken.add(path.resolve())
    for path in filter(None, outputs):
        if path.resolve() in taken and not is_stream(path):
            raise UserError(f"{path} is named twice, and would be overwritten; write to another file")
        taken.add(path.resolve())


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor, which must be written to and not replaced."""
    descriptor = re.fullmatch(r"/dev/std(in|out|err)|/(dev|proc/\w+)/fd/\d+", str(path))
    return bool(descriptor) or (path.exists() and not path.is_file())


@contextlib.contextmanager
def opened(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes the place of `path` only when all has been written."""
    if path is None or str(path) == "-":
        if sys.stdout is None:
            raise UserError("standard output is closed")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if not is_stream(path):
        with replacing(path, UserError) as file:
            yield file
        return
    try:
        stream = path.open("ab")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    with stream:
        yield stream
