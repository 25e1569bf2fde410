"""Putting a finished folder in place by renaming it, so that nobody sees half of one."""

import contextlib
import errno
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.artifacts.export_folder import (
    CONSTRAINED_GRAPH,
    MANIFEST,
    SAVED_MODEL,
    SCORE_GRAPH,
    SEARCH_GRAPH,
    TOKENIZER,
    version_folders,
)
from keras_s2s.artifacts.files import RUN_MANIFEST
from keras_s2s.errors import UserError, named

_ONNX_FILES = {SEARCH_GRAPH, CONSTRAINED_GRAPH, SCORE_GRAPH, MANIFEST, TOKENIZER}


def check_destination(output: Path, kind: str) -> None:
    if output.exists() and not output.is_dir():
        raise UserError(f"{named('output', output)} is a file; give a folder")
    names = {child.name for child in output.glob("*")}
    if kind == "onnx":
        # The folder is replaced whole, so it may hold nothing but an earlier export.
        if names and (SEARCH_GRAPH not in names or names - _ONNX_FILES):
            other = min(names - _ONNX_FILES or names)
            raise UserError(f"{output} holds {other}, which an ONNX export would replace; give a new folder")
    elif taken := names & {SEARCH_GRAPH, RUN_MANIFEST, SAVED_MODEL}:
        raise UserError(f"{output} holds {min(taken)}; a SavedModel needs a folder for its numbered versions")


@contextlib.contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A new folder under `parent`, not named like a version. A failure leaves nothing behind."""
    created = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".export-", dir=parent))
    except OSError as error:
        raise UserError(f"cannot write in {parent}: {error.strerror}") from error
    try:
        # The temporary folder is private; its child has the usual permissions, which a server needs.
        (scratch / "new").mkdir()
        yield scratch / "new"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with contextlib.suppress(OSError):
            for folder in created:
                folder.rmdir()


def publish_version(staged: Path, output: Path) -> Path:
    while True:
        version = output / str(max([0, *(int(folder.name) for folder in version_folders(output))]) + 1)
        try:
            return staged.rename(version)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # unless another export took the number
                raise


def publish_in_place(staged: Path, output: Path) -> Path:
    previous = output.rename(staged.with_name("previous")) if output.exists() else None
    try:
        return staged.rename(output)
    except BaseException:
        if previous is not None:
            previous.rename(output)
        raise
