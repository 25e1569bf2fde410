"""What a server takes on: its settings, and the work of a text, which is known before the model runs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from keras_s2s.errors import UserError, each_text, named, require_range
from keras_s2s.text.characters import STOPS, WIDE_STOPS

# The unit is one step of the decoder for one hypothesis. The constants were fitted to CPU times of an ONNX
# export with 2.5 M weights, on output that runs to its length limit, so ordinary text takes less. A plain
# count of tokens is no bound: terms of uneven length take many times longer than their tokens suggest.

# What the search allows itself. These are not imported from it, as that would load TensorFlow.
_LENGTH_RATIO, _LENGTH_SLACK = 2, 10
_SLOTS_PER_TERM_TOKEN, _MOST_EXTRA_SLOTS = 2, 48
# More than ordinary text has.
_CHARACTERS_PER_TOKEN = 5
# How much of each other job takes as long as one unit.
_ATTENDED_TOKENS, _TERM_COMPARISONS, _TOKENISED_CHARACTERS = 32, 12_000, 256
_GLOSSARY_COMPARISONS = 32
_SENTENCE_END = re.compile(f"[{STOPS}][ \t]|[{WIDE_STOPS}]")
_WORD_OR_SIGN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class ServerSettings:
    """The model's name and the server's limits. Each is also a flag of `keras-s2s serve`.

    Args:
        name: The NAME in `/v1/models/NAME`.
        batch_size: The most segments in one batch.
        batch_wait_ms: How long a batch that is not full waits for more.
        max_body_bytes: The largest body of one request.
        max_texts: The most texts in one request.
        max_queue: The most texts in all unanswered requests.
        max_queue_bytes: The most bytes in the bodies of all unanswered requests.
        body_timeout: The seconds that a body may take to arrive.
        max_work: The most work in one request. A sentence of 15 tokens is about 200 units at a beam of 5.
        max_segment_work: The most work in one segment, whose search cannot be interrupted.
        cors: The origins, such as "https://example.org", whose pages may read the replies. "*" admits any.

    Example:
        >>> ServerSettings(name="en-fr", max_texts=64).max_queue
        1024
    """

    name: str = "translator"
    batch_size: int = 32
    batch_wait_ms: float = 2.0
    max_body_bytes: int = 4_000_000
    max_texts: int = 256
    max_queue: int = 1024
    max_queue_bytes: int = 64_000_000
    body_timeout: float = 30.0
    max_work: int = 1_500_000
    max_segment_work: int = 30_000
    cors: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise UserError(f"{named('name')} must be letters, digits, '_', '.' or '-', not {self.name!r}")
        # A browser's spelling must match exactly, so any other would admit nobody.
        for origin in each_text(self.cors, "cors"):
            if not re.fullmatch(r"\*|[a-z][a-z-]*://[^\sA-Z/?#*]+", origin):
                raise UserError(
                    f"{named('cors')} takes an origin such as http://localhost:3000, in lower case and with "
                    f"no / after it, or *; not {origin!r}"
                )
        for field in fields(self):
            if field.type is int:
                require_range(field.name, getattr(self, field.name), 1)
        require_range("batch_wait_ms", self.batch_wait_ms, 0, 10_000)
        require_range("body_timeout", self.body_timeout, 0.01)


def search_work(source: int, beam: int, max_tokens: int, prefix: int = 0, terms: Sequence[int] = ()) -> int:
    """The work of one search.

    Args:
        source: The source's length in tokens.
        beam: The beam size.
        max_tokens: The model's limit on the length of its output.
        prefix: The length of the output's given start.
        terms: The length of each required phrase.

    Example:
        >>> search_work(source=15, beam=5, max_tokens=256)
        219
    """
    owed = sum(terms)
    steps = min(_LENGTH_RATIO * source + _LENGTH_SLACK, max_tokens) + prefix + owed
    slots = beam + min(_SLOTS_PER_TERM_TOKEN * owed, _MOST_EXTRA_SLOTS)
    # Each candidate token is held against every term, padded to the longest, and ranked by what it owes.
    comparisons = (slots + owed) * ((len(terms) + 1) * (max(terms) + 1) + 3 * owed) if terms else 0
    return round(steps * (slots * (1 + comparisons / _TERM_COMPARISONS) + source / _ATTENDED_TOKENS))


def scoring_work(source: int, target: int) -> int:
    """The work of scoring a given target, from the two lengths in tokens."""
    return source + target + 1


def tokenising_work(texts: Iterable[str]) -> int:
    """A text is tokenised whole, however little of it the model then reads."""
    return sum(map(len, texts)) // _TOKENISED_CHARACTERS


def refuse_by_length(texts: Sequence[str], beam: int, by_word: bool, settings: ServerSettings) -> None:
    """Refuse running text that is plainly too much, without the seconds that splitting it would take.

    Each word and sign counts as a token even if the model will never read it, as it takes time to set aside.

    Args:
        texts: All those of one request.
        beam: The beam size.
        by_word: Whether each word is searched by itself.
        settings: The limits.
    """
    characters, steps = sum(map(len, texts)), 0.0
    for text in texts:
        parts = text.split() if by_word else text.splitlines()
        segments = max(sum(map(bool, parts)), len(_SENTENCE_END.findall(text)))
        tokens = max(len(text) / _CHARACTERS_PER_TOKEN, len(_WORD_OR_SIGN.findall(text)))
        if (steps := steps + _LENGTH_RATIO * tokens + _LENGTH_SLACK * segments) * beam > settings.max_work:
            raise UserError(
                f"these {characters} characters are past the limit of {settings.max_work} units of work; "
                f"send less at a time, or raise {named('max_work')}"
            )


def refuse_by_glossary(texts: Sequence[str], comparisons: int, settings: ServerSettings) -> None:
    """Matching a glossary cannot be interrupted, so it is held to the limit of one segment.

    Args:
        texts: All those of one request.
        comparisons: The most that the glossary makes at one place of a text.
        settings: The limits.
    """
    characters = sum(map(len, texts))
    if characters * comparisons / _GLOSSARY_COMPARISONS > settings.max_segment_work:
        raise UserError(
            f"matching this glossary in {characters} characters is past the limit of "
            f"{settings.max_segment_work} units of work; send less at a time, or raise "
            f"{named('max_segment_work')}"
        )


def within_limits(costs: Iterable[tuple[int, int]], settings: ServerSettings) -> list[int]:
    """The work of each segment of a request. It stops reading `costs` at the first that passes a limit.

    Args:
        costs: For each segment, the index of its text in the request, and its work.
        settings: The limits.
    """
    accepted, total = [], 0
    for index, work in costs:
        if work > settings.max_segment_work:
            raise UserError(
                f"row {index} needs {work} units of work in one segment, past the limit of "
                f"{settings.max_segment_work}; shorten it, require fewer phrases, or raise "
                f"{named('max_segment_work')}"
            )
        if (total := total + work) > settings.max_work:
            raise UserError(
                f"the request passes the limit of {settings.max_work} units of work at row {index}; "
                f"send less at a time, or raise {named('max_work')}"
            )
        accepted.append(work)
    return accepted
