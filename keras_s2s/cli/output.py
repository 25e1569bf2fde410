"""Where results go, and what reaches standard error: our messages, and not TensorFlow's."""

import contextlib
import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click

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
def opened(path: Path | None, *, updates: bool = False) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes the place of `path` only when all has been written."""
    from keras_s2s.runtime.files import writing

    if path is None or str(path) == "-":
        if sys.stdout is None:
            raise UserError("standard output is closed")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if not is_stream(path):
        with writing(path, updates) as file:
            yield file
        return
    try:
        stream = path.open("ab")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    with stream:
        yield stream


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, as a progress bar swaps the stream to keep messages above itself.
        # Unless that is a terminal, click drops colour codes, which the errors of Keras have.
        label = "warning: " if record.levelno >= logging.WARNING else ""
        click.echo(label + self.format(record), sys.stderr)


@contextlib.contextmanager
def messages(verbose: bool) -> Iterator[None]:
    """Show the package's log messages. Unless `verbose`, other libraries' go nowhere."""
    logger, handler = logging.getLogger("keras_s2s"), _Handler()
    with contextlib.ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        undo.callback(setattr, logger, "propagate", logger.propagate)
        undo.callback(logger.removeHandler, handler)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        if not verbose:
            _silence_other_libraries(undo)
        yield


def _silence_other_libraries(undo: contextlib.ExitStack) -> None:
    undo.enter_context(warnings.catch_warnings())
    warnings.simplefilter("ignore")
    for name in ("tensorflow", "absl", "tf2onnx", "onnx_ir", "matplotlib", "sacrebleu"):
        drop = logging.Filter("keras_s2s")
        logging.getLogger(name).addFilter(drop)
        undo.callback(logging.getLogger(name).removeFilter, drop)
    if sys.stderr is sys.__stderr__:
        # No setting silences all of TensorFlow's C++, so its descriptor is shut and Python gets a copy.
        stderr = undo.enter_context(os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace"))
        undo.callback(os.dup2, stderr.fileno(), 2)
        undo.enter_context(contextlib.redirect_stderr(stderr))
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
