"""One summary of the warnings of many lines."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable

from keras_s2s.errors import named
from keras_s2s.runtime.results import Translation
from keras_s2s.text.warnings import WARNINGS

logger = logging.getLogger(__name__)

_LINES_NAMED = 3


class WarningSummary:
    def __init__(self) -> None:
        self._lines = self._doubtful = 0
        self._counts: Counter[str] = Counter()
        self._first_lines: dict[str, list[str]] = defaultdict(list)

    def add(self, translations: Iterable[Translation]) -> None:
        for translation in translations:
            self._lines += 1
            self._doubtful += bool(translation.warnings)
            for code in translation.warnings:
                self._counts[code] += 1
                if self._counts[code] <= _LINES_NAMED:
                    self._first_lines[code].append(str(self._lines))

    def log(self) -> None:
        if self._doubtful:
            logger.warning(
                "check %d of %d lines: %s",
                self._doubtful,
                self._lines,
                "; ".join(map(self._described, self._counts)),
            )

    def _described(self, code: str) -> str:
        count = self._counts[code]
        lines = ", ".join(self._first_lines[code]) + (", ..." if count > _LINES_NAMED else "")
        advice = f", which {named('max_tokens')} raises" if code == "cut" else ""
        return f"{count} {WARNINGS[code]}{advice} (line{'s' * (count > 1)} {lines})"
