"""The training loop: update, validate and save until the budget is spent."""

import json
import logging
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from keras_s2s.artifacts.files import write_whole
from keras_s2s.artifacts.run_folder import HISTORY, LOGS, RunFolder, build_model
from keras_s2s.artifacts.weights import Arrays, assign_weights, named_variables
from keras_s2s.errors import RunError
from keras_s2s.trainer.callbacks import Callbacks
from keras_s2s.trainer.checkpoints import Checkpoint, save_checkpoint
from keras_s2s.trainer.cluster import Cluster
from keras_s2s.trainer.data.batching import Batch, BatchStream
from keras_s2s.trainer.optimizer import Optimizer
from keras_s2s.trainer.planning.fine_tuning import PREFIX
from keras_s2s.trainer.planning.plan import Plan
from keras_s2s.trainer.rehearsal import Rehearsal
from keras_s2s.trainer.reporting import Reporter
from keras_s2s.trainer.state import TrainingResult, Validation, budget_spent, learning_rate
from keras_s2s.trainer.step import GradientStep
from keras_s2s.trainer.validation import Validator

logger = logging.getLogger(__name__)

# In float16 the loss is scaled so that small gradients survive: halved on overflow, doubled now and then.
_STEPS_BETWEEN_DOUBLINGS = 200
_LEAST_LOSS_SCALE = 2.0**-10
_SHARE_OF_UNSEEN_PIECES = 0.1


def _log_priors(counts: np.ndarray) -> np.ndarray:
    """An output bias that already knows the common pieces, which the first updates would have to learn."""
    logs = np.log(counts / counts.sum() + _SHARE_OF_UNSEEN_PIECES / len(counts))
    return (logs - logs.mean()).astype(np.float32)


