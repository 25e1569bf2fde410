"""Text in, text out, over any backend."""

import copy
import logging
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, Unpack

from keras_s2s.artifacts.trained import ModelFacts, ModelInMemory
from keras_s2s.corpora import Corpus, ReadOptions
from keras_s2s.corpora.direction import from_argument
from keras_s2s.corpora.memory import Pairs
from keras_s2s.errors import UserError, each_text, named, require_range
from keras_s2s.runtime.backends import check_device, open_backend
from keras_s2s.runtime.backends.base import Backend
from keras_s2s.runtime.batching import BatchRunner
from keras_s2s.runtime.glossary import Glossary
from keras_s2s.runtime.options import Limits, SearchKeywords, SearchOptions
from keras_s2s.runtime.results import Hypothesis, Score, Translation
from keras_s2s.runtime.segment import Searched, Segment
from keras_s2s.runtime.streaming import WINDOW_ITEMS, windows
from keras_s2s.runtime.summary import WarningSummary
from keras_s2s.runtime.texts import Line, Plan, Prepared, check_text
from keras_s2s.text.conventions import Conventions, Direction
from keras_s2s.text.directions import Directions, direction_into, target_langs
from keras_s2s.text.languages import Languages
from keras_s2s.text.spans import compile_patterns
from keras_s2s.text.task import TRANSLATION, Task
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END

logger = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 32
GlossaryLike = Glossary | Mapping[str, str] | Iterable[tuple[str, str]] | str | os.PathLike[str]
Pattern = str | re.Pattern[str]
Protect = bool | Pattern | Iterable[Pattern] | None


