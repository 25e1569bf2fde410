"""The array interface as TensorFlow ops. Stock TF Serving links all of them."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_s2s.exporters.text_graph.graph import Graph, Kind, Step, Tensor
from keras_s2s.exporters.text_graph.rows import Rows, only


def _gather(values: tf.Tensor, indices: tf.Tensor, axis: int = 0) -> tf.Tensor:
    if tf.is_symbolic_tensor(values) or values.dtype != tf.int64:
        return tf.gather(values, indices, axis=axis)
    # A table is saved whole, so it takes the narrowest type that holds it.
    table = values.numpy()
    narrow = np.result_type(*map(np.min_scalar_type, (table.min(), table.max())))
    with tf.init_scope():
        values = tf.constant(table.astype(narrow))
    return tf.cast(tf.gather(values, indices, axis=axis), tf.int64)


def _scatter(values: tf.Tensor, indices: tf.Tensor, updates: tf.Tensor, reduction: str) -> tf.Tensor:
    scatter = getattr(tf, f"tensor_scatter_nd_{'update' if reduction == 'none' else reduction}")
    return scatter(values, indices[:, None], updates)


def _slice(values: tf.Tensor, start: tf.Tensor, end: tf.Tensor, axis: tf.Tensor) -> tf.Tensor:
    return values[(*[slice(None)] * _number(axis), slice(start[0], end[0]))]


def _number(constant: tf.Tensor) -> int:
    return constant.numpy().item()


_OPERATORS: dict[str, Callable[..., tf.Tensor]] = {
    **{"Add": tf.add, "Sub": tf.subtract, "Mul": tf.multiply, "Div": tf.math.floordiv, "Mod": tf.math.mod},
    **{
        "Less": tf.less,
        "LessOrEqual": tf.less_equal,
        "Greater": tf.greater,
        "GreaterOrEqual": tf.greater_equal,
    },
    **{
        "Equal": tf.equal,
        "And": tf.logical_and,
        "Or": tf.logical_or,
        "Not": tf.logical_not,
        "Where": tf.where,
    },
    **{"Min": tf.minimum, "Max": tf.maximum, "Range": tf.range, "Expand": tf.broadcast_to, "Slice": _slice},
    **{"GatherElements": _gather, "ScatterElements": _scatter},
    "Gather": lambda values, indices, axis: _gather(values, indices % tf.shape(values, tf.int64)[axis], axis),
    "Cast": lambda values, to: tf.cast(values, to),
    "Shape": lambda values, start, end: tf.shape(values, tf.int64)[start:end],
    "Size": lambda values: tf.size(values, tf.int64),
    "Reshape": lambda values, shape, allowzero: tf.reshape(values, shape),
    "Unsqueeze": lambda values, axis: tf.expand_dims(values, _number(axis)),
    "Squeeze": lambda values, axis: tf.squeeze(values, _number(axis)),
    "Concat": lambda *parts, axis: tf.concat(parts, axis),
    "Pad": lambda values, sizes, fill=0: tf.pad(values, sizes.numpy().reshape(2, -1).T, constant_values=fill),
    "NonZero": lambda values: tf.transpose(tf.where(values)),
    "ReduceMax": lambda values: tf.reduce_max(values, keepdims=True),
    "CumSum": lambda values, axis, exclusive=0: tf.cumsum(values, axis, bool(exclusive)),
}


class TfGraph(Graph):
    """A tensor's `value` is a `tf.Tensor`. Use it inside a `tf.function`."""

    def __call__(self, operator: str, *inputs: Any, **attributes: int | str | type) -> Tensor:
        values = [self.tensor(one).value for one in inputs]
        # Tables are laid out now. TensorFlow folds no large constant, and would do it in every call.
        with contextlib.nullcontext() if any(map(tf.is_symbolic_tensor, values)) else tf.init_scope():
            return Tensor(self, _OPERATORS[operator](*values, **attributes))

    def constant(self, array: np.ndarray) -> Tensor:
        with tf.init_scope():
            return Tensor(self, tf.constant(array))

    def branch(self, condition: Tensor, then: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
        return Tensor(self, tf.cond(condition.value, lambda: then().value, lambda: otherwise.value))

    def _loop(self, step: Step, state: Sequence[Tensor], times: Any, kinds: Sequence[Kind]) -> list[Tensor]:
        def body(count: tf.Tensor, _: tf.Tensor, values: list[Any], stacks: list[Any]) -> tuple[Any, ...]:
            goes_on, *results = (one.value for one in step(*(Tensor(self, one) for one in (count, *values))))
            stacks = [stack.write(tf.cast(count, tf.int32), results.pop(len(state))) for stack in stacks]
            return count + 1, goes_on, results, stacks

        limit, shapes = self.tensor(times).value, [tf.TensorShape([None] * rank) for _, rank in kinds]
        stacks = [tf.TensorArray(dtype, 0, dynamic_size=True) for dtype, _ in kinds[len(state) :]]
        _, _, values, stacks = tf.while_loop(
            lambda count, goes_on, *_: goes_on & (count < limit),
            body,
            (tf.constant(0, tf.int64), True, [one.value for one in state], stacks),
            (tf.TensorShape([]), tf.TensorShape([]), shapes[: len(state)], [None] * len(stacks)),
        )
        return [Tensor(self, one) for one in (*values, *(stack.stack() for stack in stacks))]

    def characters(self, texts: tf.Tensor) -> Tensor:
        """Strings [B] that hold no NUL, as rows of characters."""
        ended = tf.strings.join([tf.concat([texts, [""]], 0), "\0"])
        return Tensor(self, tf.raw_ops.UnicodeDecode(input=ended, input_encoding="UTF-8").char_values).cast()

    def strings(self, text: Tensor) -> tf.Tensor:
        """Rows of characters as strings [B]."""
        values, splits = only(text, text > 0).cast(np.int32).value, Rows(text).lengths.sums_before().value
        return tf.raw_ops.UnicodeEncode(input_values=values, input_splits=splits, output_encoding="UTF-8")
