"""The array interface. A step that uses only `Tensor` and `Graph` runs in both formats.

Whole numbers are int64, but stay below 2**24 in any ordinary batch, as some runtimes have narrower ones.
Only numbers that are not negative may be divided, as the formats round the others differently.

A step is ordinary Python, run once to build the graph. This one drops the spaces of a text:

    text                                    [97, 32, 98, 0]
    kept = (~text.equals(32)).places()      [0, 2, 3]
    text[kept]                              [97, 98, 0]
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# A type of element, and a rank.
Kind = tuple[type, int]
Step = Callable[..., Sequence["Tensor"]]
ENDLESS = 2**31 - 1


def _operator(op_type: str) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda self, other: self.graph(op_type, self, other)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Unless a comment gives its shape, it is a vector."""

    graph: "Graph"
    value: Any  # what stands for it in the back end

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __floordiv__, __mod__ = _operator("Div"), _operator("Mod")
    __truediv__ = __floordiv__  # for floats
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, equals = _operator("And"), _operator("Or"), _operator("Equal")
    at_most, at_least = _operator("Min"), _operator("Max")
    # Of two vectors, this is faster than `take`.
    __getitem__ = _operator("GatherElements")

    def __invert__(self) -> "Tensor":
        return self.graph("Not", self)

    def take(self, indices: Any, axis: int = 0) -> "Tensor":
        """Along one axis of any tensor. Unlike with `[]`, an index may count from the end."""
        return self.graph("Gather", self, indices, axis=axis)

    def cast(self, dtype: type = np.int64) -> "Tensor":
        return self.graph("Cast", self, to=dtype)

    def size(self, axis: int = 0) -> "Tensor":
        """A vector of one number, as shapes are made of."""
        return self.graph("Shape", self, start=axis, end=axis + 1)

    def reshape(self, *sizes: Any) -> "Tensor":
        return self.graph("Reshape", self, self.graph.join(*sizes), allowzero=1)

    def with_axis(self, axis: int) -> "Tensor":
        return self.graph("Unsqueeze", self, [axis])

    def scalar(self) -> "Tensor":
        """Of a vector of one number."""
        return self.graph("Squeeze", self, [0])

    def grown(self, rows: int, columns: int, *fill: int) -> "Tensor":
        """A matrix with more rows and columns at its ends, which hold `fill` or 0."""
        return self.graph("Pad", self, [0, 0, rows, columns], *fill)

    def part(self, start: Any, end: Any = ENDLESS, axis: int = 0) -> "Tensor":
        return self.graph("Slice", self, self.graph.join(start), self.graph.join(end), [axis])

    def previous(self, first: Any = 0) -> "Tensor":
        return self.graph.join([first], self.part(0, -1))

    def next(self, last: Any = 0) -> "Tensor":
        return self.graph.join(self.part(1), [last])

    def where(self, then: Any, otherwise: Any) -> "Tensor":
        return self.graph("Where", self, then, otherwise)

    def places(self) -> "Tensor":
        """The indices at which it is true."""
        return self.graph("Reshape", self.graph("NonZero", self), [-1], allowzero=0)

    def indices(self) -> "Tensor":
        return self.graph.range(self.size())

    def is_not_empty(self) -> "Tensor":
        return self.graph("Size", self) > 0

    def any(self) -> "Tensor":
        """A scalar."""
        return self.places().is_not_empty()

    def exp(self) -> "Tensor":
        return self.graph("Exp", self)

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


class Graph(ABC):
    """A back end. Wherever it takes a tensor, a number, a list or an array will do."""

    @abstractmethod
    def __call__(self, operator: str, *inputs: Any, **attributes: int | str | type) -> Tensor:
        """Add an operator, named and defined as in ONNX. A step that needs a new one gets a method for it."""

    @abstractmethod
    def constant(self, array: np.ndarray) -> Tensor:
        """What is computed from constants alone costs nothing when the graph runs."""

    @abstractmethod
    def branches(self, condition: Tensor, then: Step, *otherwise: Any) -> list[Tensor]:
        """`then()`, which runs only if the scalar `condition` holds, or else `otherwise`."""

    def branch(self, condition: Tensor, then: Callable[[], Tensor], otherwise: Any) -> Tensor:
        return self.branches(condition, lambda: [then()], otherwise)[0]

    def function(self, step: Step) -> Step:
        """A step of int64 vectors that is called in several places. A back end may build it only once."""
        return step

    @abstractmethod
    def _loop(
        self, step: Step, state: Sequence[Tensor], times: Any, kinds: Sequence[Kind]
    ) -> list[Tensor]: ...

    def loop(
        self, step: Step, *state: Tensor, times: Any = ENDLESS, kinds: Sequence[Kind] = ()
    ) -> list[Tensor]:
        """`step(count, *state)` gives whether to go on, the next state, and any values to stack.

        The result is the last state and the stacks. Sizes in the state may change from step to step.
        `kinds` describes the state and then the values to stack; by default, a state of int64 vectors.
        """
        return self._loop(step, state, times, kinds or [(np.int64, 1)] * len(state))

    def loop_of_searches(self, step: Step, *state: Tensor, kinds: Sequence[Kind]) -> list[Tensor]:
        """A `loop` whose step calls the search, which a back end may run on another device than the rest."""
        return self.loop(step, *state, kinds=kinds)

    def tensor(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        return self.constant(np.asarray(value, np.float32 if type(value) is float else None))

    def join(self, *parts: Any, axis: int = 0) -> Tensor:
        """A plain number counts as a vector of one."""
        tensors = [self.tensor([part] if isinstance(part, int) else part) for part in parts]
        return self("Concat", *tensors, axis=axis) if len(tensors) > 1 else tensors[0]

    def filled(self, shape: Any, value: Any) -> Tensor:
        return self("Expand", value, self.join(shape))

    def totals(self, size: Tensor, owners: Tensor, values: Any) -> Tensor:
        """[size], the sum of the whole `values` of each owner."""
        return self.filled(size, 0).put(owners, values, "add")

    def range(self, size: Tensor) -> Tensor:
        return self("Range", 0, size.scalar(), 1)
