"""Keras callbacks in the training loop. To them an update is a batch, and a validation ends an epoch."""

import zlib
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import keras

from keras_s2s.artifacts.weights import Arrays, named_variables
from keras_s2s.errors import UserError, named
from keras_s2s.model import Seq2Seq
from keras_s2s.trainer.state import RunState, Validation

_SCHEDULE = "the budget sets the rate; see training.learning_rate and training.decay_share"
_UNFIT = {
    keras.callbacks.LearningRateScheduler: _SCHEDULE,
    keras.callbacks.ReduceLROnPlateau: _SCHEDULE,
    keras.callbacks.SwapEMAWeights: "it validates averaged weights already",
    keras.callbacks.BackupAndRestore: "the same call resumes a run already",
    keras.callbacks.ProgbarLogger: "it has a progress bar of its own",
}


def checked(given: Any) -> list[keras.callbacks.Callback]:
    """One callback or several, as a list."""
    callbacks = list(given) if isinstance(given, Iterable) else [given]
    for callback in callbacks:
        if not isinstance(callback, keras.callbacks.Callback):
            raise UserError(
                f"{named('callbacks')} takes instances of keras.callbacks.Callback, not {callback!r}; "
                "wrap a function in keras.callbacks.LambdaCallback"
            )
        for kind, reason in _UNFIT.items():
            if isinstance(callback, kind):
                raise UserError(f"`train` cannot use {kind.__name__}, as {reason}; `model.fit` can")
    return callbacks


class Callbacks:
    """`model` is the one that is validated, so a callback saves and restores the weights that were scored."""

    def __init__(
        self, callbacks: Sequence[keras.callbacks.Callback], model: Seq2Seq, state: RunState, epochs: int
    ) -> None:
        self.given, self._model, self._state = callbacks, model, state
        self.decide_when_to_stop = any(isinstance(one, keras.callbacks.EarlyStopping) for one in callbacks)
        model.stop_training = False
        # As much of an optimiser as callbacks read.
        model.optimizer = SimpleNamespace(iterations=state.step, learning_rate=0.0)
        for callback in callbacks:
            # Keras knows which way is better only for the loss and for a compiled model's metrics.
            if getattr(callback, "mode", None) == "auto" and hasattr(callback, "monitor"):
                callback.mode = "max" if callback.monitor.endswith("bleu") else "min"
        self._all = keras.callbacks.CallbackList(
            list(callbacks), model=model, epochs=epochs, steps=None, verbose=0
        )
        self._epoch, self._batch = len(state.validations), 0
        self._logs: dict[str, float] = {}
        self._validations: dict[int, Validation] = {}  # by the checksum of their weights

    @property
    def want_to_stop(self) -> bool:
        return bool(self._model.stop_training)

    def begin(self, weights: Arrays) -> None:
        self._assign(weights)
        self._all.on_train_begin()

    def before_update(self) -> None:
        if self._batch == 0:
            self._all.on_epoch_begin(self._epoch)
        self._all.on_train_batch_begin(self._batch)

    def after_update(self, learning_rate: float) -> None:
        self._model.optimizer.iterations = self._state.step
        self._model.optimizer.learning_rate = learning_rate
        self._all.on_train_batch_end(self._batch, {"loss": self._state.train_loss})
        self._batch += 1

    def before_validation(self) -> None:
        self._all.on_test_begin()

    def after_validation(self, result: Validation, weights: Arrays) -> None:
        self._validations[_checksum(weights)] = result
        scores = result.scores()
        self._all.on_test_end(scores)
        self._logs = {
            "loss": result.train_loss or 0.0,
            **{f"val_{name}": value for name, value in scores.items()},
            "learning_rate": self._model.optimizer.learning_rate,
            "step": result.step,
        }
        self._all.on_epoch_end(self._epoch, self._logs)
        self._epoch, self._batch = self._epoch + 1, 0

    def end(self, best: Arrays) -> tuple[Arrays, Validation | None] | None:
        """Any weights that a callback put in place of the `best` ones, with their validation, if any."""
        self._assign(best)
        self._all.on_train_end(self._logs)
        weights = {name: variable.numpy() for name, variable in named_variables(self._model).items()}
        if _checksum(weights) == _checksum(best):
            return None
        return weights, self._validations.get(_checksum(weights))

    def _assign(self, weights: Arrays) -> None:
        self._model.set_weights([weights[name] for name in named_variables(self._model)])


def _checksum(weights: Arrays) -> int:
    return zlib.crc32(b"".join(weights[name].tobytes() for name in sorted(weights)))
