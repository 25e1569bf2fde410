"""Which target phrases a source text calls for."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

from keras_s2s.corpora.lines import read_lines, unless_unicode
from keras_s2s.errors import UserError, named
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
        from keras_s2s.corpora import ReadOptions, open_corpus

        name = os.fspath(path)
        encoding = unless_unicode(name, encoding)
        if name.lower().endswith(".json") and (entries := _json_object(name, encoding)):
            return cls(entries, name)
        try:
            pairs = list(open_corpus(name, ReadOptions(source_lang, target_lang, encoding)))
        except UserError as error:
            cause, *advice = str(error).split("; ")
            if any(named("columns") in part or named("source_lang") in part for part in advice):
                raise UserError(f"{cause}; give the glossary two columns, source then target") from error
            raise
        return cls(pairs, name)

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


def _json_object(path: str, encoding: str | None) -> dict[str, str] | None:
    text = "\n".join(read_lines(path, encoding=encoding))
    try:
        entries = json.loads(text)
    except ValueError:
        return None
    is_flat = isinstance(entries, dict) and all(isinstance(value, str) for value in entries.values())
    return entries if is_flat else None


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")
