"""Score a set of weights on the validation pairs."""

import copy
import math

import tensorflow as tf

from keras_s2s.artifacts.run_folder import Manifest, build_model
from keras_s2s.artifacts.weights import Arrays, named_variables
from keras_s2s.corpora import Pair
from keras_s2s.errors import UserError
from keras_s2s.evaluation.metrics import bleu_with, choose_tokenizer
from keras_s2s.evaluation.word_errors import WordErrors
from keras_s2s.inference import Inference
from keras_s2s.tokenizer.padding import padded
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, START
from keras_s2s.trainer.loss import token_losses

_BATCH_TOKENS = 2000
_IDS = tf.TensorSpec([None, None], tf.int32)


class Validator:
    def __init__(self, manifest: Manifest, tokenizer: Tokenizer, pairs: list[Pair]) -> None:
        self._max_tokens = max_tokens = manifest.config.model.max_tokens
        self._tokenizer, self._task = tokenizer, manifest.conventions
        self.model = build_model(manifest.config, tokenizer.size)
        inference = Inference(self.model, tokenizer.banned_ids, manifest.length_ratio, max_tokens)
        self._search = tf.function(
            lambda source_ids: inference.plain_search(source_ids, 1), input_signature=[_IDS], autograph=False
        )
        self._loss = tf.function(self._total_loss, input_signature=[_IDS] * 3, autograph=False)
        self._take(pairs)

    def on(self, pairs: list[Pair]) -> "Validator":
        """One for other pairs, which shares this one's model and graphs."""
        other = copy.copy(self)
        other._take(pairs)
        return other

    def _take(self, pairs: list[Pair]) -> None:
        tokenizer, max_tokens = self._tokenizer, self._max_tokens
        encoded = zip(*map(tokenizer.encode, zip(*pairs, strict=True)), pairs, strict=True)
        rows = sorted(
            (row for row in encoded if max(len(row[0]), len(row[1])) <= max_tokens),
            key=lambda row: len(row[0]),
        )
        if not rows:
            raise UserError(f"no validation pair fits in model.max_tokens ({max_tokens}); raise it")
        self._tokens = sum(len(target) + 1 for _, target, _ in rows)
        size = max(1, _BATCH_TOKENS * len(rows) // self._tokens)
        self._batches = [
            (
                padded([source for source, _, _ in batch]),
                padded([[START, *target] for _, target, _ in batch]),
                padded([[*target, END] for _, target, _ in batch]),
            )
            for batch in (rows[start : start + size] for start in range(0, len(rows), size))
        ]
        self._sources = [pair[0] for _, _, pair in rows]
        self._references = [pair[1] for _, _, pair in rows]
        self._bleu = bleu_with(choose_tokenizer(self._references, spell_single_words=True))

    def __call__(self, weights: Arrays) -> tuple[float, ...]:
        """The loss a token and BLEU, then for a word-level task the word and symbol error rates.

        The search is greedy: it ranks weights as a beam does, for less.
        """
        for name, variable in named_variables(self.model).items():
            variable.assign(weights[name])
        loss = math.fsum(float(self._loss(*batch)) for batch in self._batches) / self._tokens
        translations = []
        for source_ids, _, _ in self._batches:
            found = self._search(source_ids)
            translations += self._tokenizer.decode(found.target_ids[:, 0].numpy())
        bleu = self._bleu.corpus_score(translations, [self._references]).score
        if not (self._task and self._task.word_level):
            return loss, bleu
        errors = WordErrors(self._sources, translations, self._references, self._task.target)
        return loss, bleu, *(measure.value for measure in errors.measures().values())

    def _total_loss(self, source_ids: tf.Tensor, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(token_losses(self.model((source_ids, inputs)), outputs))
