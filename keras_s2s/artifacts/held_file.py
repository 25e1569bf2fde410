"""Checksums of an export's files, and reading a file as it was when its model was loaded."""

import os
import weakref
import zlib
from pathlib import Path

from keras_s2s.errors import UserError

_CHUNK = 2**18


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
        self._file.seek(0)
        content = self._file.readall()
        if zlib.crc32(content) != self.crc32:
            raise UserError(f"{self.path} was overwritten after the model was loaded; load the model again")
        return content
