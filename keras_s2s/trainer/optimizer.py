"""Muon for the hidden matrices and Adam for the rest, with clipping, weight decay and a running average.

Muon (Jordan et al., 2024) steps along the momentum with its singular values all set to about one. Keras has
it too, but works on each matrix alone and in float32, which on a CPU takes too much of each step.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import tensorflow as tf

from keras_s2s.artifacts.weights import Arrays
from keras_s2s.config import TrainingConfig

_MUON_MOMENTUM = 0.95
# Each step has the quintic that brings the last one's range nearest to 1 (Amsel et al., 2025), with 2% to
# spare for rounding. Together they take singular values from 0.008 up to within 0.4 of 1.
_NEWTON_SCHULZ = ((8.02, -22.5806, 16.0472), (3.6872, -2.6526, 0.4965), (2.8231, -2.0375, 0.4321))
# The usual size of Adam's update. Scaling Muon's to match lets one learning rate serve both.
_UPDATE_RMS = 0.2
_ADAM_BETAS = (0.9, 0.98)
_EPSILON = 1e-9

Tensors = dict[str, tf.Tensor]


def orthogonalised(matrices: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """Float32 [n, rows, columns], rows <= columns, with the same singular vectors and values near 1."""
    first, *later = _NEWTON_SCHULZ
    identity = tf.eye(matrices.shape[1])

    def product(left: tf.Tensor, right: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
        left, right = tf.cast(left, dtype), tf.cast(right, dtype)
        return tf.cast(tf.matmul(left, right, transpose_b=transpose_b), tf.float32)

    def polynomial(gram: tf.Tensor, a: float, b: float, c: float) -> tf.Tensor:
        return a * identity + b * gram + c * product(gram, gram)

    gram = product(matrices, matrices, transpose_b=True)
    # This bounds the greatest singular value more tightly than the matrix's own norm, saving a step.
    norm = tf.sqrt(tf.reduce_sum(tf.square(gram), [-2, -1], keepdims=True)) + _EPSILON**2
    gram /= norm
    factor = polynomial(gram, *first)
    pending = factor * tf.math.rsqrt(norm)
    # Wide matrices are cheaper to iterate through their small Gram matrix, but that needs float32.
    through_gram = dtype == tf.float32 and matrices.shape[2] >= 2 * matrices.shape[1]
    for coefficients in later:
        if through_gram:
            gram = product(product(factor, gram), factor)
            factor = polynomial(gram, *coefficients)
            pending = product(factor, pending)
        else:
            matrices = product(pending, matrices)
            pending = polynomial(product(matrices, matrices, transpose_b=True), *coefficients)
    return product(pending, matrices)


def _suits_muon(name: str) -> bool:
    # The bridge is the costliest matrix to orthogonalise, and sees only one row a sentence.
    return name.endswith("kernel") and "bridge" not in name


def _descend(variable: tf.Variable, rate: tf.Tensor, direction: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=rate, delta=direction)


class Optimizer:
    """Updates `weights`, Keras variables by name. It holds all the arrays that a checkpoint needs.

    Weight decay draws the matrices towards 0, or every weight towards its `anchors` if there are any.
    """

    def __init__(
        self, weights: dict[str, Any], training: TrainingConfig, anchors: Tensors | None = None
    ) -> None:
        self._training, self._anchors = training, anchors
        self.weights = {name: weight.value for name, weight in weights.items()}
        self._muon = [name for name in weights if training.optimizer == "muon" and _suits_muon(name)]
        self._adam = [name for name in weights if name not in self._muon]
        self._average = {name: tf.Variable(weight) for name, weight in self.weights.items()}
        self._momentum = {name: tf.Variable(tf.zeros_like(weight)) for name, weight in self.weights.items()}
        self._variance = {name: tf.Variable(tf.zeros_like(self.weights[name])) for name in self._adam}
        scalar = tf.TensorSpec([], tf.float32)
        gradients = {name: tf.TensorSpec(weight.shape) for name, weight in weights.items()}
        self._update = tf.function(
            self._apply,
            input_signature=[gradients, *[scalar] * 3],
            jit_compile=training.jit == "on",
            autograph=False,
        ).get_concrete_function()

    def update(self, sums: Tensors, norm: float, divisor: float, learning_rate: float, step: int) -> None:
        """Make update `step`, counted from 1, from the gradient `sums / divisor`. `norm` is of `sums`."""
        scale = 1 / max(divisor, norm / self._training.clip_norm)
        self._update(sums, *(tf.constant(value, tf.float32) for value in (scale, learning_rate, step)))

    def _apply(self, sums: Tensors, scale: tf.Tensor, learning_rate: tf.Tensor, step: tf.Tensor) -> None:
        # TensorFlow's fused updates: outside XLA, each operation is a pass over the whole embedding table.
        directions = self._muon_directions({name: scale * sums[name] for name in self._muon})
        # The average reaches back over a fixed share of the steps so far, so it suits a run of any length.
        newest = 1 / tf.maximum(1.0, self._training.average_share * step)
        for name, weight in self.weights.items():
            if (decay := self._training.weight_decay) and self._anchors:
                _descend(weight, learning_rate * decay, weight - self._anchors[name])
            elif decay and name.endswith(("kernel", "table")):
                _descend(weight, learning_rate * decay, weight)
            boost = self._training.embedding_boost if name.startswith("embedding") else None
            rate = boost * learning_rate if boost else learning_rate
            if name in directions:
                _descend(weight, rate, directions[name])
            else:
                self._adam_step(name, scale * sums[name], rate, step)
            _descend(self._average[name], newest, self._average[name] - weight)

    def _adam_step(self, name: str, gradient: tf.Tensor, rate: tf.Tensor, step: tf.Tensor) -> None:
        first, second = _ADAM_BETAS
        tf.raw_ops.ResourceApplyAdam(
            var=self.weights[name].handle,
            m=self._momentum[name].handle,
            v=self._variance[name].handle,
            beta1_power=first**step,
            beta2_power=second**step,
            lr=rate,
            beta1=first,
            beta2=second,
            epsilon=_EPSILON,
            grad=gradient,
        )

    def _muon_directions(self, gradients: Tensors) -> Tensors:
        by_shape: dict[tuple[int, ...], Tensors] = defaultdict(dict)
        for name, gradient in gradients.items():
            momentum = _MUON_MOMENTUM * self._momentum[name] + gradient
            self._momentum[name].assign(momentum)
            by_shape[tuple(gradient.shape)][name] = gradient + _MUON_MOMENTUM * momentum  # Nesterov's
        # float16 has too little range for the squares.
        dtype = tf.bfloat16 if self._training.precision == "bfloat16" else tf.float32
        directions: Tensors = {}
        for (rows, columns), group in by_shape.items():
            wide = [0, 1, 2] if rows <= columns else [0, 2, 1]
            matrices = tf.transpose(tf.stack([*group.values()]), wide)
            steps = tf.transpose(orthogonalised(matrices, dtype), wide) * _UPDATE_RMS
            directions |= zip(group, tf.unstack(steps * max(rows, columns) ** 0.5), strict=True)
        return directions

    def averaged_weights(self) -> Arrays:
        return {name: average.numpy() for name, average in self._average.items()}

    def arrays(self) -> Arrays:
        return {name: variable.numpy() for name, variable in self._variables().items()}

    def restore(self, arrays: Arrays) -> None:
        """From `arrays()`, or from weights alone."""
        variables = self._variables()
        for name, values in arrays.items():
            variables[name].assign(values.astype(np.float32))

    def _variables(self) -> dict[str, tf.Variable]:
        slots = {"average": self._average, "momentum": self._momentum, "variance": self._variance}
        return self.weights | {f"{slot}/{name}": slots[slot][name] for slot in slots for name in slots[slot]}
