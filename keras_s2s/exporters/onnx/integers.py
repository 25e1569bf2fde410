"""TensorFlow counts in int32, and ONNX in int64. With one type inside a graph, the casts between them go.

It also keeps a search on a GPU, where onnxruntime gathers no int32.
"""

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common

from keras_s2s.exporters.onnx.editing import Builder, apply, operands

_NARROW, _WIDE = ir.DataType.INT32, ir.DataType.INT64
# Results that are always int64, though the converter may not say so.
_COUNTS = {("Shape", 0), ("Size", 0), ("TopK", 1), ("NonZero", 0)}


def widen(model: ir.Model) -> None:
    """The graph's own inputs and outputs stay int32."""
    graph = model.graph
    narrow_inputs, narrow_outputs = (
        [value for value in side if value.dtype == _NARROW] for side in (graph.inputs, graph.outputs)
    )
    for value in graph.initializers.values():
        if value.const_value is not None and value.const_value.dtype == _NARROW:
            value.const_value, value.dtype = _widened(value.const_value), _WIDE
    for node in graph.all_nodes():
        if node.op_type == "Cast" and node.attributes.get_int("to") == _NARROW:
            node.attributes["to"] = ir.AttrInt64("to", _WIDE)
        elif (fill := node.attributes.get_tensor("value")) is not None and fill.dtype == _NARROW:
            node.attributes["value"] = ir.AttrTensor("value", _widened(fill))
    for body in model.graphs():
        for value in [*body.inputs, *(value for node in body for value in node.outputs)]:
            if value.dtype == _NARROW and value not in narrow_inputs:
                value.type = ir.TensorType(_WIDE)
    for value in narrow_inputs:
        uses, wide = list(value.uses()), Builder(model, graph[0])("Cast", value, to=_WIDE)
        for user, index in uses:
            user.replace_input_with(index, wide)
    for value in narrow_outputs:
        graph.append(cast := ir.node("Cast", [value], {"to": _NARROW}))
        [narrow] = cast.outputs
        graph.outputs[graph.outputs.index(value)] = narrow
        narrow.dtype, narrow.name, value.name = _NARROW, value.name, f"{value.name}/wide"
    common.NameFixPass()(model)
    common.ShapeInferencePass(strict_mode=False, data_prop=False)(model)
    apply(model, _skip_idle_cast)


def _widened(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
    return ir.tensor(tensor.numpy().astype(np.int64), name=tensor.name)


def _skip_idle_cast(node: ir.Node, build: Builder) -> ir.Value | None:
    if node.op_type != "Cast" or node.attributes.get_int("to") != _WIDE:
        return None
    [value] = operands(node)
    maker = value.producer()
    is_wide = value.dtype == _WIDE or (maker is not None and (maker.op_type, value.index()) in _COUNTS)
    if not is_wide:
        return None
    return build("Identity", value) if node.outputs[0].is_graph_output() else value
