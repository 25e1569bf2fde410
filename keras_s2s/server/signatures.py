"""The SavedModel's signatures, answered by a Translator over any runtime."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple, TypedDict, Unpack

from keras_s2s.runtime import Translation, Translator
from keras_s2s.runtime.results import Hypothesis, Sentence
from keras_s2s.runtime.translator import Keywords
from keras_s2s.server.limits import scoring_work, search_work
from keras_s2s.text.directions import with_every_tag
from keras_s2s.tokenizer.normalisation import normalise
from keras_s2s.tokenizer.terms import encode_terms

DEFAULT_SIGNATURE = "serving_default"
# What a SavedModel gives as the score of an empty slot. JSON has no infinity.
EMPTY_SCORE = -1e9
# What it gives for a text past its limit in bytes: no translation, and a confidence of 0.
TOO_LONG = Translation(
    "", [Hypothesis("", 0.0, 0.0, False, [])], True, ["too_long"], [Sentence("", "", 0, 0.0, ["too_long"])]
)

Row = tuple[str, ...]  # one value for each input
Answer = dict[str, Any]  # one value for each output


class Output(NamedTuple):
    dtype: str
    width: int | None = None  # of a second axis


class TextSignature(NamedTuple):
    """It takes running text."""

    outputs: dict[str, Output]
    answer: Callable[[Translation], Answer]
    hypotheses: int = 1
    inputs: tuple[str, ...] = ("text",)


class SentenceSignature(NamedTuple):
    """It takes one sentence as it stands."""

    inputs: tuple[str, ...]
    outputs: dict[str, Output]
    run: Callable[[Sequence[Row]], list[Answer]]
    work: Callable[[Row], int]


Signature = TextSignature | SentenceSignature


class ServedSearch(TypedDict, total=False):
    beam_size: int | None  # of every search; by default the model's, widened to hold `n_best`
    n_best: int | None  # the slots of the `n_best` signature
    length_penalty: float | None


class ServedModel:
    """The model, with the settings of its search.

    Args:
        translator: The model.
        batch_size: The most rows that one call is given.
        search: Fixed for the server's life.
    """

    def __init__(self, translator: Translator, batch_size: int, **search: Unpack[ServedSearch]) -> None:
        beam_size, n_best = search.get("beam_size"), search.get("n_best")
        self.info, self.limits = translator.info, translator.limits
        self.workers = translator.backend.workers
        folder = self.info.path.resolve().name
        numbered = self.info.kind == "savedmodel" and folder.isascii() and folder.isdigit()
        self.version = str(int(folder)) if numbered else "1"
        # Each batch runs on one thread, as the server already shares the texts among the cores.
        backend = copy.copy(translator.backend)
        backend.workers = 1
        self.translator = Translator(backend, batch_size, translator.limits)
        self.n_best = min(self.info.n_best, beam_size or self.info.n_best) if n_best is None else n_best
        # One beam for every signature, so that the first of `n_best` is the default answer.
        self.beam_size = max(self.info.beam_size, self.n_best) if beam_size is None else beam_size
        self.search = Keywords(beam_size=self.beam_size, length_penalty=search.get("length_penalty"))
        translation = {"translation": Output("DT_STRING")}
        alternatives = {
            "translations": Output("DT_STRING", self.n_best),
            "scores": Output("DT_FLOAT", self.n_best),
            "log_probs": Output("DT_FLOAT", self.n_best),
            "truncated": Output("DT_BOOL", self.n_best),
            "count": Output("DT_INT32"),
            "source_truncated": Output("DT_BOOL"),
        }
        steering, likelihood = ("text", "prefix", "terms"), {"log_prob": Output("DT_FLOAT")}
        details = {"warnings": Output("DT_STRING"), "confidence": Output("DT_FLOAT")}
        self.signatures: dict[str, Signature] = {
            DEFAULT_SIGNATURE: TextSignature(translation, _detailed),
            "detailed": TextSignature(translation | details, _detailed),
            "n_best": TextSignature(alternatives, partial(_in_slots, slots=self.n_best), self.n_best),
            "constrained": SentenceSignature(
                steering, translation, self._constrained, self._constrained_work
            ),
            "score": SentenceSignature(("text", "target"), likelihood, self._score, self._scoring_work),
        }
        # This refuses settings that the model cannot honour, and spares the first client the tracing.
        self.translator.translate_detailed(
            with_every_tag(self.info, ["Warm up."]), **self.search | Keywords(n_best=self.n_best)
        )

    def searching_work(self, source: int, prefix: int = 0, terms: Iterable[list[int]] = ()) -> int:
        return search_work(source, self.beam_size, self.info.max_tokens, prefix, [len(ids) for ids in terms])

    def _constrained_work(self, row: Row) -> int:
        source, prefix = map(self._length, row[:2])
        return self.searching_work(source, prefix, self._terms_that_fit(row[2]).values())

    def _scoring_work(self, row: Row) -> int:
        return scoring_work(*map(self._length, row))

    def _length(self, text: str) -> int:
        return min(len(self.translator.tokenizer.encode([text])[0]), self.translator.max_tokens)

    def _constrained(self, rows: Sequence[Row]) -> list[Answer]:
        texts, prefixes, terms = zip(*rows, strict=True)
        steering = Keywords(
            prefixes=prefixes, terms=[list(self._terms_that_fit(one)) for one in terms], protect=False
        )
        return list(map(_detailed, self.translator.translate_detailed(texts, **self.search | steering)))

    def _score(self, rows: Sequence[Row]) -> list[Answer]:
        scores = self.translator.score((text, target) for text, target in rows)
        return [{"log_prob": score.log_prob} for score in scores]

    def _terms_that_fit(self, terms: str) -> dict[str, list[int]]:
        """A SavedModel leaves out the phrases that are past the limits, where the Translator would refuse."""
        phrases = list(islice(filter(None, map(normalise, terms.split("\t"))), self.limits.max_terms))
        encoded = encode_terms(self.translator.tokenizer, phrases)
        totals = accumulate(map(len, encoded))
        limit = self.translator.max_tokens
        return {one: ids for one, ids, total in zip(phrases, encoded, totals, strict=True) if total <= limit}


def _detailed(found: Translation) -> Answer:
    return {"translation": found.text, "warnings": ",".join(found.warnings), "confidence": found.confidence}


def _in_slots(found: Translation, slots: int) -> Answer:
    hypotheses = found.hypotheses
    empty = slots - len(hypotheses)
    return {
        "translations": [one.text for one in hypotheses] + [""] * empty,
        "scores": [one.score for one in hypotheses] + [EMPTY_SCORE] * empty,
        "log_probs": [one.log_prob for one in hypotheses] + [EMPTY_SCORE] * empty,
        "truncated": [one.truncated for one in hypotheses] + [False] * empty,
        "count": len(hypotheses),
        "source_truncated": found.source_truncated,
    }
