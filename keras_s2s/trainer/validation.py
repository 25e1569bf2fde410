"""Score a set of weights on the validation pairs."""

import math
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import tensorflow as tf
from rapidfuzz.distance import Indel

from keras_s2s.artifacts.run_folder import build_model
from keras_s2s.artifacts.weights import Arrays, named_variables
from keras_s2s.corpora import Pair
from keras_s2s.errors import UserError
from keras_s2s.evaluation.metrics import bleu_with, choose_tokenizer
from keras_s2s.evaluation.word_errors import WordErrors
from keras_s2s.inference import Inference
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.directions import directions_of, untagged
from keras_s2s.text.warnings import confidence_divisor
from keras_s2s.trainer.data.batching import batch_of
from keras_s2s.trainer.loss import token_losses
from keras_s2s.trainer.planning.plan import Plan

_BATCH_TOKENS = 2000
_FEWEST_JUDGED, _FEWEST_WRONG, _MISSES = 100, 5, 0.1
# With the other warnings, about a tenth of the good translations then have one.
_FALSE_ALARMS = 0.08
_IDS = tf.TensorSpec([None, None], tf.int32)


class Validator:
    """Scores the plan's validation pairs, or those of one of its further corpora."""

    def __init__(self, plan: Plan) -> None:
        manifest, self._tokenizer, self._conventions = plan.manifest, plan.tokenizer, plan.conventions
        self._max_tokens = manifest.config.model.max_tokens
        corpora = [(None, plan.data.valid), *plan.data.also_valid.items()]
        self._rows = {name: self._fitting(pairs) for name, pairs in corpora}
        # By corpus and tag, [2, pairs]: confidence, and likeness to the reference.
        self._judged: dict[tuple[str | None, str], np.ndarray] = {}
        self._directions = {
            one.conventions.tag: one.target_lang for one in directions_of(manifest) if one.conventions
        }
        self.model = build_model(manifest.config, plan.tokenizer.size)
        inference = Inference(self.model, plan.tokenizer.banned_ids, manifest.length_ratio, self._max_tokens)
        # Greedy search ranks weights as a beam does, for less.
        self._search = tf.function(
            lambda source_ids: inference.plain_search(source_ids, 1), input_signature=[_IDS], autograph=False
        )
        self._loss = tf.function(self._total_loss, input_signature=[_IDS] * 3, autograph=False)

    def _fitting(self, pairs: list[Pair]) -> list[tuple[list[int], list[int], Pair]]:
        """Each pair after the ids of its sides, shortest source first."""
        encoded = zip(*map(self._tokenizer.encode, zip(*pairs, strict=True)), pairs, strict=True)
        if not (rows := [row for row in encoded if max(map(len, row[:2])) <= self._max_tokens]):
            raise UserError(f"no validation pair fits in model.max_tokens ({self._max_tokens}); raise it")
        return sorted(rows, key=lambda row: len(row[0]))

    def __call__(self, weights: Arrays, corpus: str | None = None) -> dict[str, Any]:
        """By the names that they have in a `Validation`."""
        self.model.set_weights([weights[name] for name in named_variables(self.model)])
        rows, losses, outputs, confidences = self._rows[corpus], [], [], []
        tokens = sum(len(target) + 1 for _, target, _ in rows)
        size = max(1, _BATCH_TOKENS * len(rows) // tokens)
        for start in range(0, len(rows), size):
            source_ids, target_ids, _ = zip(*rows[start : start + size], strict=True)
            batch = batch_of(source_ids, target_ids)
            losses.append(self._loss(*batch[:3]))
            found = self._search(batch.source_ids)
            outputs += self._tokenizer.decode(found.target_ids[:, 0].numpy())
            divisors = map(confidence_divisor, np.count_nonzero(found.target_ids[:, 0], 1) + 1)
            confidences += np.exp(found.log_probs[:, 0].numpy() / [*divisors]).tolist()
        loss = math.fsum(map(float, losses)) / tokens
        by_tag: dict[str, list[tuple[str, str, str, float]]] = {}
        for (_, _, (source, reference)), output, confidence in zip(rows, outputs, confidences, strict=True):
            tag = untagged(source)[0] if len(self._directions) > 1 else next(iter(self._directions), "")
            by_tag.setdefault(tag, []).append((source, reference, output, confidence))
        each = {
            self._directions.get(tag) or tag or "?": self._measures(
                corpus, tag, *map(list, zip(*own, strict=True))
            )
            for tag, own in sorted(by_tag.items())
        }
        means = {name: fmean(one[name] for one in each.values()) for name in next(iter(each.values()))}
        scores = {"loss": loss, "perplexity": math.exp(min(loss, 100)), **means}
        return scores | ({"directions": each} if corpus is None and len(self._directions) > 1 else {})

    def _measures(self, corpus: str | None, tag: str, *columns: list[Any]) -> dict[str, float]:
        sources, references, outputs, confidences = columns
        self._judged[corpus, tag] = np.array(
            [confidences, [*map(Indel.normalized_similarity, outputs, references)]]
        )
        bleu = bleu_with(choose_tokenizer(references, spell_single_words=True))
        scores = {"bleu": bleu.corpus_score(outputs, [references]).score}
        if corpus is None and self._conventions.task.measure == "word_error_rate":
            errors = WordErrors(sources, outputs, references, self._conventions.target)
            scores |= {name: measure.value for name, measure in errors.measures().items()}
        return scores

    def with_thresholds(self, conventions: Conventions) -> Conventions:
        """With the `unsure_below` that the last validation gives for each direction."""
        if conventions.directions:
            own = (
                replace(one, conventions=one.conventions and self.with_thresholds(one.conventions))
                for one in conventions.directions
            )
            return replace(conventions, directions=tuple(own))
        return replace(
            conventions, unsure_below=self._unsure_below(conventions.tag) or conventions.unsure_below
        )

    def _unsure_below(self, tag: str) -> float | None:
        """The confidence that few of the better half of the last translations lack, if there were enough."""
        own = (judged for (_, other), judged in self._judged.items() if other == tag)
        confidence, likeness = np.concatenate([np.zeros((2, 0)), *own], 1)
        wrong = confidence[likeness < 1]
        if len(confidence) < _FEWEST_JUDGED or len(wrong) < _FEWEST_WRONG:
            return None
        doubting_few = np.quantile(confidence[likeness >= np.median(likeness)], _FALSE_ALARMS)
        # A model that is nearly always right needs no more than catches its few mistakes.
        return round(float(min(doubting_few, np.quantile(wrong, 1 - _MISSES))), 4)

    def _total_loss(self, source_ids: tf.Tensor, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(token_losses(self.model((source_ids, inputs)), outputs))
