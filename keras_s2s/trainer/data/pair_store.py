"""Pairs on disk with random access, so that a corpus of any size can be shuffled exactly."""

import hashlib
import itertools
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from keras_s2s.corpora import Pair
from keras_s2s.errors import RunError

_CHUNK_PAIRS = 10_000


class PairStore:
    """Normalised pairs in a nameless file in `folder`, which vanishes however the process ends.

    Memory holds only where each pair starts, and a hash of its source.
    """

    def __init__(self, pairs: Iterable[Pair], folder: Path | None = None) -> None:
        digest = hashlib.sha256()
        sizes, hashes = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)]
        remaining = iter(pairs)
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (open until `close`)
            while chunk := list(itertools.islice(remaining, _CHUNK_PAIRS)):
                # Normalised text has neither tabs nor line ends.
                records = [f"{source}\t{target}\n".encode() for source, target in chunk]
                block = b"".join(records)
                digest.update(block)
                self._file.write(block)
                sizes.append(np.fromiter(map(len, records), np.int64))
                hashes.append(np.fromiter((hash(source) for source, _ in chunk), np.int64))
            self._file.flush()
        except OSError as error:
            where = folder or tempfile.gettempdir()
            raise RunError(f"cannot cache the corpus in {where}: {error.strerror or error}") from error
        self.fingerprint = digest.hexdigest()
        self._offsets = np.cumsum(np.concatenate(sizes))
        self._source_hashes = np.concatenate(hashes)

    def __len__(self) -> int:
        return len(self._source_hashes)

    def sizes(self) -> np.ndarray:
        """Bytes in each pair."""
        return np.diff(self._offsets)

    def has_source_in(self, sources: Iterable[str]) -> np.ndarray:
        """For each stored pair, whether its source is one of `sources`."""
        wanted = np.unique(np.fromiter(map(hash, sources), np.int64))
        nearest = np.searchsorted(wanted, self._source_hashes).clip(max=len(wanted) - 1)
        return wanted[nearest] == self._source_hashes

    def pairs(self, indices: np.ndarray) -> list[Pair]:
        places = zip(self._offsets[indices].tolist(), self._offsets[indices + 1].tolist(), strict=True)
        records = (os.pread(self._file.fileno(), end - start - 1, start) for start, end in places)
        return [Pair(*record.decode().split("\t")) for record in records]

    def close(self) -> None:
        self._file.close()
