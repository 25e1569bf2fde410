"""Small helpers for matching and replacing parts of an ONNX graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common

# How the name of a `TiedEmbedding`'s table ends.
TABLE = "embedding/table"


def made_by(value: ir.Value | None, op_type: str) -> list[ir.Value]:
    """The inputs of the node that makes `value`; empty unless that node is an `op_type`."""
    node = value.producer() if value is not None else None
    return operands(node) if node is not None and node.op_type == op_type else []


def operands(node: ir.Node) -> list[ir.Value]:
    return [value for value in node.inputs if value is not None]


def constant(value: ir.Value) -> Any:
    """A small initializer as nested lists, or None."""
    tensor = value.const_value
    return tensor.numpy().tolist() if tensor is not None and tensor.size <= 16 else None


def is_fixed(value: ir.Value) -> bool:
    """Whether it comes from initializers alone, as a bias does."""
    node = value.producer()
    return (
        value.is_initializer()
        if node is None
        else node.op_type not in ("Loop", "If") and all(map(is_fixed, operands(node)))
    )


class Builder:
    """Adds nodes in front of `anchor`, and their constants to the main graph."""

    def __init__(self, model: ir.Model, anchor: ir.Node) -> None:
        self.model, self.anchor = model, anchor

    def __call__(
        self, op_type: str, *inputs: ir.Value | np.ndarray | np.generic, domain: str = "", **attributes: Any
    ) -> ir.Value:
        values = [
            value if isinstance(value, ir.Value) else add_constant(self.model, value) for value in inputs
        ]
        node = ir.node(op_type, values, attributes, domain=domain)
        self.anchor.prepend(node)
        return node.outputs[0]


def apply(model: ir.Model, rewrite: Callable[[ir.Node, Builder], ir.Value | None]) -> None:
    """Replace each node for which `rewrite` builds something."""
    for node in list(model.graph.all_nodes()):
        if (result := rewrite(node, Builder(model, node))) is not None:
            node.outputs[0].replace_all_uses_with(result, replace_graph_outputs=True)
    common.RemoveUnusedNodesPass()(model)


def add_constant(model: ir.Model, array: np.ndarray | np.generic | Sequence[int], name: str = "") -> ir.Value:
    initializers = model.graph.initializers
    number = len(initializers)
    while not name or name in initializers:
        name, number = f"literal_{number}", number + 1
    tensor = ir.tensor(np.asarray(array), name=name)
    value = ir.val(name, tensor.dtype, np.shape(array), const_value=tensor)
    model.graph.register_initializer(value)
    return value
