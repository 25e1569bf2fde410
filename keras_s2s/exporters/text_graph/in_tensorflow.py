"""The array interface as TensorFlow ops. Stock TF Serving links all of them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue

from keras_s2s.exporters.text_graph.graph import Graph, Kind, Step, Tensor
from keras_s2s.exporters.text_graph.rows import Rows, only
from keras_s2s.exporters.text_graph.tables import narrowest
from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from keras_s2s.tokenizer.pieces import SPACE_PATTERN


def _gather(values: tf.Tensor, indices: tf.Tensor, axis: int = 0) -> tf.Tensor:
    return tf.raw_ops.GatherV2(params=values, indices=indices, axis=axis)


def _scatter(values: tf.Tensor, indices: tf.Tensor, updates: tf.Tensor, reduction: str) -> tf.Tensor:
    scatter = getattr(tf, f"tensor_scatter_nd_{'update' if reduction == 'none' else reduction}")
    return scatter(values, tf.expand_dims(indices, 1), updates)


def _slice(values: tf.Tensor, start: tf.Tensor, end: tf.Tensor, axis: tf.Tensor) -> tf.Tensor:
    if not _number(axis):
        return tf.raw_ops.StridedSlice(input=values, begin=start, end=end, strides=np.ones(1, np.int64))
    return values[(*[slice(None)] * _number(axis), slice(start[0], end[0]))]


def _shape(values: tf.Tensor, start: int, end: int) -> tf.Tensor:
    shape = tf.raw_ops.Shape(input=values, out_type=tf.int64)
    return shape if values.shape.rank == 1 else shape[start:end]


def _number(constant: tf.Tensor) -> int:
    return constant.numpy().item()


_OPERATORS: dict[str, Callable[..., tf.Tensor]] = {
    **{"Add": tf.add, "Sub": tf.subtract, "Mul": tf.multiply, "Mod": tf.math.mod},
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
    **{
        "Min": tf.minimum,
        "Max": tf.maximum,
        "Range": tf.range,
        "Expand": tf.broadcast_to,
        "Slice": _slice,
        "Exp": tf.exp,
    },
    **{"GatherElements": _gather, "ScatterElements": _scatter},
    "Gather": lambda values, indices, axis: _gather(values, indices % tf.shape(values, tf.int64)[axis], axis),
    "Div": lambda left, right: left / right if left.dtype.is_floating else left // right,
    "Cast": lambda values, to: tf.cast(values, to),
    "Shape": _shape,
    "Size": lambda values: tf.size(values, tf.int64),
    "Reshape": lambda values, shape, allowzero: tf.reshape(values, shape),
    "Unsqueeze": lambda values, axis: tf.expand_dims(values, _number(axis)),
    "Squeeze": lambda values, axis: tf.squeeze(values, _number(axis)),
    "Concat": lambda *parts, axis: tf.concat(parts, axis),
    "Pad": lambda values, sizes, fill=0: tf.pad(values, sizes.numpy().reshape(2, -1).T, constant_values=fill),
    "NonZero": lambda values: tf.raw_ops.Where(condition=values),
    "ReduceMax": lambda values: tf.reduce_max(values, keepdims=True),
    "CumSum": lambda values, axis, exclusive=0: tf.cumsum(values, axis, bool(exclusive)),
}
# The steps of text are many and small, and a GPU has no kernels for strings.
TEXT_DEVICE = "/CPU:0"


class TfGraph(Graph):
    """A tensor's `value` is a `tf.Tensor`. Use it inside a `tf.function`."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Any] = {}

    def _once(self, key: tuple[object, ...], make: Callable[[], tf.Tensor]) -> tf.Tensor:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def __call__(self, operator: str, *inputs: Any, **attributes: int | str | type) -> Tensor:
        values = [self.tensor(one).value for one in inputs]
        key = operator, *(value.ref() for value in values), *attributes.items()
        if not any(map(tf.is_symbolic_tensor, values)):
            # Tables are laid out now. TensorFlow folds no large constant, and would do it in every call.
            with tf.init_scope():
                return Tensor(self, self._once(key, lambda: _OPERATORS[operator](*values, **attributes)))

        def computed() -> tf.Tensor:
            table = values[0]
            if not operator.startswith("Gather") or tf.is_symbolic_tensor(table) or table.dtype != tf.int64:
                return _OPERATORS[operator](*values, **attributes)
            # A table is saved whole, so it takes the narrowest type that holds it.
            narrow = self._once(
                ("narrow", table.ref()), lambda: self.constant(narrowest(table.numpy())).value
            )
            return tf.cast(_OPERATORS[operator](narrow, *values[1:], **attributes), tf.int64)

        return Tensor(self, self._once((tf.compat.v1.get_default_graph(), *key), computed))

    def constant(self, array: np.ndarray) -> Tensor:
        with tf.init_scope():
            return Tensor(
                self, self._once((array.dtype, array.shape, array.tobytes()), lambda: tf.constant(array))
            )

    def branches(self, condition: Tensor, then: Step, *otherwise: Any) -> list[Tensor]:
        def values(tensors: Sequence[Any]) -> list[tf.Tensor]:
            return [self.tensor(one).value for one in tensors]

        with tf.device(TEXT_DEVICE):
            chosen = tf.nest.flatten(
                tf.cond(condition.value, lambda: values(then()), lambda: values(otherwise))
            )
        # As switches, a branch that is not taken would still cost time for each of its ops.
        chosen[0].op.inputs[0].op._set_attr("_lower_using_switch_merge", AttrValue(b=False))
        return [Tensor(self, one) for one in chosen]

    def function(self, step: Step) -> Step:
        def on_values(*values: tf.Tensor) -> list[tf.Tensor]:
            return [one.value for one in step(*(Tensor(self, value) for value in values))]

        inputs = [tf.TensorSpec([None], tf.int64)] * len(inspect.signature(step).parameters)
        traced = tf.function(
            on_values, input_signature=inputs, autograph=False, experimental_attributes={"_noinline": True}
        )
        return lambda *given: [
            Tensor(self, one)
            for one in traced.get_concrete_function()(*(self.tensor(one).value for one in given))
        ]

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

    def loop_of_searches(self, step: Step, *state: Tensor, kinds: Sequence[Kind]) -> list[Tensor]:
        def pinned(*given: Tensor) -> Sequence[Tensor]:
            with tf.device(TEXT_DEVICE):
                return step(*given)

        with tf.device(None):  # The search would inherit the loop's device.
            return self.loop(pinned, *state, kinds=kinds)

    def characters(self, texts: tf.Tensor) -> Tensor:
        """Strings [B] as rows of characters. NULs, and bytes that are not UTF-8, are left out."""
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
        ended = tf.strings.join([tf.concat([tf.strings.regex_replace(texts, r"\x00", ""), [""]], 0), "\0"])
        return Tensor(self, tf.raw_ops.UnicodeDecode(input=ended, input_encoding="UTF-8").char_values).cast()

    def strings(self, text: Tensor) -> tf.Tensor:
        """Rows of characters as strings [B]."""
        values, splits = only(text, text > 0).cast(np.int32).value, Rows(text).lengths.sums_before().value
        return tf.raw_ops.UnicodeEncode(input_values=values, input_splits=splits, output_encoding="UTF-8")


