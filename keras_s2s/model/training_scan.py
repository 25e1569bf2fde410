"""A GRU over whole sequences, with its gradient written out. Tensors here are time-major.

Only the product with the state has to be inside the loops; the other five are made once, over all steps.
Products run in the inputs' dtype, and all the rest in float32, which a CPU does faster than bfloat16.
"""

from typing import Any

import tensorflow as tf

from keras_s2s.model.training_ops import is_compiling, real_transpose, transposed_product


def gru_for_training(
    inputs: tf.Tensor, first: tf.Tensor, kernel: tf.Tensor, recurrent_kernel: tf.Tensor, bias: tf.Tensor
) -> tf.Tensor:
    """States [T,B,H] from inputs [T,B,D] and the state before them [B,H]. The weights are Keras's."""
    narrow = inputs.dtype
    units = recurrent_kernel.shape[0]

    @tf.custom_gradient
    def gru(
        inputs: tf.Tensor, first: tf.Tensor, kernel: tf.Tensor, recurrent_kernel: tf.Tensor, bias: tf.Tensor
    ) -> tuple[tf.Tensor, Any]:
        length, batch, _ = tf.unstack(tf.shape(inputs))
        rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
        from_inputs = tf.reshape(_wide(tf.matmul(rows, kernel)), [length, batch, 3 * units])

        def forward(time: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
            before = tf.cast(state, narrow)
            gates = _gates(from_inputs[time], _wide(tf.matmul(before, recurrent_kernel)), bias)
            update, _, candidate, _ = gates
            state = candidate + update * (state - candidate)
            return state, [tf.cast(value, narrow) for value in (state, before, *gates)]

        _, (states, previous, *gates) = _scan(forward, _wide(first), length, [1] * 6, narrow)

        def gradient(d_states: tf.Tensor) -> tuple[tf.Tensor, ...]:
            transposed = real_transpose(recurrent_kernel)

            def backward(time: tf.Tensor, d_state: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
                update, reset, candidate, recalled = (_wide(gate[time]) for gate in gates)
                d_state += _wide(d_states[time])
                d_candidate = d_state * (1 - update) * (1 - candidate * candidate)
                d_update = d_state * (_wide(previous[time]) - candidate) * update * (1 - update)
                d_reset = d_candidate * recalled * reset * (1 - reset)
                d_from_input = tf.cast(tf.concat([d_update, d_reset, d_candidate], 1), narrow)
                d_from_state = tf.cast(tf.concat([d_update, d_reset, d_candidate * reset], 1), narrow)
                d_before = d_state * update + _wide(tf.matmul(d_from_state, transposed))
                return d_before, [d_from_input, d_from_state]

            d_first, d_gates = _scan(backward, tf.zeros_like(first, tf.float32), length, [3, 3], narrow, True)
            d_from_inputs, d_from_states = (tf.reshape(d, [-1, 3 * units]) for d in d_gates)
            return (
                tf.reshape(tf.matmul(d_from_inputs, kernel, transpose_b=True), tf.shape(inputs)),
                tf.cast(d_first, narrow),
                transposed_product(rows, d_from_inputs),
                transposed_product(tf.reshape(previous, [-1, units]), d_from_states),
                tf.stack([tf.reduce_sum(_wide(d), 0) for d in (d_from_inputs, d_from_states)]),
            )

        return states, gradient

    return gru(inputs, first, tf.cast(kernel, narrow), tf.cast(recurrent_kernel, narrow), _wide(bias))


def _wide(tensor: tf.Tensor) -> tf.Tensor:
    return tf.cast(tensor, tf.float32)


def _gates(from_input: tf.Tensor, from_state: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The update and reset gates, the candidate, and the state's share of the candidate before the reset."""
    input_update, input_reset, input_candidate = tf.split(_wide(from_input) + bias[0], 3, axis=1)
    state_update, state_reset, recalled = tf.split(_wide(from_state) + bias[1], 3, axis=1)
    update, reset = _sigmoid(input_update + state_update), _sigmoid(input_reset + state_reset)
    return update, reset, tf.tanh(input_candidate + reset * recalled), recalled


def _sigmoid(values: tf.Tensor) -> tf.Tensor:
    return 0.5 + 0.5 * tf.tanh(0.5 * values) if is_compiling() else tf.sigmoid(values)


def _scan(
    step: Any, carry: tf.Tensor, length: tf.Tensor, widths: list[int], dtype: tf.DType, reverse: bool = False
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Run `step(time, carry) -> carry, outputs`, and stack the outputs, `widths` times the carry's width."""
    batch, units = carry.shape
    arrays = [tf.TensorArray(dtype, length, element_shape=[batch, width * units]) for width in widths]

    def body(count: tf.Tensor, carry: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
        time = length - 1 - count if reverse else count
        carry, outputs = step(time, carry)
        written = [array.write(time, output) for array, output in zip(arrays, outputs, strict=True)]
        return count + 1, tf.ensure_shape(carry, [batch, units]), written

    _, carry, arrays = tf.while_loop(
        lambda count, *_: count < length, body, (0, carry, arrays), maximum_iterations=length
    )
    return carry, [array.stack() for array in arrays]
