"""Stores the weight matrices as int8, and multiplies by them in integers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime

from keras_s2s.exporters.onnx.conversion import RECURRENT_OPERATORS
from keras_s2s.exporters.onnx.editing import TABLE, Builder, add_constant, apply, is_fixed, made_by, operands
from keras_s2s.exporters.onnx.files import to_proto
from keras_s2s.exporters.onnx.rewrites import tidy

RUNTIME_DOMAIN = "com.microsoft"
# Seven bits for weights: CPUs without VNNI add pairs of products in 16 bits, which eight would overflow.
_WEIGHT_LEVELS = 63
_INPUT_LEVELS, _INPUT_ZERO = 127, 128
# Of the sources that the inputs' peaks are measured on.
SOURCE_LENGTHS = [*range(1, 25)] * 4


class _Quantised(NamedTuple):
    integers: ir.Value
    scales: ir.Value  # one for each output of the product: a kernel's columns, the embedding table's rows
    input_peak: float


def is_matrix(value: ir.Value) -> bool:
    array = value.const_value
    return array is not None and len(array.shape) == 2 and (value.name or "").endswith(("kernel", TABLE))


def quantise(model: ir.Model, input_peaks: Mapping[str, float]) -> None:
    """`input_peaks` has the largest value that each matrix is multiplied with.

    Scales that are fixed at export cost nothing at run time, and keep a result independent of its batch.
    """
    matrices = dict(
        _store(model, value, input_peaks[name])
        for name, value in list(model.graph.initializers.items())
        if is_matrix(value) and name in input_peaks  # A user's attention may use a kernel in other ways.
    )

    def operand(value: ir.Value, build: Builder) -> _Quantised | None:
        """The integer form of a kernel, or of the table on its way to being the output projection."""
        if (turned := made_by(value, "Transpose")) and (table := operand(turned[0], build)):
            return table._replace(integers=build("Transpose", table.integers, perm=[1, 0]))
        if (picked := made_by(value, "Gather")) and (table := matrices.get(picked[0])):
            integers, scales = (build("Gather", part, picked[1]) for part in (table.integers, table.scales))
            return table._replace(integers=integers, scales=scales)
        return matrices.get(value)

    def multiply(factors: list[ir.Value], build: Builder, *bias: ir.Value) -> ir.Value | None:
        if not factors or not (weights := operand(factors[1], build)):
            return None
        step, zero = np.float32(weights.input_peak / _INPUT_LEVELS), np.uint8(_INPUT_ZERO)
        inputs = build("QuantizeLinear", factors[0], step, zero)
        scaling = step, weights.scales, zero, np.int8(0)
        return build("MatMulIntegerToFloat", inputs, weights.integers, *scaling, *bias, domain=RUNTIME_DOMAIN)

    def multiply_and_add(node: ir.Node, build: Builder) -> ir.Value | None:
        if node.op_type != "Add" or not is_fixed(operands(node)[1]):
            return None
        return multiply(made_by(node.inputs[0], "MatMul"), build, operands(node)[1])

    apply(model, multiply_and_add)
    apply(model, lambda node, build: multiply(made_by(node.outputs[0], "MatMul"), build))
    model.opset_imports[RUNTIME_DOMAIN] = 1
    tidy(model)


def _store(model: ir.Model, value: ir.Value, input_peak: float) -> tuple[ir.Value, _Quantised]:
    """Replace a matrix by its integers times their scales. Returns that product, and its factors."""
    assert value.const_value is not None and value.name is not None
    matrix, axis = value.const_value.numpy(), int(value.name.endswith(TABLE))
    steps = np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-12) / _WEIGHT_LEVELS
    integers = add_constant(model, np.round(matrix / steps).astype(np.int8), f"{value.name}/int8")
    scales = add_constant(model, steps.ravel().astype(np.float32), f"{value.name}/scales")
    # What needs floats (embeddings, the recurrent operators) gets them back once, as the graph loads.
    build = Builder(model, model.graph[0])
    floats = build("Cast", integers, to=ir.DataType.FLOAT)
    restored = build("Mul", floats, build("Unsqueeze", scales, np.array([axis])))
    value.replace_all_uses_with(restored)
    return restored, _Quantised(integers, scales, input_peak)


def measure_input_peaks(search: ir.Model, score: ir.Model, source_ids: np.ndarray) -> dict[str, float]:
    """By matrix name, over the model's own translations of random tokens.

    A run folder holds no text. Random tokens will do, as every such value is normalised or a mean of ones
    that are. A recurrent layer's output never passes 1.
    """
    [targets] = _run(to_proto(search), ["target_ids"], {"source_ids": source_ids})

    proto = to_proto(score)
    factors = {
        name: operands(node)[0].name
        for node in score.graph
        if node.op_type in ("MatMul", *RECURRENT_OPERATORS) and (name := _matrix_behind(operands(node)[1]))
    }
    proto.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, set(map(str, factors.values()))))
    values = _run(proto, list(factors.values()), {"source_ids": source_ids, "target_ids": targets[:, 0]})
    peaks = {name: max(float(np.abs(seen).max()), 1e-6) for name, seen in zip(factors, values, strict=True)}
    return {name: 1.0 for name in score.graph.initializers if name.endswith("recurrent_kernel")} | peaks


def _matrix_behind(value: ir.Value) -> str | None:
    while (node := value.producer()) is not None and node.op_type in ("Gather", "Transpose", "Unsqueeze"):
        value = operands(node)[0]
    return value.name if is_matrix(value) else None


def _run(proto: onnx.ModelProto, outputs: list[Any], feed: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(outputs, feed)
