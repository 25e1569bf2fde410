"""What every source of pairs has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

from keras_s2s.limits import MAX_LINE_BYTES

Location = str | PathLike[str]


class Pair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class ReadOptions:
    """`columns` is "SOURCE,TARGET": two names from the header, or two numbers counted from 1."""

    source_lang: str | None = None
    target_lang: str | None = None
    encoding: str | None = None
    columns: str | None = None
    max_line_bytes: int = MAX_LINE_BYTES


class Corpus(ABC):
    """Normalised pairs in a fixed order, streamed afresh on each pass. A side may be blank."""

    name: str
    source_lang: str | None = None
    target_lang: str | None = None

    @abstractmethod
    def __iter__(self) -> Iterator[Pair]: ...
