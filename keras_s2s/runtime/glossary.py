"""Which target phrases a source text calls for."""

import os
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from keras_s2s.errors import UserError
from keras_s2s.text.characters import is_word_character
from keras_s2s.tokenizer.normalisation import normalise


class Match(NamedTuple):
    start: int
    end: int
    term: str


class Glossary:
    """Source phrases, matched as whole words, and the target phrase that translates each.

    A phrase in lower case matches in any case. One with a capital matches only that spelling.

    Args:
        entries: A mapping of source phrases to target phrases, or pairs of them.
        name: What errors call the glossary.

    Example:
        >>> glossary = Glossary({"US": "États-Unis", "cream": "crème", "ice cream": "glace"})
        >>> glossary.terms(["Buy us some ice cream."])
        [['glace']]
    """

    def __init__(
        self, entries: Mapping[str, str] | Iterable[tuple[str, str]], name: str = "the glossary"
    ) -> None:
        # By folded phrase, then by exact spelling, or None for any.
        self._targets: dict[str, dict[str | None, str]] = {}
        for entry in entries.items() if isinstance(entries, Mapping) else entries:
            if isinstance(entry, str) or [isinstance(phrase, str) for phrase in entry] != [True, True]:
                raise UserError(f"{name} has the entry {entry!r}; give a source phrase and a target phrase")
            source, target = map(normalise, entry)
            if not source and not target:
                continue
            if not source or not target:
                raise UserError(f"{name} has nothing beside {source or target!r}; give both phrases")
            spellings = self._targets.setdefault("".join(map(_folded, source)), {})
            spelling = None if source == source.lower() else _spelling(source)
            if (other := spellings.setdefault(spelling, target)) != target:
                raise UserError(f"{name} gives both {other!r} and {target!r} for {source!r}; keep one")
        self._phrases = ["", *sorted(self._targets)]
        # For each of those, the phrases that it starts with.
        self._starts: list[list[str]] = [[]]
        for phrase in self._phrases[1:]:
            self._starts.append([*filter(phrase.startswith, self._starts[-1]), phrase])
        self._longest = max(map(len, self._phrases))

    @property
    def comparisons(self) -> int:
        """The most that matching makes at one place of a text."""
        return max(map(len, self._starts))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        source_lang: str | None = None,
        target_lang: str | None = None,
        encoding: str | None = None,
    ) -> "Glossary":
        """Read a two-column table in any corpus format, or a .json file of one object.

        The languages pick columns where a table has a header. `encoding` is for a file that is not Unicode.
        """
        from keras_s2s.corpora.glossary_file import read_glossary

        return cls(read_glossary(path, source_lang, target_lang, encoding), os.fspath(path))

    def terms(self, segments: Sequence[str]) -> list[list[str]]:
        """The target phrases for each segment of one line. A phrase belongs where it starts."""
        ends = list(accumulate(len(segment) + 1 for segment in segments))
        found: list[dict[str, None]] = [{} for _ in segments]
        for match in self.matches(" ".join(segments), range(sum(ends[-1:]))):
            found[bisect_right(ends, match.start)][match.term] = None
        return [list(terms) for terms in found]

    def matches(self, text: str, edges: Iterable[int]) -> list[Match]:
        """In order, those that start and end at `edges`. The longest of overlapping ones wins.

        A span has edges only at its ends. So a match may hold a whole span, as "MP3 player" does.
        """
        allowed, taken, matches = set(edges), bytearray(len(text)), []
        for match in sorted(self._candidates(text), key=lambda match: match.start - match.end):
            if allowed.issuperset(match[:2]) and 1 not in taken[match.start : match.end]:
                taken[match.start : match.end] = b"\1" * (match.end - match.start)
                matches.append(match)
        return sorted(matches)

    def _candidates(self, text: str) -> Iterator[Match]:
        parts = [
            "" if _is_space(character) and _is_space(previous) else _folded(character)
            for previous, character in pairwise(f"a{text}")
        ]
        folded = "".join(parts)
        in_word = [False, *map(is_word_character, text), False]
        # From the places in `folded` where a phrase may start or end, to those in `text`.
        edges = {
            offset: place
            for place, offset in enumerate(accumulate(map(len, parts), initial=0))
            if not (in_word[place] and in_word[place + 1])
        }
        for offset, start in edges.items():
            # A phrase that starts here also starts whatever is sorted between it and the text.
            nearest = bisect_right(self._phrases, folded[offset : offset + self._longest]) - 1
            for phrase in self._starts[nearest]:
                if folded.startswith(phrase, offset) and (end := edges.get(offset + len(phrase))):
                    spellings = self._targets[phrase]
                    if term := spellings.get(_spelling(text[start:end]), spellings.get(None)):
                        yield Match(start, end, term)


def _is_space(character: str) -> bool:
    return character.isspace() and character != "\n"


def _spelling(phrase: str) -> str:
    return normalise(phrase).replace("’", "'")


@lru_cache(maxsize=4096)
def _folded(character: str) -> str:
    return (
        " " if _is_space(character) else unicodedata.normalize("NFD", character.replace("’", "'").casefold())
    )
