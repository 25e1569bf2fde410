"""The bare recurrent layer that the encoder and the decoder are made of."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.basics import Shape, affine, require_choice
from keras_s2s.model.training_ops import is_compiling
from keras_s2s.model.training_scan import gru_for_training

_STOCK = {"gru": keras.layers.GRU, "lstm": keras.layers.LSTM, "rnn": keras.layers.SimpleRNN}

# Runs a layer over [B,T,D] from a state, or None for zeros. The ONNX export has one that emits its operators.
Runner = Callable[["Recurrent", tf.Tensor, tf.Tensor | None], tf.Tensor]
_runner: ContextVar[Runner | None] = ContextVar("runner", default=None)


@contextlib.contextmanager
def running_layers_by(run: Runner | None) -> Iterator[None]:
    """Within this, calling a `Recurrent` calls `run`, even from code that knows of no runner."""
    token = _runner.set(run)
    try:
        yield
    finally:
        _runner.reset(token)


@keras.saving.register_keras_serializable("keras_s2s")
class Recurrent(keras.layers.Layer):
    """A GRU (Cho et al., 2014), an LSTM or a plain tanh cell, run forwards over [B,T,D] to give [B,T,units].

    The weights belong to a stock Keras layer, which trains them on a GPU through cuDNN. Everywhere else
    they are run by a scan that projects all inputs in one product, so no export holds a cuDNN operation.
    There is no mask: padding is on the right, where it cannot reach a real position.

    A state is one tensor. An LSTM's is twice as wide as the others': its output, and then its memory cells.

    Args:
        units: The size of each output.
        cell: "gru", "lstm", or "rnn" for a plain tanh cell.
        **kwargs: Passed to `keras.layers.Layer`.

    Example:
        >>> Recurrent(units=8)(tf.ones([1, 5, 4])).shape
        TensorShape([1, 5, 8])
    """

    def __init__(self, units: int, cell: str = "gru", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.supports_masking = True
        self.cell = require_choice("cell", cell, tuple(_STOCK))
        self.stock = _STOCK[cell](units, return_sequences=True, name=cell, dtype=self.dtype_policy)

    def build(self, inputs_shape: Shape) -> None:
        self.stock.build((None, None, inputs_shape[-1]))

    def call(
        self, inputs: tf.Tensor, initial_state: tf.Tensor | None = None, training: bool = False
    ) -> tf.Tensor:
        if run := _runner.get():
            with running_layers_by(None):
                return run(self, inputs, initial_state)
        if initial_state is None:
            initial_state = self.first_state(tf.zeros([tf.shape(inputs)[0], self.units], inputs.dtype))
        if training and tf.config.list_logical_devices("GPU") and not is_compiling():
            return self.stock(inputs, initial_state=self.state_parts(initial_state), training=True)
        steps, cell = tf.transpose(inputs, [1, 0, 2]), self.stock.cell
        if training and self.cell == "gru":
            states = gru_for_training(steps, initial_state, cell.kernel, cell.recurrent_kernel, cell.bias)
        else:
            projected, weights = self.project(steps), self._recurrent_weights()  # [T,B,gates]
            states = _scan(lambda step, state: self._advance(step, state, weights), projected, initial_state)
        return tf.transpose(self.state_parts(states)[0], [1, 0, 2])

    def first_state(self, values: tf.Tensor) -> tf.Tensor:
        """The state whose every part is `values` [...,units]."""
        return tf.concat([values, values], -1) if self.cell == "lstm" else values

    def state_parts(self, state: tf.Tensor) -> list[tf.Tensor]:
        """The output [...,units] and, for an LSTM, the memory cells."""
        return tf.split(state, 2, axis=-1) if self.cell == "lstm" else [state]

    def project(self, inputs: tf.Tensor) -> tf.Tensor:
        """The part of every gate that does not depend on the state."""
        cell = self.stock.cell
        bias = tf.cast(cell.bias, inputs.dtype)
        return affine(inputs, tf.cast(cell.kernel, inputs.dtype), bias[0] if self.cell == "gru" else bias)

    def step(self, inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """The next state, from one input [...,D] for each."""
        return self._advance(self.project(inputs), state, self._recurrent_weights())

    def _recurrent_weights(self) -> list[tf.Tensor]:
        cell = self.stock.cell
        weights = [cell.recurrent_kernel, cell.bias[1]] if self.cell == "gru" else [cell.recurrent_kernel]
        return [tf.cast(weight, self.compute_dtype) for weight in weights]

    def _advance(self, projected: tf.Tensor, state: tf.Tensor, weights: list[tf.Tensor]) -> tf.Tensor:
        if self.cell == "gru":
            return _gru_step(projected, state, *weights)
        if self.cell == "lstm":
            return _lstm_step(projected, *self.state_parts(state), *weights)
        return tf.tanh(projected + affine(state, weights[0], None))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "cell": self.cell}


def _gru_step(projected: tf.Tensor, state: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """The next state. Gates are in Keras's order."""
    input_update, input_reset, input_candidate = tf.split(projected, 3, axis=-1)
    state_update, state_reset, state_candidate = tf.split(affine(state, kernel, bias), 3, axis=-1)
    update = tf.sigmoid(input_update + state_update)
    reset = tf.sigmoid(input_reset + state_reset)
    candidate = tf.tanh(input_candidate + reset * state_candidate)
    return candidate + update * (state - candidate)


def _lstm_step(projected: tf.Tensor, output: tf.Tensor, cells: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """The next state (Hochreiter and Schmidhuber, 1997). Gates are in Keras's order."""
    write, keep, candidate, read = tf.split(projected + affine(output, kernel, None), 4, axis=-1)
    cells = tf.sigmoid(keep) * cells + tf.sigmoid(write) * tf.tanh(candidate)
    return tf.concat([tf.sigmoid(read) * tf.tanh(cells), cells], -1)


def _scan(
    advance: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], steps: tf.Tensor, state: tf.Tensor
) -> tf.Tensor:
    """All states [T,B,...]. Unlike `tf.scan`, it takes T = 0."""
    length = tf.shape(steps)[0]
    states = tf.TensorArray(state.dtype, size=length + 1, element_shape=state.shape).write(0, state)

    def body(time: tf.Tensor, state: tf.Tensor, states: tf.TensorArray) -> tuple[Any, ...]:
        state = advance(steps[time], state)
        return time + 1, state, states.write(time + 1, state)

    loop = tf.while_loop(lambda time, *_: time < length, body, (0, state, states), maximum_iterations=length)
    return loop[2].stack()[1:]
