"""What the Translator returns."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

_WORD_START = "\u2581"


@dataclass(frozen=True)
class AttentionMap:
    source_pieces: list[str]
    target_pieces: list[str]
    weights: np.ndarray  # [target pieces, source pieces]

    def word_alignment(self) -> list[tuple[int, int]]:
        """(source word, target word), counted from 0: each target word with the word it attended to most."""
        if not self.weights.any():
            return []
        source_words, target_words = _word_numbers(self.source_pieces), _word_numbers(self.target_pieces)
        by_word = np.zeros((target_words[-1] + 1, source_words[-1] + 1))
        np.add.at(by_word, (target_words[:, None], source_words), self.weights)
        return [(int(source), target) for target, source in enumerate(by_word.argmax(1))]


def _word_numbers(pieces: list[str]) -> np.ndarray:
    # A lone space piece starts a word only if something follows it before the next space.
    starts = [piece.startswith(_WORD_START) for piece in pieces]
    counted = [
        start and (piece != _WORD_START or not next_starts)
        for piece, start, next_starts in zip(pieces, starts, [*starts[1:], True], strict=True)
    ]
    counted[0] = counted[0] or not starts[0]
    return np.maximum(np.cumsum(counted) - 1, 0)


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float  # what the search ranks by
    log_prob: float  # the plain sum, END included
    truncated: bool  # the output reached its length limit
    ids: list[int]  # without END
    attention: AttentionMap | None = None

    def saying(self, text: str, attention: AttentionMap | None = None) -> "Hypothesis":
        if text == self.text and attention is None:
            return self
        return Hypothesis(
            text, self.score, self.log_prob, self.truncated, self.ids, attention or self.attention
        )

    def to_json(self) -> dict[str, Any]:
        record = {
            "text": self.text,
            "score": self.score,
            "log_prob": self.log_prob,
            "truncated": self.truncated,
        }
        if self.attention is not None:
            record["source_pieces"] = self.attention.source_pieces
            record["target_pieces"] = self.attention.target_pieces
            record["attention"] = self.attention.weights.astype(float).round(5).tolist()
            record["alignment"] = self.attention.word_alignment()
        return record


@dataclass(frozen=True)
class Sentence:
    """One sentence of a text, or one part of a sentence that was cut, with its best translation."""

    source: str
    text: str
    start: int  # where `text` stands in the whole translation, in characters
    confidence: float  # from 0 to 1: about the geometric mean of its tokens' probabilities
    warnings: list[str]


@dataclass(frozen=True)
class Translation:
    source: str
    hypotheses: list[Hypothesis]  # best first, all different, at least one
    source_truncated: bool  # a segment was past the token limit, and its end was not translated
    warnings: list[str] = field(default_factory=list)  # codes of `WARNINGS`; empty when all is well
    sentences: list[Sentence] = field(default_factory=list)

    @property
    def confidence(self) -> float:
        """That of its least sure sentence."""
        return min((sentence.confidence for sentence in self.sentences), default=1.0)

    @property
    def text(self) -> str:
        return self.hypotheses[0].text

    def to_json(self) -> dict[str, Any]:
        hypotheses = [hypothesis.to_json() for hypothesis in self.hypotheses]
        return {
            "source": self.source,
            "hypotheses": hypotheses,
            "source_truncated": self.source_truncated,
            "warnings": self.warnings,
            "confidence": self.confidence,
            "sentences": [asdict(sentence) for sentence in self.sentences],
        }


@dataclass(frozen=True)
class Score:
    """A given target under teacher forcing. The three lists have an entry for each token, END last."""

    ids: list[int]
    token_log_probs: list[float]
    predicted_ids: list[int]  # the model's first choice at each position
    truncated: bool  # a side was past the token limit, and was cut

    @property
    def log_prob(self) -> float:
        return math.fsum(self.token_log_probs)

    @property
    def tokens(self) -> int:
        return len(self.ids)

    @property
    def perplexity(self) -> float:
        return math.exp(min(-self.log_prob / self.tokens, 700))  # JSON has no infinity

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("log_prob", "tokens", "perplexity", "truncated")}
