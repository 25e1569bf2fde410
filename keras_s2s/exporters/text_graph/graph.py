"""Writing ONNX nodes as Python expressions.

Whole numbers are int64, but stay below 2**24 in any ordinary batch, as some runtimes have narrower ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# A type of element, and a rank.
Kind = tuple[int, int]


def _operator(op_type: str) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda self, other: self.graph(op_type, self, other)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Unless a comment gives its shape, it is a vector."""

    graph: "Graph"
    name: str

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __floordiv__, __mod__ = _operator("Div"), _operator("Mod")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, equals = _operator("And"), _operator("Or"), _operator("Equal")
    at_most, at_least = _operator("Min"), _operator("Max")
    # Of two vectors, this is faster than `take`.
    __getitem__ = _operator("GatherElements")

    def __invert__(self) -> "Tensor":
        return self.graph("Not", self)

    def take(self, indices: Any, axis: int = 0) -> "Tensor":
        return self.graph("Gather", self, indices, axis=axis)

    def cast(self, dtype: int = TensorProto.INT64) -> "Tensor":
        return self.graph("Cast", self, to=dtype)

    def size(self, axis: int = 0) -> "Tensor":
        """A vector of one number, as shapes are made of."""
        return self.graph("Shape", self, start=axis, end=axis + 1)

    def reshape(self, *sizes: Any) -> "Tensor":
        return self.graph("Reshape", self, self.graph.join(*sizes), allowzero=1)

    def with_axis(self, axis: int) -> "Tensor":
        return self.graph("Unsqueeze", self, [axis])

    def part(self, start: Any, end: Any = 2**31 - 1, axis: int = 0) -> "Tensor":
        return self.graph("Slice", self, self.graph.join(start), self.graph.join(end), [axis])

    def previous(self, first: Any = 0) -> "Tensor":
        return self.graph.join([first], self.part(0, -1))

    def next(self, last: Any = 0) -> "Tensor":
        return self.graph.join(self.part(1), [last])

    def where(self, then: Any, otherwise: Any) -> "Tensor":
        return self.graph("Where", self, then, otherwise)

    def places(self) -> "Tensor":
        """The indices at which it is true."""
        return self.graph("Squeeze", self.graph("NonZero", self), [0])

    def indices(self) -> "Tensor":
        return self.graph.range(self.size())

    def is_not_empty(self) -> "Tensor":
        return self.graph("Size", self) > 0

    def largest(self) -> "Tensor":
        return self.graph("ReduceMax", self)

    def sums(self, axis: int = 0) -> "Tensor":
        return self.graph("CumSum", self, axis)

    def sums_before(self, axis: int = 0) -> "Tensor":
        return self.graph("CumSum", self, axis, exclusive=1)

    def put(self, indices: Any, values: Any, reduction: str = "none") -> "Tensor":
        """A copy with `values` at `indices`. Indices may repeat only with a reduction: add, min or max."""
        if not isinstance(values, Tensor):
            values = self.graph.filled(indices.size(), values)
        return self.graph("ScatterElements", self, indices, values, reduction=reduction)


class Graph:
    """Collects nodes and constants. Calling it adds a node, whose plain operands become constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[tuple[object, ...], onnx.TensorProto] = {}
        self._names = 0

    def __call__(self, op_type: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self._add(op_type, inputs, 1, **attributes)[0]

    def _add(self, op_type: str, inputs: Sequence[Any], outputs: int, **attributes: Any) -> list[Tensor]:
        results = [self._fresh() for _ in range(outputs)]
        names = [[self.tensor(value).name for value in side] for side in (inputs, results)]
        self.nodes.append(helper.make_node(op_type, names[0], names[1], **attributes))
        return results

    def _fresh(self) -> Tensor:
        self._names += 1
        return Tensor(self, f"t{self._names}")

    def tensor(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value, np.float32 if type(value) is float else None)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self._fresh().name)
        return Tensor(self, self.constants[key].name)

    def named(self, name: str, value: Tensor) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))

    def join(self, *parts: Any, axis: int = 0) -> Tensor:
        """A plain number counts as a vector of one."""
        tensors = [self.tensor([part] if isinstance(part, int) else part) for part in parts]
        return self("Concat", *tensors, axis=axis) if len(tensors) > 1 else tensors[0]

    def filled(self, shape: Any, value: Any) -> Tensor:
        return self("Expand", value, self.join(shape))

    def range(self, size: Tensor) -> Tensor:
        return self("Range", 0, self("Squeeze", size, [0]), 1)

    def top_k(self, values: Tensor, count: int) -> list[Tensor]:
        return self._add("TopK", [values, [count]], 2)

    def loop(
        self,
        step: Callable[..., Sequence[Tensor]],
        *state: Tensor,
        times: Any = 2**31 - 1,
        kinds: Sequence[Kind] = (),
    ) -> list[Tensor]:
        """`step(count, *state)` gives whether to go on, the next state, and any values to stack.

        The state is vectors of whole numbers, unless `kinds` says otherwise.
        """
        count, _, *inner = inputs = [self._fresh() for _ in range(2 + len(state))]
        body = self._body(lambda: step(count, *inner), inputs)
        kinds = [
            (TensorProto.INT64, 0),
            (TensorProto.BOOL, 0),
            *(kinds or [(TensorProto.INT64, 1)] * len(state)),
        ]
        for value, (dtype, rank) in zip(body.input, kinds, strict=True):
            value.type.CopyFrom(helper.make_tensor_type_proto(dtype, [None] * rank))
        return self._add("Loop", [times, True, *state], len(body.output) - 1, body=body)

    def branch(self, condition: Tensor, then: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
        first, second = self._body(lambda: [then()]), self._body(lambda: [otherwise])
        return self("If", condition, then_branch=first, else_branch=second)

    def _body(self, build: Callable[[], Sequence[Any]], inputs: Sequence[Tensor] = ()) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        outputs = [self("Identity", value) for value in build()]
        inner, self.nodes = self.nodes, outer
        sides = [[onnx.ValueInfoProto(name=value.name) for value in side] for side in (inputs, outputs)]
        return helper.make_graph(inner, "body", sides[0], sides[1])
