"""Text in, text out, over any backend."""

import logging
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, repeat, zip_longest
from typing import Any, NamedTuple

from keras_s2s.errors import UserError, named, require_range
from keras_s2s.limits import is_longer
from keras_s2s.runtime.backends import open_backend
from keras_s2s.runtime.backends.base import Backend
from keras_s2s.runtime.glossary import Glossary
from keras_s2s.runtime.joining import joined
from keras_s2s.runtime.options import Limits, SearchOptions
from keras_s2s.runtime.results import Score, Translation
from keras_s2s.runtime.segments import Segment, SegmentRunner
from keras_s2s.runtime.streaming import WINDOW_ITEMS, windows
from keras_s2s.text.normalisation import normalise
from keras_s2s.text.sentences import split_sentences, split_to_fit
from keras_s2s.text.terms import encode_terms
from keras_s2s.tokens import END

logger = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 32
GlossaryLike = Glossary | Mapping[str, str] | Iterable[tuple[str, str]] | str | os.PathLike[str]


class _Line(NamedTuple):
    number: int  # from 1
    text: str
    prefix: str
    terms: Sequence[str]


class _Plan(NamedTuple):
    options: SearchOptions
    glossary: Glossary | None
    split: bool
    attention: bool


class Translator:
    """Translates and scores with a run folder, a SavedModel or an ONNX export. Threads may share one."""

    def __init__(
        self, backend: Backend, batch_size: int = DEFAULT_BATCH_SIZE, limits: Limits | None = None
    ) -> None:
        require_range("batch_size", batch_size, 1)
        self.backend, self.info, self.tokenizer = backend, backend.info, backend.tokenizer
        self.limits = limits or Limits()
        self.max_tokens = self.limits.max_tokens or self.info.max_tokens
        self._runner = SegmentRunner(backend, batch_size)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        device: str | None = None,
        threads: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        limits: Limits | None = None,
    ) -> "Translator":
        return cls(open_backend(path, device, threads), batch_size, limits)

    def translate(self, texts: Iterable[str], **options: Any) -> list[str]:
        """The best translation of each text. It takes the keywords of `translate_detailed`."""
        return [translation.text for translation in self.translate_detailed(texts, **options)]

    def translate_detailed(
        self,
        texts: Iterable[str],
        *,
        prefixes: Iterable[str] | None = None,
        terms: Iterable[Sequence[str]] | None = None,
        glossary: GlossaryLike | None = None,
        split: bool = True,
        attention: bool = False,
        **search: Any,
    ) -> list[Translation]:
        """Hypotheses with their scores. `search` takes the fields of `SearchOptions`.

        `prefixes` gives each output's start, and `terms` the phrases that each must hold. Either, or an
        `n_best` above 1, turns off splitting into sentences.
        """
        plan = self._plan(search, glossary, terms is not None, split and prefixes is None, attention)
        return self._translate(list(_lines(texts, prefixes, terms)), plan)

    def translate_stream(
        self,
        texts: Iterable[str],
        *,
        prefixes: Iterable[str] | None = None,
        glossary: GlossaryLike | None = None,
        split: bool = True,
        attention: bool = False,
        **search: Any,
    ) -> Iterator[list[Translation]]:
        """`translate_detailed` in bounded memory. Each list answers the texts that had arrived, in order."""
        plan = self._plan(search, glossary, False, split and prefixes is None, attention)
        arriving = windows(_lines(texts, prefixes, None), lambda line: len(line.text))
        return (self._translate(window, plan) for window in arriving)

    def score(self, pairs: Iterable[tuple[str, str]]) -> list[Score]:
        """How likely the model finds each (source, target)."""
        return list(self.score_stream(pairs))

    def score_stream(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Score]:
        numbered = enumerate(pairs, 1)
        while window := list(islice(numbered, WINDOW_ITEMS)):
            if any(isinstance(pair, str) or len(pair) != 2 for _, pair in window):
                raise UserError("give a list of pairs: score([(source, target)])")
            sides = [[self._encode(text, number) for text in pair] for number, pair in window]
            forced = self._runner.force([(source, target) for (source, _), (target, _) in sides])
            for ((_, source_cut), (target, target_cut)), (log_probs, best, _) in zip(
                sides, forced, strict=True
            ):
                yield Score([*target, END], log_probs.tolist(), best.tolist(), source_cut or target_cut)

    def _plan(
        self,
        search: dict[str, Any],
        glossary: GlossaryLike | None,
        has_terms: bool,
        split: bool,
        attention: bool,
    ) -> _Plan:
        options = SearchOptions(**search).completed(
            self.info.beam_size, self.info.length_penalty, self.limits
        )
        self.backend.check(options)
        if options.sample and (has_terms or glossary is not None):
            raise UserError(f"{named('glossary')} needs beam search, so it cannot go with {named('sample')}")
        if options.sample and options.seed is None:
            options = replace(options, seed=secrets.randbits(63))
        if isinstance(glossary, str | os.PathLike):
            glossary = Glossary.load(glossary, self.info.source_lang, self.info.target_lang)
        elif glossary is not None and not isinstance(glossary, Glossary):
            glossary = Glossary(glossary)
        return _Plan(options, glossary, split and options.n_best == 1 and not has_terms, attention)

    def _translate(self, lines: list[_Line], plan: _Plan) -> list[Translation]:
        prepared = [self._segments(line, plan) for line in lines]
        segments = [segment for several, _ in prepared for segment in several]
        found = self._runner.search(segments, plan.options)
        if plan.attention:
            found = self._runner.with_attention(segments, found)
        remaining = iter(found)
        translations = []
        for line, (several, cut) in zip(lines, prepared, strict=True):
            hypotheses = joined(list(islice(remaining, len(several))), line.number)
            if hypotheses[0].truncated:
                logger.warning("line %d: the translation was cut at its length limit", line.number)
            translations.append(Translation(line.text, hypotheses, cut))
        return translations

    def _segments(self, line: _Line, plan: _Plan) -> tuple[list[Segment], bool]:
        """A line's segments, and whether any was cut."""
        text = self._accept(line.text, line.number)
        sentences = [text]
        if plan.split:
            sentences = split_to_fit(split_sentences(text, self.info.source_lang), self._fits)
        matches = plan.glossary.terms(sentences) if plan.glossary else repeat(())
        prefix = self._encode(line.prefix, line.number)[0] if line.prefix else []
        if len(sentences) == 1:
            # The tokenizer normalises for itself, and so gives the ids that every other client gets.
            sentences = [line.text]
        segments, any_cut = [], False
        for index, (sentence, matched) in enumerate(zip(sentences, matches, strict=False)):
            ids, cut = self._encode(sentence, line.number)
            terms = self._terms([*line.terms, *matched], line.number) if line.terms or matched else []
            segments.append(Segment(ids, prefix, terms, (line.number, index)))
            any_cut |= cut
        return segments, any_cut

    def _fits(self, text: str) -> bool:
        # A token holds at least a byte, so most sentences need not be tokenised twice.
        is_short = len(text.encode("utf-8", "ignore")) < self.max_tokens
        return is_short or len(self.tokenizer.encode([text])[0]) <= self.max_tokens

    def _accept(self, text: str, number: int) -> str:
        self._check(text, number)
        return normalise(text)

    def _check(self, text: str, number: int) -> None:
        if not isinstance(text, str):
            raise UserError(f"text {number} is {type(text).__name__}, not str")
        limit = self.limits.max_line_bytes
        if is_longer(text, limit):
            raise UserError(
                f"line {number} is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
            )

    def _encode(self, text: str, number: int) -> tuple[list[int], bool]:
        self._check(text, number)
        [ids] = self.tokenizer.encode([text])
        if cut := len(ids) > self.max_tokens:
            logger.warning(
                f"line %d: a segment of %d tokens was cut to the first %d ({named('max_tokens')})",
                *(number, len(ids), self.max_tokens),
            )
        return ids[: self.max_tokens], cut

    def _terms(self, phrases: list[str], number: int) -> list[list[int]]:
        phrases = list(dict.fromkeys(filter(None, (self._accept(phrase, number) for phrase in phrases))))
        if len(phrases) > self.limits.max_terms:
            raise UserError(
                f"line {number} requires {len(phrases)} phrases, past the limit of {self.limits.max_terms}; "
                f"{named('max_terms')} raises it"
            )
        terms = encode_terms(self.tokenizer, phrases)
        if sum(map(len, terms)) > self.max_tokens:
            raise UserError(
                f"the phrases that line {number} requires are past {self.max_tokens} tokens in all"
            )
        return terms


def _lines(
    texts: Iterable[str], prefixes: Iterable[str] | None, terms: Iterable[Sequence[str]] | None
) -> Iterator[_Line]:
    if isinstance(texts, str | bytes) or isinstance(prefixes, str):
        raise UserError("give a list of texts, not one string: translate([text])")
    rows = _beside(_beside(((text,) for text in texts), prefixes, "", "prefixes"), terms, (), "terms")
    for number, (text, prefix, phrases) in enumerate(rows, 1):
        yield _Line(number, text, prefix, [phrases] if isinstance(phrases, str) else phrases)


def _beside(
    rows: Iterator[tuple[Any, ...]], column: Iterable[Any] | None, blank: Any, name: str
) -> Iterator[Any]:
    if column is None:
        yield from ((*row, blank) for row in rows)
        return
    for count, (row, value) in enumerate(zip_longest(rows, column)):
        if row is None or value is None:
            short, long = ("input", name) if row is None else (name, "input")
            raise UserError(f"the {short} ended after {count} lines but the {long} did not; they must match")
        yield (*row, value)
