"""Stores the weight matrices as int8, and multiplies by them in integers."""

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from keras_s2s.exporters.onnx.editing import Builder, add_constant, made_by, operands
from keras_s2s.exporters.onnx.rewrites import apply, tidy

RUNTIME_DOMAIN = "com.microsoft"
_TABLE = "embedding/table"
_WEIGHT_LEVELS = 127
# Seven bits: CPUs without VNNI add pairs of products in 16 bits, which eight would overflow.
_INPUT_LEVELS, _INPUT_ZERO = 63, 64


class _Quantised(NamedTuple):
    integers: ir.Value
    scales: ir.Value  # one for each output of the product: a kernel's columns, the embedding table's rows


def quantise(model: ir.Model) -> None:
    """Each row of activations gets its own scale, so no result depends on the rest of its batch."""
    names = [name for name in model.graph.initializers if name.endswith(("kernel", _TABLE))]
    matrices = dict(_store(model, model.graph.initializers[name]) for name in names)

    def operand(value: ir.Value, build: Builder) -> _Quantised | None:
        """The integer form of a kernel, or of the table on its way to being the output projection."""
        if (turned := made_by(value, "Transpose")) and (table := operand(turned[0], build)):
            return table._replace(integers=build("Transpose", table.integers, perm=[1, 0]))
        if (picked := made_by(value, "Gather")) and picked[0] in matrices:
            return _Quantised(*(build("Gather", part, picked[1]) for part in matrices[picked[0]]))
        return matrices.get(value)

    def multiply(node: ir.Node, build: Builder) -> ir.Value | None:
        if node.op_type != "MatMul" or not (weights := operand(operands(node)[1], build)):
            return None
        inputs = operands(node)[0]
        peak = build("ReduceMax", build("Abs", inputs), np.array([-1]), keepdims=1)
        peak = build("Add", peak, np.float32(1e-12))
        step, zero = np.float32(1 / _INPUT_LEVELS), np.uint8(_INPUT_ZERO)
        integers = build("QuantizeLinear", build("Div", inputs, peak), step, zero)
        product = build(
            "MatMulIntegerToFloat",
            integers,
            weights.integers,
            step,
            weights.scales,
            zero,
            domain=RUNTIME_DOMAIN,
        )
        return build("Mul", product, peak)

    apply(model, multiply)
    model.opset_imports[RUNTIME_DOMAIN] = 1
    tidy(model)


def _store(model: ir.Model, value: ir.Value) -> tuple[ir.Value, _Quantised]:
    """Replace a matrix by its integers times their scales. Returns that product, and its two factors."""
    assert value.const_value is not None and value.name is not None
    matrix, axis = value.const_value.numpy(), int(value.name.endswith(_TABLE))
    steps = np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-12) / _WEIGHT_LEVELS
    integers = add_constant(model, np.round(matrix / steps).astype(np.int8), f"{value.name}/int8")
    scales = add_constant(model, steps.ravel().astype(np.float32), f"{value.name}/scales")
    # What needs floats (embeddings, the native GRUs) gets them back once, as the graph loads.
    build = Builder(model, model.graph[0])
    floats = build("Cast", integers, to=ir.DataType.FLOAT)
    restored = build("Mul", floats, build("Unsqueeze", scales, np.array([axis])))
    value.replace_all_uses_with(restored)
    return restored, _Quantised(integers, scales)