class Keywords(SearchKeywords, total=False):
    """What every way of translating takes. `Translator.translate` explains them."""

    target_lang: str | None
    prefixes: Iterable[str] | None
    terms: Iterable[Sequence[str]] | None
    glossary: GlossaryLike | None
    split: bool | None
    protect: Protect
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
        self._narrowed: dict[Direction, Translator] = {}
        self._runner = BatchRunner(backend, batch_size)
        self._reload: Callable[[], Translator] | None = None

    def __reduce__(self) -> tuple[Callable[[], "Translator"], tuple[()]]:
        """It is pickled as its path and its settings."""
        if not self._reload:
            raise UserError("only a Translator from `Translator.load` can be pickled; export the model first")
        return self._reload, ()

    @cached_property
    def directions(self) -> Directions:
        return Directions(self.info, self.tokenizer.all_pieces, self.tokenizer.stand_ins, self.max_tokens)

    @property
    def task(self) -> Task:
        return self.info.conventions.task if self.info.conventions else TRANSLATION

    @property
    def target_langs(self) -> list[str]:
        """The languages that it translates into, as far as they are known."""
        return target_langs(self.info)

    def into(self, target_lang: str | None) -> "Translator":
        """The same model for one of its `target_langs`, whose texts then need no tag. None chooses nothing.

        Example:
            >>> Translator.load("exports/a").into("French").info.target_lang
            'fr'
        """
        direction = direction_into(self.info, target_lang) if target_lang else None
        if not direction or len(self.directions.rules) == 1:
            return self
        if direction not in self._narrowed:
            backend = copy.copy(self.backend)
            backend.info = self.info._replace(**vars(direction))
            narrow = Translator(backend, self._runner.batch_size, self.limits)
            narrow._runner = self._runner  # with the graphs that it has opened
            narrow._reload = self._reload and partial(Translator.into, self, target_lang)
            self._narrowed[direction] = narrow
        return self._narrowed[direction]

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
        """Open a model.

        Args:
            path: A run folder, a SavedModel version or its parent, or an ONNX folder. "en-fr" is the
                shipped model, unless there is a folder of that name.
            device: "cpu" or "gpu". By default TensorFlow chooses, and ONNX runs on the CPU.
            threads: How many batches run side by side; by default one a core.
            batch_size: The most sentences that a batch holds.
            limits: How much one text may ask for.

        Example:
            >>> Translator.load("exports/a", threads=1).info.kind
            'onnx'
        """
        translator = cls(open_backend(path, device, threads), batch_size, limits)
        folder = translator.info.path.absolute()
        translator._reload = partial(
            cls.load, folder, device=device, threads=threads, batch_size=batch_size, limits=limits
        )
        return translator

    @classmethod
    def from_model(
        cls,
        model: Any,
        tokenizer: Tokenizer,
        *,
        device: str | None = None,
        threads: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        limits: Limits | None = None,
        **facts: Unpack[ModelFacts],
    ) -> "Translator":
        """Translate with a model object. Its weights are shared, so further training shows at once.

        `device`, `threads`, `batch_size` and `limits` are as for `load`.

        Args:
            model: A `Seq2Seq`, or a Keras model with the methods of `keras_s2s.model.Searchable`.
            tokenizer: The one that it was trained with.
            like: A run with that tokenizer, whose languages, limits and conventions to keep. By default it is
                the run whose `load_model` gave the model. The next four keywords override it.
            source_lang: The source's language code, for its numbers' notation, its sentences and glossaries.
            target_lang: The target's.
            max_tokens: The most tokens in a source or an output; 256 by default.
            length_ratio: An output has at most this many tokens a source token, plus 10; 3 by default.

        Example:
            >>> from keras_s2s import RunFolder
            >>> run = RunFolder("runs/a")
            >>> Translator.from_model(run.load_model(), run.load_tokenizer()).translate(["the cat."])
            ['le chat.']
        """
        from keras_s2s.runtime.backends.keras import KerasBackend

        check_device(device)
        require_range("threads", threads, 1, 1024)
        return cls(
            KerasBackend(ModelInMemory.of(model, tokenizer, **facts), device, threads), batch_size, limits
        )

    def translate(self, texts: Iterable[str], **options: Unpack[Keywords]) -> list[str]:
        """The best translation of each text. If any has warnings, one summary of them is logged.

        Args:
            texts: A list, Series or array of strings. Each may hold several sentences and lines.
            target_lang: For a model with several, which one. Without it, each text must start with its tag.
            prefixes: How each output must start.
            terms: For each text, phrases that its output must hold.
            glossary: Source phrases with the target phrases that replace them, or a file of them.
            split: Whether to translate sentence by sentence, or for a word-level task word by word, as by
                default. Prefixes, terms and an `n_best` above 1 turn it off.
            protect: Whether placeholders, tags, links and layout are kept; by default, unless the task is
                word-level. Regular expressions in its place protect their matches as well.
            attention: Whether hypotheses get their attention weights.
            options: The fields of `SearchOptions`, such as `beam_size`.

        Example:
            >>> Translator.load("exports/a").translate(["  - the cat sees a dog. 🙂"], beam_size=2)
            ['  - le chat voit un chien. 🙂']
        """
        translations, summary = self.translate_detailed(texts, **options), WarningSummary()
        summary.add(translations)
        summary.log()
        return [translation.text for translation in translations]

    def translate_detailed(self, texts: Iterable[str], **options: Unpack[Keywords]) -> list[Translation]:
        """As `translate`, with each text's hypotheses, scores and warnings.

        Example:
            >>> [found] = Translator.load("exports/a").translate_detailed(["the cat."], n_best=2)
            >>> found.text, len(found.hypotheses), found.warnings
            ('le chat.', 2, [])
        """
        return self._translate(self.prepare(texts, **options))

    def translate_stream(
        self, texts: Iterable[str], **options: Unpack[Keywords]
    ) -> Iterator[list[Translation]]:
        """As `translate_detailed`, in bounded memory. Each list answers the texts that had arrived, in order.

        Example:
            >>> windows = Translator.load("exports/a").translate_stream(iter(["the cat.", "a dog."]))
            >>> [found.text for window in windows for found in window]
            ['le chat.', 'un chien.']
        """
        lines, plan = self._plan(texts, **options)
        arriving = windows(lines, lambda line: len(line.text))
        return (self._translate([self._prepared(line, plan) for line in window]) for window in arriving)

    def prepare(self, texts: Iterable[str], **options: Unpack[Keywords]) -> list[Prepared]:
        """The first step of translating, for a caller that schedules the searches itself, as the server does.

        Example:
            >>> translator = Translator.load("exports/a")
            >>> [text] = translator.prepare(["the cat.\\na dog."])
            >>> text.finish(translator.search(text.segments, text.options)).text
            'le chat.\\nun chien.'
        """
        lines, plan = self._plan(texts, **options)
        return [self._prepared(line, plan) for line in lines]

    def search(self, segments: Sequence[Segment], options: SearchOptions) -> list[Searched]:
        """The second step; see `prepare`. Where the model leaves out a glossary's term, it searches again."""
        segments = list(segments)
        chosen = self._choose(segments, options)
        again = [index for index, one in enumerate(segments) if one.lacks_a_term(chosen[index][0].text)]
        forcing = [segments[index].forcing_terms() for index in again]
        for index, segment, hypotheses in zip(again, forcing, self._choose(forcing, options), strict=True):
            segments[index], chosen[index] = segment, hypotheses
        if any(segment.attention for segment in segments):
            chosen = self._runner.with_attention(segments, chosen)
        return list(map(Segment.finish, segments, chosen))

    def _choose(self, segments: list[Segment], options: SearchOptions) -> list[list[Hypothesis]]:
        return self._runner.search(segments, options, lambda one, found: one.choose(found, options.n_best))

    def for_corpus(self, corpus: Corpus) -> "Translator":
        """With several targets, the translator into the corpus's, if that is known."""
        chooses = len(self.directions.rules) > 1 and corpus.target_lang != self.info.target_lang
        return self.into(corpus.target_lang if chooses else None)

    def score(self, pairs: Pairs) -> list[Score]:
        """How likely the model finds each pair as it stands, with no protection or change of case.

        Args:
            pairs: (source, target) texts, in any form that `open_corpus` takes.

        Example:
            >>> translator = Translator.load("exports/a")
            >>> right, wrong = translator.score([("a cat.", "un chat."), ("a cat.", "ici.")])
            >>> right.log_prob > wrong.log_prob
            True
        """
        return list(self.score_stream(pairs))

    def score_stream(self, pairs: Pairs) -> Iterator[Score]:
        """As `score`, in bounded memory."""
        reading = ReadOptions(max_line_bytes=self.limits.max_line_bytes)
        corpus = from_argument(pairs, named("pairs"), reading, self.info)
        # The tokenizer normalises them, as it does inside a SavedModel.
        numbered, directions = enumerate(corpus.as_written(), 1), self.for_corpus(corpus).directions
        while window := list(islice(numbered, WINDOW_ITEMS)):
            for number, pair in window:
                for text in pair:
                    check_text(text, number, self.limits)
            sides = [
                self.tokenizer.encode(["".join(directions.choose(source, number)[1:]), target])
                for number, (source, target) in window
            ]
            are_cut = [max(map(len, pair)) > self.max_tokens for pair in sides]
            if cut := [number for (number, _), is_cut in zip(window, are_cut, strict=True) if is_cut]:
                logger.warning(
                    "%d pairs, from line %d on, were cut to their first %d tokens (%s)",
                    *(len(cut), cut[0], self.max_tokens, named("max_tokens")),
                )
            kept = [(source[: self.max_tokens], target[: self.max_tokens]) for source, target in sides]
            for (_, target), (log_probs, best, _), is_cut in zip(
                kept, self._runner.force(kept), are_cut, strict=True
            ):
                yield Score([*target, END], log_probs.tolist(), best.tolist(), is_cut)

    def _plan(
        self,
        texts: Iterable[str],
        *,
        target_lang: str | None = None,
        prefixes: Iterable[str] | None = None,
        terms: Iterable[Sequence[str]] | None = None,
        glossary: GlossaryLike | None = None,
        split: bool | None = None,
        protect: Protect = None,
        attention: bool = False,
        **search: Unpack[SearchKeywords],
    ) -> tuple[Iterator[Line], Plan]:
        options = SearchOptions(**search).completed(
            self.info.beam_size, self.info.length_penalty, self.limits
        )
        self.backend.check(options)
        model = self.into(target_lang)
        if options.sample and (terms is not None or glossary is not None):
            raise UserError(f"{named('glossary')} needs beam search, so it cannot go with {named('sample')}")
        if options.sample and options.seed is None:
            options = replace(options, seed=secrets.randbits(63))
        glossary = as_glossary(glossary, (model.info.source_lang, model.info.target_lang))
        protects, patterns = what_to_protect(protect, self.info.conventions, self.info.path)
        patterns += compile_patterns(self.info.patterns)
        split = split is not False and options.n_best == 1 and prefixes is None and terms is None
        plan = Plan(model.directions, options, glossary, split, protects, patterns, attention)
        return _lines(texts, prefixes, terms), plan

    def _prepared(self, line: Line, plan: Plan) -> Prepared:
        return Prepared(line, plan, self.tokenizer, self.limits)

    def _translate(self, texts: list[Prepared]) -> list[Translation]:
        segments = [segment for text in texts for segment in text.segments]
        results = iter(self.search(segments, texts[0].options) if segments else ())
        return [text.finish(list(islice(results, len(text.segments)))) for text in texts]


