"""Safe files: written whole or not at all, read with a version or a checksum, and locked."""

import contextlib
import fcntl
import json
import os
import shutil
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from keras_s2s.errors import RunError, UserError

# Here, so that a run folder can be told from an export without the cost of importing its reader.
RUN_MANIFEST = "run.json"
CARD = "README.md"
PARTIAL_SUFFIX = ".partial"
SHIPPED = Path(__file__).parents[1] / "en-fr"
_CHUNK = 2**18


def find_model(name: str | os.PathLike[str]) -> Path:
    """`en-fr` is the model inside the package, unless there is a folder of that name."""
    path = Path(name)
    return SHIPPED if path == Path(SHIPPED.name) and not path.is_dir() else path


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
    if path.parent == SHIPPED:
        raise UserError(f"{path} is part of the package; change a copy, from `copy_for_sharing`")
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


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


class HeldFile:
    """A file kept open, so that it stays readable after a new export has taken its name.

    `crc32` is what its checksum should be. Without one, the file is taken as it is now.
    """

    def __init__(self, path: Path, crc32: int | None = None) -> None:
        self.path = path
        try:
            self._file = path.open("rb", buffering=0)
            weakref.finalize(self, self._file.close)
            self._status = os.fstat(self._file.fileno())
            self.size, self.crc32 = self._status.st_size, 0
            while chunk := self._file.read(_CHUNK):
                self.crc32 = zlib.crc32(chunk, self.crc32)
        except OSError as error:
            raise UserError(f"{path} is missing or unreadable: {error.strerror}") from error
        if crc32 not in (None, self.crc32):
            raise UserError(
                f"{path} is damaged or has been changed: its checksum is not the manifest's; "
                "copy or export the model again"
            )

    def is_in_place(self) -> bool:
        return self.path.exists() and os.path.samestat(self._status, self.path.stat())

    def read(self) -> bytes:
        # Forked processes share the place in the file, so none may rely on it.
        content = os.pread(self._file.fileno(), self.size, 0)
        if zlib.crc32(content) != self.crc32:
            raise UserError(f"{self.path} was overwritten after the model was loaded; load the model again")
        return content


@contextlib.contextmanager
def path_lock(path: Path) -> Iterator[OSError | None]:
    """Gives None, or why there is no lock: `BlockingIOError` if it is taken. It ends with the process."""
    descriptor, refusal = os.open(path, os.O_RDONLY), None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        refusal = error
    try:
        yield refusal
    finally:
        os.close(descriptor)