class TfPieces:
    """TensorFlow's own SentencePiece ops, which are faster than `GraphTokenizer` and take any model."""

    def __init__(self, graph: TfGraph, tokenizer: TfTokenizer) -> None:
        self._graph, self._tokenizer = graph, tokenizer

    def normalise(self, text: Tensor) -> Tensor:
        spelt = self._tokenizer.spelt(self._tokenizer.encode(self._graph.strings(text)))
        return self._graph.characters(tf.strings.regex_replace(spelt, SPACE_PATTERN, " "))

    def encode(self, text: Tensor, max_tokens: int) -> Tensor:
        ids = self._tokenizer.encode(self._graph.strings(text))
        # Each id moves on by one place for each row that ends before it.
        places = tf.range(tf.size(ids.values, tf.int64)) + ids.value_rowids()
        empty = self._graph.filled(
            Tensor(self._graph, (tf.size(places, tf.int64) + ids.nrows() + 1)[None]), 0
        )
        return empty.put(Tensor(self._graph, places), Tensor(self._graph, ids.values).cast())

    def decode(self, ids: Tensor) -> Tensor:
        values, splits = only(ids, ids > 0).cast(np.int32).value, Rows(ids).lengths.sums_before().value
        rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
        return self._graph.characters(self._tokenizer.cleaned(self._tokenizer.spelt(rows), keep_marks=True))
