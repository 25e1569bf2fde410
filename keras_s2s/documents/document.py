"""A file as pieces of prose. All that lies between them is written back as it was read."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, partial
from typing import NamedTuple

from keras_s2s.documents.piece import LINE_END, Piece
from keras_s2s.errors import UserError
from keras_s2s.limits import stop_if_abandoned
from keras_s2s.text.languages import Languages
from keras_s2s.text.warnings import WARNINGS

MAX_DEPTH = 256
TOO_DEEP = f"nested more than {MAX_DEPTH} deep; is something left unclosed?"
DOUBTS = WARNINGS | {
    "markup": "left as they were, as the translation would have broken the markup",
    "html": "in raw HTML, which is left as it is",
    "for_a_person": "left to a person, as a program reads them",
    "parts": "translated in parts, which may not agree",
    "plural": "with plural forms that do not fit the target language",
    "duplicate": "with a key that came before",
}


class _Edit(NamedTuple):
    start: int
    end: int
    change: Piece | str


class Document:
    """A format's reader fills it. A piece may lie inside another's mark, as a `title` does in a link."""

    def __init__(self, source: str, name: str, languages: Languages) -> None:
        self.source, self.name = source, name
        self.source_lang, self.target_lang = languages
        self.pieces: list[Piece] = []
        self.doubts: dict[str, set[int]] = defaultdict(set)  # the lines that have each of `DOUBTS`
        self._settings: list[_Edit] = []

    def add(self, piece: Piece) -> None:
        stop_if_abandoned()
        self.pieces += [piece] * bool(piece.text)
        for place, code in piece.warnings:
            self.doubt(place, code)

    def replace(self, start: int, end: int, text: str) -> None:
        """For what changes whatever the model writes, such as the language's code."""
        self._settings.append(_Edit(start, end, text))

    def doubt(self, place: int, code: str) -> None:
        self.doubts[code].add(self.line(place))

    def line(self, place: int) -> int:
        return bisect_right(self._line_starts, place) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(map(re.Match.end, LINE_END.finditer(self.source)))

    def error(self, place: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {self.line(place)}: {cause}")

    def check_depth(self, place: int, depth: int) -> None:
        stop_if_abandoned()
        if depth > MAX_DEPTH:
            raise self.error(place, TOO_DEEP)

    @property
    def texts(self) -> list[str]:
        """What to translate. A text that comes twice is given once, and so is translated alike."""
        return list(dict.fromkeys(piece.text for piece in self.pieces))

    def translated(self, translations: Mapping[str, str]) -> str:
        edits = [*(_Edit(piece.start, piece.end, piece) for piece in self.pieces), *self._settings]
        edits.sort(key=lambda edit: (edit.start, -edit.end))
        starts, results = [edit.start for edit in edits], [""] * len(edits)

        def raw(first: int, rewritten: Mapping[int, str], start: int, end: int) -> str:
            """That stretch of the source, with the results of the edits from `first` on."""

            def plain(start: int, end: int) -> str:
                if not rewritten:
                    return self.source[start:end]
                return "".join(rewritten.get(at, self.source[at]) for at in range(start, end))

            parts = []
            while (first := bisect_left(starts, start, first)) < len(edits) and starts[first] < end:
                parts += [plain(start, starts[first]), results[first]]
                start, first = edits[first].end, first + 1
            return "".join([*parts, plain(start, end)])

        # From the end, so that a piece's marks are finished before it.
        for index, (start, end, change) in reversed(list(enumerate(edits))):
            stop_if_abandoned()
            result = change if isinstance(change, str) else None
            if (
                isinstance(change, Piece)
                and (new := translations[change.text]).split() != change.text.split()
            ):
                result = change.restored(new, partial(raw, index + 1, change.rewritten))
                if result is None:
                    self.doubt(change.place(0), "markup")
            results[index] = raw(index + 1, {}, start, end) if result is None else result
        return raw(0, {}, 0, len(self.source))
