"""The array interface as ONNX nodes."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from keras_s2s.exporters.text_graph.graph import Graph, Kind, Step, Tensor


class OnnxGraph(Graph):
    """Collects nodes and constants. A tensor's `value` is its name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[tuple[object, ...], onnx.TensorProto] = {}
        self.tables: list[onnx.NodeProto] = []  # those that read only constants, which the runtime runs once
        self._fixed: set[str] = set()
        self._results: ChainMap[tuple[object, ...], Tensor] = ChainMap()  # a map for each body that is open
        self._names = 0

    def __call__(self, operator: str, *inputs: Any, **attributes: int | str | type) -> Tensor:
        plain = {name: _element(one) if isinstance(one, type) else one for name, one in attributes.items()}
        tensors = [self.tensor(one) for one in inputs]
        key = operator, *(one.value for one in tensors), *plain.items()
        if key not in self._results:  # What is asked for twice is computed once.
            [result] = self.node(operator, tensors, 1, plain)
            if is_fixed := self._fixed.issuperset(one.value for one in tensors):
                self.tables.append(self.nodes.pop())
                self._fixed.add(result.value)
            self._results.maps[-1 if is_fixed else 0][key] = result
        return self._results[key]

    def node(
        self, operator: str, inputs: Sequence[Any], outputs: int, attributes: dict[str, Any]
    ) -> list[Tensor]:
        results = [self._fresh() for _ in range(outputs)]
        names = [[self.tensor(one).value for one in side] for side in (inputs, results)]
        self.nodes.append(helper.make_node(operator, names[0], names[1], **attributes))
        return results

    def output(self, name: str, tensor: Tensor) -> None:
        self.nodes.append(helper.make_node("Identity", [tensor.value], [name]))

    def constant(self, array: np.ndarray) -> Tensor:
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self._fresh().value)
            self._fixed.add(self.constants[key].name)
        return Tensor(self, self.constants[key].name)

    def branches(self, condition: Tensor, then: Step, *otherwise: Any) -> list[Tensor]:
        bodies = {"then_branch": self._body(then), "else_branch": self._body(lambda: otherwise)}
        return self.node("If", [condition], len(otherwise), bodies)

    def _loop(self, step: Step, state: Sequence[Tensor], times: Any, kinds: Sequence[Kind]) -> list[Tensor]:
        count, _, *inner = inputs = [self._fresh() for _ in range(2 + len(state))]
        body = self._body(lambda: step(count, *inner), inputs)
        for value, (dtype, rank) in zip(body.input, [(np.int64, 0), (bool, 0), *kinds], strict=False):
            value.type.CopyFrom(helper.make_tensor_type_proto(_element(dtype), [None] * rank))
        return self.node("Loop", [times, True, *state], len(kinds), {"body": body})

    def _body(self, build: Callable[[], Sequence[Any]], inputs: Sequence[Tensor] = ()) -> onnx.GraphProto:
        outer, self.nodes, self._results = self.nodes, [], self._results.new_child()
        outputs = [self.node("Identity", [one], 1, {})[0] for one in build()]
        inner, self.nodes, self._results = self.nodes, outer, self._results.parents
        sides = [[onnx.ValueInfoProto(name=one.value) for one in side] for side in (inputs, outputs)]
        return helper.make_graph(inner, "body", sides[0], sides[1])

    def _fresh(self) -> Tensor:
        self._names += 1
        return Tensor(self, f"t{self._names}")


def _element(dtype: type) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