def as_glossary(glossary: GlossaryLike | None, languages: Languages) -> Glossary | None:
    if isinstance(glossary, str | os.PathLike):
        return Glossary.load(glossary, *languages)
    return glossary if glossary is None or isinstance(glossary, Glossary) else Glossary(glossary)


def what_to_protect(
    protect: Protect, conventions: Conventions | None, model: Path
) -> tuple[bool, list[re.Pattern[str]]]:
    """Whether to protect, and the caller's own patterns."""
    task = conventions.task if conventions else TRANSLATION
    if protect is None or protect is False:
        return protect is None and not task.takes_items, []
    if task.writes_symbols:
        raise UserError(f"{model} writes only symbols, so it cannot honour {named('protect')}")
    return True, compile_patterns(
        () if protect is True else [protect] if isinstance(protect, str | re.Pattern) else protect
    )


def _lines(
    texts: Iterable[str], prefixes: Iterable[str] | None, terms: Iterable[Sequence[str]] | None
) -> Iterator[Line]:
    texts, prefixes = each_text(texts, "texts"), None if prefixes is None else each_text(prefixes, "prefixes")
    rows = _beside(_beside(((text,) for text in texts), prefixes, "", "prefixes"), terms, (), "terms")
    return (
        Line(number, text, prefix, [phrases] if isinstance(phrases, str) else list(phrases))
        for number, (text, prefix, phrases) in enumerate(rows, 1)
    )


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
