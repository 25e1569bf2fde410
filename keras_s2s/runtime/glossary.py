"""Which target phrases a source text calls for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

from keras_s2s.errors import UserError
from keras_s2s.text.normalisation import normalise
from keras_s2s.text.terms import is_word_character


class Glossary:
    """Source phrases, matched as whole words in any case, and the target phrase that each requires."""

    def __init__(
        self, entries: Mapping[str, str] | Iterable[tuple[str, str]], name: str = "the glossary"
    ) -> None:
        self._targets: dict[str, str] = {}
        for raw_source, raw_target in entries.items() if isinstance(entries, Mapping) else entries:
            source, target = normalise(raw_source), normalise(raw_target)
            if not source and not target:
                continue
            if not source or not target:
                raise UserError(f"{name} has nothing beside {source or target!r}; give both phrases")
            if (other := self._targets.setdefault(_folded(source), target)) != target:
                raise UserError(f"{name} gives both {other!r} and {target!r} for {source!r}; keep one")
        self._lengths = sorted({len(source) for source in self._targets})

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
        folded = [_folded(segment) for segment in segments]
        text = " ".join(folded)
        in_word = [False, *map(is_word_character, text), False]
        edges = [not (before and after) for before, after in pairwise(in_word)]
        found = []
        for offset, segment in zip(
            accumulate((len(part) + 1 for part in folded), initial=0), folded, strict=False
        ):
            phrases = (
                text[start : start + length]
                for start in range(offset, offset + len(segment))
                if edges[start]
                for length in self._lengths
                if start + length <= len(text) and edges[start + length]
            )
            found.append(
                list(dict.fromkeys(self._targets[phrase] for phrase in phrases if phrase in self._targets))
            )
        return found


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")