class TrainingLoop:
    def __init__(
        self,
        run: RunFolder,
        plan: Plan,
        checkpoint: Checkpoint,
        cluster: Cluster,
        started_at: float,
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> None:
        manifest, tokenizer, data, (state, arrays) = plan.manifest, plan.tokenizer, plan.data, checkpoint
        config = manifest.config
        self._run, self._cluster, self._state = run, cluster, state
        self._training = training = config.training
        self._clock_zero = started_at - state.seconds

        keras.utils.set_random_seed(training.seed)
        policy = "float32" if training.precision == "float32" else f"mixed_{training.precision}"
        model = build_model(config, tokenizer.size, policy)
        if not arrays:
            model.embedding.bias.assign(_log_priors(plan.target_counts))
        elif state.step == 0:
            weights = {name: arrays[name] for name in named_variables(model) if name in arrays}
            assign_weights(model, weights, run.path)
        self._rehearsal = Rehearsal(arrays, manifest, tokenizer) if training.rehearsal else None
        anchors = self._rehearsal.parent if self._rehearsal else None
        self._optimizer = Optimizer(named_variables(model), training, anchors)
        self._optimizer.restore({name: arrays[name] for name in arrays if not name.startswith(PREFIX)})
        self._gradients = GradientStep(
            model, training, cluster, plan.lanes, plan.target_counts, self._rehearsal
        )

        self._stream = BatchStream(
            data,
            tokenizer,
            plan.buckets,
            seed=training.seed,
            fixed_shapes=training.jit == "on",
            subword_sampling=training.subword_sampling or 0.0,
            augment=plan.augment,
        )
        # Only the chief validates, and calls back.
        self._validator, self._also_valid = Validator(plan), list(data.also_valid)
        if cluster.is_chief and manifest.fine_tuned and state.step == 0:
            parent = self._optimizer.averaged_weights()
            state.parent = Validation(step=0, minutes=0, **self._validator(parent))
            logger.info("the parent's validation: %s", state.parent.describe())
            state.parent_bleu = {name: self._validator(parent, name)["bleu"] for name in self._also_valid}
        callbacks = callbacks if cluster.is_chief else ()
        self._callbacks = Callbacks(callbacks, self._validator.model, state, training.validations or 1)
        self._patience = 0 if self._callbacks.decide_when_to_stop else training.patience
        self._reporter = Reporter(run.path / LOGS, state, plan.epoch_tokens, shown=cluster.is_chief)
        dropout = config.model.dropout or 0
        size = f"{model.count_params():,} weights, {tokenizer.size:,} pieces, dropout {dropout:g}"
        update = f"{self._gradients.batches_per_update} x {training.batch_tokens} tokens an update"
        compiled = ", compiled with XLA" if training.jit == "on" else ""
        logger.info("%s; %s; %s%s", size, update, training.precision, compiled)

    def run(self) -> TrainingResult:
        state = self._state
        batches = iter(self._stream.dataset(state.window, state.batch_in_window))
        with StopRequest() as stop, self._reporter:
            if state.step == 0:
                self._save()
            self._callbacks.begin(self._optimizer.averaged_weights())
            saved_at, stopped_by = time.monotonic(), 0
            while state.progress < 1 and not state.stopped_early and not stopped_by:
                validations_before = self._validations_due()
                self._update(batches)
                validating = self._validations_due() > validations_before or self._callbacks.want_to_stop
                if validating:
                    self._validate()
                number, stopped_early = self._cluster.greatest([stop.number, state.stopped_early])
                stopped_by, state.stopped_early = int(number), bool(stopped_early)
                is_due = time.monotonic() - saved_at >= self._training.checkpoint_seconds
                if validating or stopped_by or is_due:
                    self._save()
                    saved_at = time.monotonic()
        self._end_callbacks()
        if state.parent and state.kept and state.kept.quality < state.parent.quality:
            logger.warning(
                "the kept weights (%s) validate worse than the parent's (%s); keep the parent, or train "
                "again with a lower training.learning_rate",
                *(state.kept.describe(), state.parent.describe()),
            )
        if state.stopped_early and self._callbacks.want_to_stop:
            logger.info("stopping early, as a callback asked")
        elif state.stopped_early:
            logger.info("stopping early: no gain in the last %d validations", self._patience)
        elif stopped_by and state.progress < 1:
            name = signal.Signals(stopped_by).name
            logger.warning("stopped by %s and saved at step %d; the same command resumes", name, state.step)
            return TrainingResult.of(self._run.path, state, stopped_by)
        return TrainingResult.of(self._run.path, state)

    def _update(self, batches: Iterator[tuple[Any, Any, Batch]]) -> None:
        self._callbacks.before_update()
        state, began = self._state, time.monotonic()
        places = [next(batches) for _ in range(self._gradients.batches_per_update)]
        group, (window, number, _) = [batch for _, _, batch in places], places[-1]
        sums, norm = self._gradients(group, state.step, state.progress, state.loss_scale)
        while not math.isfinite(norm + float(sums.loss)):
            if self._training.precision != "float16" or state.loss_scale <= _LEAST_LOSS_SCALE:
                raise self._diverged()
            state.loss_scale /= 2
            sums, norm = self._gradients(group, state.step, state.progress, state.loss_scale)
        tokens, rate = float(sums.tokens), learning_rate(self._training, state.step, state.progress)
        divisor = tokens * state.loss_scale
        self._optimizer.update(sums.gradients, norm, divisor, rate, state.step + 1)

        now = time.monotonic()
        state.step += 1
        state.tokens += int(tokens)
        state.recent_loss += float(sums.loss)
        state.recent_tokens += tokens
        state.window, state.batch_in_window = int(window), int(number) + 1
        if self._training.precision == "float16" and state.step % _STEPS_BETWEEN_DOUBLINGS == 0:
            state.loss_scale *= 2
        state.seconds = now - self._clock_zero
        state.update_seconds += now - began
        if state.step == 1:
            state.setup_seconds = state.seconds
        (state.progress,) = self._cluster.greatest([max(state.progress, budget_spent(self._training, state))])
        self._reporter.update(float(sums.loss), tokens, now - began, rate, norm / divisor)
        self._callbacks.after_update(rate)

    def _validations_due(self) -> int:
        return math.floor(self._state.progress * (self._training.validations or 1))

    def _validate(self) -> None:
        if not self._cluster.is_chief:
            return
        self._callbacks.before_validation()
        state, began = self._state, time.monotonic()
        weights = self._optimizer.averaged_weights()
        result = self._scored(weights)
        state.validation_seconds = time.monotonic() - began
        kept = state.record(result)
        if kept:
            self._keep(weights)
        write_whole(self._run.path / HISTORY, json.dumps(state.history(), indent=2).encode())
        self._reporter.validated(result, kept)
        with self._reporter.paused():
            self._callbacks.after_validation(result, weights)
        out_of_patience = 0 < self._patience <= state.validations_without_gain()
        state.stopped_early = state.progress < 1 and (out_of_patience or self._callbacks.want_to_stop)

    def _keep(self, weights: Arrays) -> None:
        """With the threshold of doubt that their validation gives."""
        self._run.save_weights(weights)
        manifest = self._run.manifest
        if manifest.conventions:
            conventions = self._validator.with_thresholds(manifest.conventions)
            self._run.save_manifest(manifest.model_copy(update={"conventions": conventions}))

    def _scored(self, weights: Arrays) -> Validation:
        state, scores = self._state, self._validator(weights)
        if not math.isfinite(scores["loss"]):
            raise self._diverged()
        also = {name: self._validator(weights, name) for name in self._also_valid}
        for name in also.keys() & state.parent_bleu.keys():
            also[name]["parent_bleu"] = state.parent_bleu[name]
        scores |= {"step": state.step, "minutes": state.seconds / 60, "train_loss": state.train_loss}
        return Validation(**scores, also_valid=also or None)

    def _end_callbacks(self) -> None:
        """The run keeps the weights that they leave in the model, as with `restore_best_weights`."""
        if self._callbacks.given and (chosen := self._callbacks.end(self._run.load_weights())):
            weights, validation = chosen
            self._state.kept = validation or self._scored(weights)
            self._run.save_weights(weights)
            self._save()

    def _save(self) -> None:
        if not self._cluster.is_chief:
            return
        state, arrays = self._state, self._optimizer.arrays()
        arrays |= self._rehearsal.arrays if self._rehearsal else {}
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise self._diverged()
        state.seconds = time.monotonic() - self._clock_zero
        save_checkpoint(self._run.path, Checkpoint(state, arrays))
        if state.step and not state.kept:
            self._run.save_weights(self._optimizer.averaged_weights())

    def _diverged(self) -> RunError:
        return RunError(
            f"the loss became NaN or infinite after step {self._state.step}; the last checkpoint is intact, "
            "and the same command with a lower training.learning_rate resumes from it"
        )


class StopRequest:
    """While it is entered, `number` is the signal received, or 0. A second Ctrl-C interrupts at once."""

    def __init__(self) -> None:
        self.number = 0
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "StopRequest":
        # Python lets only the main thread handle signals.
        if threading.current_thread() is threading.main_thread():
            self._previous = {n: signal.signal(n, self._receive) for n in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _receive(self, number: int, _: object) -> None:
        if self.number == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.number = number
