"""Putting the translations of a line's sentences back together."""

import numpy as np

from keras_s2s.errors import UserError
from keras_s2s.runtime.results import AttentionMap, Hypothesis
from keras_s2s.text.sentences import join_sentences

MAX_ATTENTION_CELLS = 4_000_000


def joined(by_sentence: list[list[Hypothesis]], line: int) -> list[Hypothesis]:
    """One sentence keeps all its hypotheses. Several give one, whose scores are sums."""
    if len(by_sentence) == 1:
        return by_sentence[0]
    parts = [hypotheses[0] for hypotheses in by_sentence]
    maps = [part.attention for part in parts if part.attention is not None]
    whole = Hypothesis(
        text=join_sentences(part.text for part in parts),
        score=sum(part.score for part in parts),
        log_prob=sum(part.log_prob for part in parts),
        truncated=any(part.truncated for part in parts),
        ids=[piece for part in parts for piece in part.ids],
        attention=_along_the_diagonal(maps, line) if maps else None,
    )
    return [whole]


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
