"""The bare recurrent layer that the encoder and the decoder are made of."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.basics import Shape, affine, require_choice

CELLS = ("gru", "rnn")


@keras.saving.register_keras_serializable("keras_s2s")
class Recurrent(keras.layers.Layer):
    """A GRU (Cho et al., 2014) or a plain tanh cell, run forwards over [B,T,D] to give [B,T,units].

    The weights belong to a stock Keras layer, which trains them on a GPU through cuDNN. Everywhere else
    they are run by a scan that projects all inputs in one product, so no export holds a cuDNN operation.
    There is no mask: padding is on the right, where it cannot reach a real position.
    """

    def __init__(self, units: int, cell: str = "gru", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.supports_masking = True
        self.cell = require_choice("cell", cell, CELLS)
        stock = keras.layers.GRU if cell == "gru" else keras.layers.SimpleRNN
        self.stock = stock(units, return_sequences=True, name=cell, dtype=self.dtype_policy)

    def build(self, inputs_shape: Shape) -> None:
        self.stock.build((None, None, inputs_shape[-1]))

    def call(
        self, inputs: tf.Tensor, initial_state: tf.Tensor | None = None, training: bool = False
    ) -> tf.Tensor:
        if initial_state is None:
            initial_state = tf.zeros([tf.shape(inputs)[0], self.units], inputs.dtype)
        if training and tf.config.list_logical_devices("GPU"):
            return self.stock(inputs, initial_state=[initial_state], training=True)
        projected = self.project(tf.transpose(inputs, [1, 0, 2]))  # [T,B,gates]
        weights = self._recurrent_weights()
        if training and self.cell == "gru":
            states = _gru_scan_for_training(projected, initial_state, *weights)
        else:
            states = _scan(lambda step, state: self._advance(step, state, weights), projected, initial_state)
        return tf.transpose(states, [1, 0, 2])

    def project(self, inputs: tf.Tensor) -> tf.Tensor:
        """The part of every gate that does not depend on the state."""
        cell = self.stock.cell
        bias = tf.cast(cell.bias, inputs.dtype)
        return affine(inputs, tf.cast(cell.kernel, inputs.dtype), bias[0] if self.cell == "gru" else bias)

    def step(self, inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """The next state [...,units], from one input [...,D] for each."""
        return self._advance(self.project(inputs), state, self._recurrent_weights())

    def _recurrent_weights(self) -> list[tf.Tensor]:
        cell = self.stock.cell
        weights = [cell.recurrent_kernel, cell.bias[1]] if self.cell == "gru" else [cell.recurrent_kernel]
        return [tf.cast(weight, self.compute_dtype) for weight in weights]

    def _advance(self, projected: tf.Tensor, state: tf.Tensor, weights: list[tf.Tensor]) -> tf.Tensor:
        if self.cell == "gru":
            return _gru_step(projected, state, *weights)[0]
        return tf.tanh(projected + affine(state, weights[0], None))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "cell": self.cell}


def _gru_step(
    projected: tf.Tensor, state: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> tuple[tf.Tensor, ...]:
    """The next state, then the values that its gradient needs. Gates are in Keras's order."""
    input_update, input_reset, input_candidate = tf.split(projected, 3, axis=-1)
    state_update, state_reset, state_candidate = tf.split(affine(state, kernel, bias), 3, axis=-1)
    update = tf.sigmoid(input_update + state_update)
    reset = tf.sigmoid(input_reset + state_reset)
    candidate = tf.tanh(input_candidate + reset * state_candidate)
    return candidate + update * (state - candidate), update, reset, candidate, state_candidate


def _scan(
    advance: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], steps: tf.Tensor, state: tf.Tensor
) -> tf.Tensor:
    """All states [T,B,units]. Unlike `tf.scan`, it takes T = 0."""
    length = tf.shape(steps)[0]
    states = tf.TensorArray(state.dtype, size=length + 1, element_shape=state.shape).write(0, state)

    def body(time: tf.Tensor, state: tf.Tensor, states: tf.TensorArray) -> tuple[Any, ...]:
        state = advance(steps[time], state)
        return time + 1, state, states.write(time + 1, state)

    loop = tf.while_loop(lambda time, *_: time < length, body, (0, state, states), maximum_iterations=length)
    return loop[2].stack()[1:]


def _gru_scan_for_training(
    projected: tf.Tensor, state: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> tf.Tensor:
    """The GRU scan with a gradient that takes the kernel's share in one product, after the loop."""

    @tf.custom_gradient
    def scan(projected: tf.Tensor, first: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[Any, Any]:
        zeros = tf.zeros_like(first)
        states, *saved = tf.scan(
            lambda last, step: _gru_step(step, last[0], kernel, bias), projected, (first, *[zeros] * 4)
        )

        def gradient(d_states: tf.Tensor) -> tuple[tf.Tensor, ...]:
            previous = tf.concat([first[None], states[:-1]], 0)
            transposed = tf.transpose(kernel)

            def back(later: tuple[tf.Tensor, ...], step: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
                d_output, before, update, reset, candidate, state_candidate = step
                d_state = later[0] + d_output
                d_candidate = d_state * (1 - update) * (1 - candidate * candidate)
                d_update = d_state * (before - candidate) * update * (1 - update)
                d_reset = d_candidate * state_candidate * reset * (1 - reset)
                d_gates = tf.concat([d_update, d_reset, d_candidate * reset], 1)
                return d_state * update + tf.matmul(d_gates, transposed), d_gates, d_candidate

            start = (zeros, tf.zeros_like(projected[0]), zeros)
            d_previous, d_gates, d_candidates = tf.scan(
                back, (d_states, previous, *saved), start, reverse=True
            )
            units = kernel.shape[0]
            flat = tf.reshape(d_gates, [-1, 3 * units])
            return (
                tf.concat([d_gates[..., : 2 * units], d_candidates], -1),
                d_previous[0],
                tf.matmul(tf.reshape(previous, [-1, units]), flat, transpose_a=True),
                tf.cast(tf.reduce_sum(tf.cast(flat, tf.float32), 0), bias.dtype),
            )

        return states, gradient

    return scan(projected, state, kernel, bias)
