"""Saving several graphs with one copy of the weights."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir

from keras_s2s.exporters.onnx.conversion import WEIGHT_PREFIX
from keras_s2s.exporters.onnx.editing import Builder

# Old enough for every runtime that has opset 18.
_IR_VERSION = 8
_SHARED_FROM_BYTES = 4096


def save_graphs(folder: Path, main: str, graphs: Mapping[str, ir.Model]) -> None:
    """`main` stands alone. The others name it as their external data, with the offset of each weight."""
    protos = {name: to_proto(graph) for name, graph in graphs.items()}
    stored = protos.pop(main).SerializeToString()
    (folder / main).write_bytes(stored)
    for name, proto in protos.items():
        for tensor in proto.graph.initializer:
            data = tensor.raw_data
            large = tensor.name.startswith(WEIGHT_PREFIX) and len(data) >= _SHARED_FROM_BYTES
            if large and (offset := stored.find(data)) >= 0:
                onnx.external_data_helper.set_external_data(tensor, main, offset, len(data))
                tensor.ClearField("raw_data")
        (folder / name).write_bytes(proto.SerializeToString())


def to_proto(model: ir.Model) -> onnx.ModelProto:
    model.ir_version, model.producer_name, model.producer_version = _IR_VERSION, "keras-s2s", None
    domains = {node.domain for node in model.graph.all_nodes()}
    for domain in set(model.opset_imports) - domains:
        del model.opset_imports[domain]
    _compute_empty_vectors(model)
    _shorten_names(model)
    return ir.to_proto(model)


def _compute_empty_vectors(model: ir.Model) -> None:
    """OpenVINO reads a stored vector of length 0 as a scalar, and then refuses the Loop that lengthens it."""
    for name, value in list(model.graph.initializers.items()):
        if value.const_value is not None and value.const_value.shape == (0,):
            build, fill = Builder(model, model.graph[0]), np.zeros(1, value.const_value.dtype.numpy())
            value.replace_all_uses_with(
                build("ConstantOfShape", np.zeros(1, np.int64), value=ir.tensor(fill))
            )
            del model.graph.initializers[name]


def _shorten_names(model: ir.Model) -> None:
    """The converter's names and shape notes are long, and the shapes of loop variables do not last."""
    public = {*model.graph.inputs, *model.graph.outputs}
    count = 0
    for graph in model.graphs():
        graph.name, graph.doc_string = "search" if graph is model.graph else "body", None
        for value in [*graph.inputs, *(value for node in graph for value in node.outputs)]:
            if value in public:
                continue
            value.name, count = f"v{count}", count + 1
            if not (value.is_graph_input() or value.is_graph_output()):
                value.type = value.shape = None
            elif value.shape is not None:
                value.shape = ir.Shape([size if isinstance(size, int) else None for size in value.shape])
    for number, node in enumerate(model.graph.all_nodes()):
        node.name = f"{node.op_type}_{number}"
