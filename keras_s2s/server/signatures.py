"""The SavedModel's four signatures, answered by a Translator over any runtime."""

import copy
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, islice
from typing import Any, NamedTuple, TypedDict, Unpack

from keras_s2s.runtime import Translation, Translator
from keras_s2s.runtime.translator import Keywords
from keras_s2s.server.limits import scoring_work, search_work
from keras_s2s.tokenizer.normalisation import normalise
from keras_s2s.tokenizer.terms import encode_terms

DEFAULT_SIGNATURE = "serving_default"
# What a SavedModel gives as the score of an empty slot. JSON has no infinity.
EMPTY_SCORE = -1e9

Row = tuple[str, ...]  # one value for each input
Answer = dict[str, Any]  # one value for each output


class Output(NamedTuple):
    dtype: str
    width: int | None = None  # of a second axis


class Signature(NamedTuple):
    inputs: tuple[str, ...]
    outputs: dict[str, Output]
    run: Callable[[Sequence[Row]], list[Answer]]
    work: Callable[[Row], int]


class ServedSearch(TypedDict, total=False):
    beam_size: int | None  # of every search; by default the model's, widened to hold `n_best`
    n_best: int | None  # the slots of the `n_best` signature
    length_penalty: float | None


class ServedModel:
    """Each text is one segment, as in an export.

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
        # Each batch runs whole, as the server already shares the texts among the cores.
        backend = copy.copy(translator.backend)
        backend.workers = 1
        self.translator = Translator(backend, batch_size, translator.limits)
        self._n_best = min(self.info.n_best, beam_size or self.info.n_best) if n_best is None else n_best
        # One beam for every signature, so that the first of `n_best` is the default answer.
        self.beam_size = max(self.info.beam_size, self._n_best) if beam_size is None else beam_size
        self.search = Keywords(beam_size=self.beam_size, length_penalty=search.get("length_penalty"))
        translation = {"translation": Output("DT_STRING")}
        alternatives = {
            "translations": Output("DT_STRING", self._n_best),
            "scores": Output("DT_FLOAT", self._n_best),
            "log_probs": Output("DT_FLOAT", self._n_best),
            "truncated": Output("DT_BOOL", self._n_best),
            "count": Output("DT_INT32"),
            "source_truncated": Output("DT_BOOL"),
        }
        steering, likelihood = ("text", "prefix", "terms"), {"log_prob": Output("DT_FLOAT")}
        self.signatures = {
            DEFAULT_SIGNATURE: Signature(("text",), translation, self._best, self._plain_work),
            "n_best": Signature(("text",), alternatives, self._alternatives, self._plain_work),
            "constrained": Signature(steering, translation, self._constrained, self._constrained_work),
            "score": Signature(("text", "target"), likelihood, self._score, self._scoring_work),
        }
        # This refuses settings that the model cannot honour, and spares the first client the tracing.
        self._alternatives([("Warm up.",)])

    def explain(self, rows: Sequence[Row]) -> list[Answer]:
        """For the page: hypotheses with their attention maps."""
        return [found.to_json() for found in self._translate(rows, n_best=self._n_best, attention=True)]

    def explaining_work(self, row: Row) -> int:
        # Each hypothesis is scored again for its attention.
        length = self._length(row[0])
        return self._plain_work(row) + self._n_best * scoring_work(length, 2 * length)

    def searching_work(self, source: int, prefix: int = 0, terms: Iterable[list[int]] = ()) -> int:
        return search_work(source, self.beam_size, self.info.max_tokens, prefix, [len(ids) for ids in terms])

    def _plain_work(self, row: Row) -> int:
        return self.searching_work(self._length(row[0]))

    def _constrained_work(self, row: Row) -> int:
        source, prefix = map(self._length, row[:2])
        return self.searching_work(source, prefix, self._terms_that_fit(row[2]).values())

    def _scoring_work(self, row: Row) -> int:
        return scoring_work(*map(self._length, row))

    def _length(self, text: str) -> int:
        return min(len(self.translator.tokenizer.encode([text])[0]), self.translator.max_tokens)

    def _translate(self, rows: Sequence[Row], **options: Unpack[Keywords]) -> list[Translation]:
        whole = Keywords(split=False, protect=False)
        return self.translator.translate_detailed([row[0] for row in rows], **whole | self.search | options)

    def _best(self, rows: Sequence[Row], **options: Unpack[Keywords]) -> list[Answer]:
        return [{"translation": found.text} for found in self._translate(rows, **options)]

    def _alternatives(self, rows: Sequence[Row]) -> list[Answer]:
        return [_in_slots(found, self._n_best) for found in self._translate(rows, n_best=self._n_best)]

    def _constrained(self, rows: Sequence[Row]) -> list[Answer]:
        terms = [list(self._terms_that_fit(terms)) for _, _, terms in rows]
        return self._best(rows, prefixes=[prefix for _, prefix, _ in rows], terms=terms)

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
