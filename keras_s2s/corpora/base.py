"""What every source of pairs has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from os import PathLike
from types import MappingProxyType
from typing import NamedTuple

from keras_s2s.errors import UserError, named
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.text.languages import matching
from keras_s2s.tokenizer.normalisation import normalise

Location = str | PathLike[str]


class OptionError(UserError):
    """A fault that a reading option mends. A caller without that option gives its own advice."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}; {advice}" if advice else cause)
        self.cause = cause


class Pair(NamedTuple):
    """A text and its translation. It unpacks as `source, target`."""

    source: str
    target: str


@dataclass(frozen=True)
class ReadOptions:
    """How `open_corpus` reads a file.

    Args:
        source_lang: The source language, by code or name. It picks the column where a file names languages.
        target_lang: The target language.
        encoding: Any Python encoding name, for a file that is not Unicode.
        columns: "SOURCE,TARGET": two names from the header, or two numbers counted from 1.
        max_line_bytes: A longer line is refused.
        sheet: The name of the sheet to read, in a workbook that has several.
        keep_tags: Whether the inline codes of XLIFF and TMX become tags such as `<1>`, or are dropped.

    Example:
        >>> from pathlib import Path
        >>> from keras_s2s.corpora import open_corpus
        >>> _ = Path("a.csv").write_text("1,chat,cat\\n")
        >>> list(open_corpus("a.csv", ReadOptions(columns="3,2")))
        [Pair(source='cat', target='chat')]
    """

    source_lang: str | None = None
    target_lang: str | None = None
    encoding: str | None = None
    columns: str | None = None
    max_line_bytes: int = MAX_LINE_BYTES
    sheet: str | None = None
    keep_tags: bool = False


class Corpus(ABC):
    """Normalised pairs in a fixed order, streamed afresh on each pass. A side may be blank.

    `open_corpus` gives one. To make your own, subclass this.

    Attributes:
        name: What messages call the corpus.
        source_lang: The source language, if it is known.
        target_lang: The target language, if it is known.
        skipped: How many entries the last whole pass left out, by reason, such as "fuzzy".

    Example:
        >>> class Reversals(Corpus):
        ...     name = "reversals"
        ...     def __iter__(self):
        ...         return (Pair(word, word[::-1]) for word in ["cat"])
        >>> list(Reversals())
        [Pair(source='cat', target='tac')]
    """

    name: str
    source_lang: str | None = None
    target_lang: str | None = None
    skipped: Mapping[str, int] = MappingProxyType({})

    @abstractmethod
    def __iter__(self) -> Iterator[Pair]: ...

    def as_written(self) -> Iterator[tuple[str, str]]:
        """The pairs before they are normalised, where the corpus has them so."""
        return iter(self)


class Reader(Corpus):
    """A corpus that has its pairs as they were written."""

    def __iter__(self) -> Iterator[Pair]:
        return starmap(normalised, self.as_written())

    @abstractmethod
    def as_written(self) -> Iterator[tuple[str, str]]: ...


def normalised(source: str, target: str) -> Pair:
    return Pair(normalise(source), normalise(target))


def choose_direction(
    name: str, offered: Sequence[str], source: str | None, target: str | None
) -> tuple[str, str]:
    """The source and target language. One that is not given is what the other leaves of those on offer."""
    if len(offered) == 1:
        raise UserError(f"{name} has text in {offered[0]} alone, so it holds no translations")
    taken: list[int] = []
    choice = f"choose two different languages with {named('source_lang')} and {named('target_lang')}"
    for language in filter(None, (source, target)):
        if not (found := matching(language, offered)):
            raise OptionError(f"{name} has no text in {language}, only in {', '.join(offered)}", choice)
        taken += found
    free = [language for index, language in enumerate(offered) if index not in taken]
    if len(set(taken)) < len(taken) or (not (source and target) and len(free) != (not source) + (not target)):
        raise OptionError(f"{name} has text in {', '.join(offered)}", choice)
    return source or free[0], target or free[-1]
