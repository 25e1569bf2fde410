"""Writing a file whole or not at all, and reading one that carries a format version."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from keras_s2s.errors import RunError, UserError

# Here, so that a run folder can be told from an export without the cost of importing its reader.
RUN_MANIFEST = "run.json"
PARTIAL_SUFFIX = ".partial"


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except RecursionError:
        raise UserError(f"{path} is damaged: it is nested too deeply") from None
    if (version := int(stored["format_version"])) > newest:
        raise UserError(
            f"{path.parent} has format version {version}, but this keras-s2s reads up to {newest}; "
            "upgrade keras-s2s"
        )
    return stored


@contextlib.contextmanager
def replacing(path: Path, refusal: type[Exception] = RunError) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once all of it is on the disk. `refusal` is for a failed open."""
    final = path.resolve()  # so that a link keeps pointing at its file
    partial = final.with_name(f".{final.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    failure = refusal
    try:
        with partial.open("wb") as file:
            failure = RunError
            yield file
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, partial)
        partial.replace(final)
    except OSError as error:
        raise failure(
            f"cannot write {path}: {error.strerror or error}; what was saved before is intact"
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
