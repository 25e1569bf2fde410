"""What a caller can ask of a search, and how much."""

from dataclasses import dataclass, fields, replace
from typing import TypedDict

from keras_s2s.errors import UserError, named, require_range
from keras_s2s.limits import DEFAULT_BEAM_SIZE as DEFAULT_BEAM_SIZE
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.task import TRANSLATION

# Past this, length**penalty overflows float32 on long output.
MAX_LENGTH_PENALTY = 10
MAX_OUTPUT_TOKENS = 10_000


def default_length_penalty(conventions: Conventions | None) -> float:
    return (conventions.task if conventions else TRANSLATION).length_penalty


@dataclass(frozen=True)
class Limits:
    max_tokens: int | None = None  # in one source segment; None for the model's own limit
    max_line_bytes: int = MAX_LINE_BYTES
    max_beam: int = 64
    max_terms: int = 32  # required phrases in one segment

    def __post_init__(self) -> None:
        for field in fields(self):
            require_range(field.name, getattr(self, field.name), 1)


@dataclass(frozen=True)
class SearchOptions:
    """What is None, the seed apart, defaults to the model's or the export's own setting."""

    beam_size: int | None = None
    n_best: int = 1
    length_penalty: float | None = None
    coverage_penalty: float = 0.0
    no_repeat_ngram: int = 0
    sample: bool = False
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    seed: int | None = None
    max_output_tokens: int | None = None  # in place of the limit that follows from the source's length
    beam_margin: float | None = None  # hypotheses this far behind the best, in log-probability, are dropped

    def __post_init__(self) -> None:
        require_range("beam_size", self.beam_size, 1)
        require_range("n_best", self.n_best, 1)
        require_range("length_penalty", self.length_penalty, 0, MAX_LENGTH_PENALTY)
        require_range("coverage_penalty", self.coverage_penalty, 0, 100)
        require_range("no_repeat_ngram", self.no_repeat_ngram, 0, 64)
        require_range("temperature", self.temperature, 1e-6, 1e6)
        require_range("top_k", self.top_k, 0, 2**31 - 1)
        require_range("top_p", self.top_p, 1e-9, 1)
        require_range("seed", self.seed, 0)
        require_range("max_output_tokens", self.max_output_tokens, 1, MAX_OUTPUT_TOKENS)
        require_range("beam_margin", self.beam_margin, 0.01, 1000)
        if self.beam_margin and (other := self.changed("sample", "no_repeat_ngram")):
            raise UserError(f"{named('beam_margin')} cannot go with {named(other[0])}")
        if not self.sample and (unused := self.changed("temperature", "top_k", "top_p", "seed")):
            raise UserError(f"{named(unused[0])} has no effect without {named('sample')}")
        if self.sample and self.beam_size not in (None, 1):
            raise UserError(
                f"{named('sample')} uses no beam; drop {named('beam_size')}, and ask for more "
                f"samples with {named('n_best')}"
            )
        if not self.sample and self.beam_size is not None and self.n_best > self.beam_size:
            raise UserError(
                f"{named('n_best', self.n_best)} needs a {named('beam_size')} of at least that, not "
                f"{self.beam_size}"
            )

    def changed(self, *names: str) -> list[str]:
        """Those of the named options that are not at their defaults."""
        return [name for name in names if getattr(self, name) != getattr(SearchOptions, name)]

    def completed(self, beam_size: int, length_penalty: float, limits: Limits) -> "SearchOptions":
        """With a model's defaults filled in. A default beam widens to hold `n_best`."""
        for name in ("beam_size", "n_best"):
            if (getattr(self, name) or 0) > limits.max_beam:
                raise UserError(
                    f"{named(name)} is past the limit of {limits.max_beam}; {named('max_beam')} raises it"
                )
        return replace(
            self,
            beam_size=None if self.sample else self.beam_size or max(beam_size, self.n_best),
            length_penalty=length_penalty if self.length_penalty is None else self.length_penalty,
        )


class SearchKeywords(TypedDict, total=False):
    """The fields of `SearchOptions`, as keywords that an editor can show."""

    beam_size: int | None
    n_best: int
    length_penalty: float | None
    coverage_penalty: float
    no_repeat_ngram: int
    sample: bool
    temperature: float
    top_k: int
    top_p: float
    seed: int | None
    max_output_tokens: int | None
    beam_margin: float | None
