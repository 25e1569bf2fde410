"""The gradient of one update: several batches, on one or more devices, summed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_s2s.artifacts.weights import named_variables
from keras_s2s.config import TrainingConfig
from keras_s2s.model import Seq2Seq
from keras_s2s.model.training_ops import forgetting_custom_gradients
from keras_s2s.tokens import END, UNK
from keras_s2s.trainer.cluster import Cluster
from keras_s2s.trainer.data.batching import BATCH_RANKS, Batch
from keras_s2s.trainer.loss import Candidates, draw_candidates, projected_loss
from keras_s2s.trainer.rehearsal import Rehearsal

_BATCH = Batch(*(tf.TensorSpec([None] * rank, tf.int32) for rank in BATCH_RANKS))
_SCALAR = tf.TensorSpec([], tf.float32)


class Sums(NamedTuple):
    """Sums over target tokens. They are divided only after the all-reduce, by the global token count."""

    gradients: dict[str, tf.Tensor]
    loss: tf.Tensor
    tokens: tf.Tensor


class _Noise(NamedTuple):
    """What is drawn for a batch. XLA would take longer to compile the drawing than it could ever save."""

    seeds: tf.Tensor  # [generators + 1, 2]: for each dropout layer, and for rehearsal
    chances: tf.Tensor  # [2,B,T], from 0 to 1: for scheduled sampling, and for word dropout
    candidates: Candidates | tuple[()]


class GradientStep:
    """Call it with `batches_per_update` batches, the same on every worker; each device takes its share.

    `target_counts` [V] says how common each piece is in the targets, which guides `training.negatives`.
    """

    def __init__(
        self,
        model: Seq2Seq,
        training: TrainingConfig,
        cluster: Cluster,
        lanes: int,
        target_counts: np.ndarray | None = None,
        rehearsal: Rehearsal | None = None,
    ) -> None:
        self._rehearsal = rehearsal
        self._target_counts = np.zeros(model.vocab_size) if target_counts is None else target_counts
        self._model, self._training, self._cluster, self._lanes = model, training, cluster, lanes
        self._weights = named_variables(model)
        self.batches_per_update = (training.accumulate or 1) * cluster.replicas
        weights = {name: tf.TensorSpec(weight.shape) for name, weight in self._weights.items()}
        draw = tf.function(
            self._draw, input_signature=[_BATCH, tf.TensorSpec([2], tf.int64)], autograph=False
        )
        self._noise = draw.get_concrete_function()
        noise = tf.nest.map_structure(tf.TensorSpec.from_tensor, self._noise.structured_outputs)
        with forgetting_custom_gradients():
            self._of_batch = tf.function(
                self._sums_of_batch,
                input_signature=[weights, _BATCH, noise, _SCALAR, _SCALAR],
                jit_compile=training.jit == "on",
                autograph=False,
            ).get_concrete_function()
        signature = [[_BATCH] * self.batches_per_update, tf.TensorSpec([], tf.int64), _SCALAR, _SCALAR]
        of_update = tf.function(self._sums_of_update, input_signature=signature, autograph=False)
        self._of_update = of_update.get_concrete_function()

    def __call__(
        self, batches: Sequence[Batch], step: int, progress: float, loss_scale: float = 1.0
    ) -> tuple[Sums, float]:
        """The sums, and the norm of their gradients, which are `loss_scale` times too large."""
        scalars = tf.constant(step, tf.int64), tf.constant(float(progress)), tf.constant(float(loss_scale))
        sums, norm = self._cluster.together(self._of_update, list(batches), *scalars)
        return sums, float(norm)

    def _sums_of_update(
        self, batches: list[Batch], step: tf.Tensor, progress: tf.Tensor, loss_scale: tf.Tensor
    ) -> tuple[Sums, tf.Tensor]:
        strategy = self._cluster.strategy
        weights = {name: tf.convert_to_tensor(weight.value) for name, weight in self._weights.items()}
        # Noise depends only on the batch's number in the run, so there is no random state to save.
        first, run_seed = step * len(batches), tf.constant(self._training.seed, tf.int64)
        seeded = [(batch, tf.stack([run_seed, first + index])) for index, batch in enumerate(batches)]

        def on_replica(share: list[tuple[Batch, tf.Tensor]]) -> Sums:
            total: list[Sums] = []
            for start in range(0, len(share), self._lanes):
                # The batches of a group run side by side. Groups take turns, which bounds the memory.
                with tf.control_dependencies(tf.nest.flatten(total)):
                    group = share[start : start + self._lanes]
                    sums = [
                        self._of_batch(weights, batch, self._noise(batch, seed), progress, loss_scale)
                        for batch, seed in group
                    ]
                total = [tf.nest.map_structure(lambda *parts: tf.add_n(parts), *total, *sums)]
            return tf.distribute.get_replica_context().all_reduce("SUM", total[0])

        shares = strategy.experimental_distribute_values_from_function(
            lambda context: seeded[context.replica_id_in_sync_group :: self._cluster.replicas]
        )
        sums = strategy.experimental_local_results(strategy.run(on_replica, (shares,)))[0]
        return sums, tf.linalg.global_norm(list(sums.gradients.values()))

    def _draw(self, batch: Batch, seed: tf.Tensor) -> _Noise:
        generators = len(self._model.non_trainable_variables)
        *seeds, first, second = tf.unstack(tf.random.split(seed, generators + 3))
        chances = tf.random.stateless_uniform([2, *tf.unstack(tf.shape(batch.target_inputs))], first)
        if not (negatives := self._training.negatives):
            return _Noise(tf.stack(seeds), chances, ())
        copyable = None if self._model.copier is None else batch.source_ids
        candidates = draw_candidates(batch.labels, self._target_counts, negatives, second, copyable)
        return _Noise(tf.stack(seeds), chances, candidates)

    def _sums_of_batch(
        self,
        weights: dict[str, Any],
        batch: Batch,
        noise: _Noise,
        progress: tf.Tensor,
        loss_scale: tf.Tensor,
    ) -> Sums:
        """A pure function: one that wrote to a variable would take a lock, and could not run side by side."""
        generators = self._model.non_trainable_variables
        *layer_seeds, rehearsal_seed = tf.unstack(noise.seeds)
        values = [(self._weights[name], weight) for name, weight in weights.items()]
        values += [
            (state, tf.cast(seed, state.dtype)) for state, seed in zip(generators, layer_seeds, strict=True)
        ]
        tokens, drift = tf.math.count_nonzero(batch.labels, dtype=tf.float32), None
        if self._rehearsal:
            parent = [(self._weights[name], weight) for name, weight in self._rehearsal.parent.items()]
            with keras.StatelessScope(parent):
                drift = self._rehearsal.draw(self._model, rehearsal_seed)
        with keras.StatelessScope(values):
            target_inputs = self._noisy_inputs(batch, noise.chances, progress)
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(weights)
                features = self._model.features(batch.source_ids, target_inputs, training=True)
                features = tf.gather(tf.reshape(features, [-1, features.shape[-1]]), batch.positions)
                loss = self._loss(features, batch.labels, noise.candidates)
                total = loss + self._training.rehearsal * tokens * drift() if drift else loss
            gradients = tape.gradient(total, weights, loss_scale, unconnected_gradients="zero")
        dense = {name: tf.convert_to_tensor(gradient) for name, gradient in gradients.items()}
        return Sums(dense, loss, tokens)

    def _loss(self, features: tf.Tensor, labels: tf.Tensor, candidates: Candidates | tuple[()]) -> tf.Tensor:
        projection, multiples = self._model.projection(), None
        if candidates:
            ids, multiples, labels = candidates
            projection = projection.only(ids)
        return projected_loss(features, *projection, labels, self._training.label_smoothing, multiples)

    def _noisy_inputs(self, batch: Batch, chances: tf.Tensor, progress: tf.Tensor) -> tf.Tensor:
        inputs = batch.target_inputs
        if rate := self._training.scheduled_sampling:
            # The two-pass form (Mihaylova and Martins, 2019): one whole-sequence pass makes all the guesses.
            guesses = tf.argmax(self._model((batch.source_ids, inputs)), -1, tf.int32)
            inputs = _replaced(inputs, tf.roll(guesses, 1, axis=1), chances[0] < rate * progress)
        if hidden := self._training.word_dropout:
            inputs = _replaced(inputs, UNK, chances[1] < hidden)
        return inputs


def _replaced(ids: tf.Tensor, others: tf.Tensor | int, chosen: tf.Tensor) -> tf.Tensor:
    return tf.where(chosen & (ids > END), others, ids)
