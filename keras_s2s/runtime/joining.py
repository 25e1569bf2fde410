"""Putting the translations of a text's sentences back together, and saying what may be wrong with them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keras_s2s.errors import UserError
from keras_s2s.runtime.options import SearchOptions
from keras_s2s.runtime.preparation import Line, Segment
from keras_s2s.runtime.results import AttentionMap, Hypothesis, Translation
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.faults import digits, repeats_itself
from keras_s2s.text.sentences import join_sentences

MAX_ATTENTION_CELLS = 4_000_000


class Searched(NamedTuple):
    hypotheses: list[Hypothesis]
    forced: bool


class Prepared(NamedTuple):
    """A text that is ready to be searched. `gaps` is what stays before, between and after its segments."""

    line: Line
    segments: list[Segment]
    gaps: list[str]
    options: SearchOptions
    attention: bool
    conventions: Conventions

    def finish(self, results: Sequence[Searched]) -> Translation:
        """One sentence keeps all its hypotheses. Several give one, whose scores are sums."""
        if len(results) == 1:
            before, after = self.gaps
            hypotheses = results[0].hypotheses
            if before or after:
                hypotheses = [replace(one, text=before + one.text + after) for one in hypotheses]
        else:
            hypotheses = [self._joined([result.hypotheses[0] for result in results])]
        source, output = self.line.text, hypotheses[0].text
        cut = any(segment.cut for segment in self.segments)
        faults = {
            "cut": cut,
            "limit": hypotheses[0].truncated,
            "repeats": self.conventions.task.repeats_are_faults
            and repeats_itself(source, self.conventions.doubled, output),
            "number": "number" not in self.conventions.rewritten
            and (given := digits(source))
            and given - digits(output),
            "forced": any(result.forced for result in results),
        }
        return Translation(source, hypotheses, cut, [code for code, holds in faults.items() if holds])

    def _joined(self, parts: list[Hypothesis]) -> Hypothesis:
        texts, run = [self.gaps[0]], []
        for part, gap in zip(parts, self.gaps[1:], strict=True):
            run.append(part.text)
            # A single space between sentences is no layout: the target's script decides about it.
            if gap not in ("", " ") or part is parts[-1]:
                texts += [join_sentences(run), gap]
                run = []
        maps = [part.attention for part in parts if part.attention is not None]
        return Hypothesis(
            text="".join(texts),
            score=sum((part.score for part in parts), 0.0),
            log_prob=sum((part.log_prob for part in parts), 0.0),
            truncated=any(part.truncated for part in parts),
            ids=[piece for part in parts for piece in part.ids],
            attention=_along_the_diagonal(maps, self.line.number) if self.attention else None,
        )


def _along_the_diagonal(maps: list[AttentionMap], line: int) -> AttentionMap:
    sources = [piece for part in maps for piece in part.source_pieces]
    targets = [piece for part in maps for piece in part.target_pieces]
    if len(sources) * len(targets) > MAX_ATTENTION_CELLS:
        raise UserError(
            f"line {line} is too long for one attention map; give its sentences on separate lines"
        )
    weights = np.zeros((len(targets), len(sources)), np.float32)
    row = column = 0
    for part in maps:
        height, width = part.weights.shape
        weights[row : row + height, column : column + width] = part.weights
        row, column = row + height, column + width
    return AttentionMap(sources, targets, weights)
