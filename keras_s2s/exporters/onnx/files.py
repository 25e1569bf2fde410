"""Saving several graphs with one copy of the weights."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir

from keras_s2s.errors import UserError, named
from keras_s2s.exporters.onnx.conversion import WEIGHT_PREFIX
from keras_s2s.exporters.onnx.editing import Builder

# Old enough for every runtime that has opset 18.
_IR_VERSION = 8
_SHARED_FROM_BYTES = 4096
# A runtime can map external data, and not copy it, if it starts on a page of memory.
_PAGE = 4096
# From this length on, the field that holds a string's length keeps its size as the string grows by a page.
_LEAST_PADDING = 128
# Protobuf writes no message of 2 GiB. This leaves room for the nodes and the tables of text.
_MOST_WEIGHT_BYTES = 2_100_000_000


def check_size(weight_bytes: int) -> None:
    if weight_bytes > _MOST_WEIGHT_BYTES:
        raise UserError(
            f"the weights take {weight_bytes / 1e9:.1f} GB, and an ONNX file holds at most 2.1; "
            f"use {named('format', 'savedmodel')}, or a smaller model"
        )


def save_graphs(folder: Path, main: str, graphs: Mapping[str, ir.Model]) -> None:
    """`main` stands alone. The others name it as their external data, with the offset of each weight."""
    stored_values = (value.const_value for value in graphs[main].graph.initializers.values())
    check_size(sum(tensor.nbytes for tensor in stored_values if tensor is not None))
    protos = {name: to_proto(graph) for name, graph in graphs.items()}
    stored, offsets = _aligned(protos.pop(main))
    (folder / main).write_bytes(stored)
    for name, proto in protos.items():
        for tensor in _large_weights(proto):
            if (data := tensor.raw_data) in offsets:
                onnx.external_data_helper.set_external_data(tensor, main, offsets[data], len(data))
                tensor.ClearField("raw_data")
        (folder / name).write_bytes(proto.SerializeToString())


def _large_weights(proto: onnx.ModelProto) -> list[onnx.TensorProto]:
    weights = (tensor for tensor in proto.graph.initializer if tensor.name.startswith(WEIGHT_PREFIX))
    return [tensor for tensor in weights if len(tensor.raw_data) >= _SHARED_FROM_BYTES]


def _aligned(proto: onnx.ModelProto) -> tuple[bytes, dict[bytes, int]]:
    """The file's content, with each large weight at the start of a page, and the offset of each.

    Protobuf has no padding, so spaces go in the last `doc_string` that is written before the weight.
    """
    weights = _large_weights(proto)
    owners: list[onnx.ModelProto | onnx.TensorProto] = [proto, *weights[:-1]]
    for owner in owners:
        owner.doc_string = " " * _LEAST_PADDING
    while True:  # Padding may lengthen the field that holds a message's length, which moves what follows.
        stored, offsets, end, moved = proto.SerializeToString(), {}, 0, 0
        for owner, weight in zip(owners, weights, strict=False):
            data = weight.raw_data
            offsets[data] = start = stored.index(data, end)
            gap = -(start + moved) % _PAGE
            owner.doc_string += " " * gap
            end, moved = start + len(data), moved + gap
        if not moved:
            return stored, offsets


def to_proto(model: ir.Model) -> onnx.ModelProto:
    model.ir_version, model.producer_name, model.producer_version = _IR_VERSION, "keras-s2s", None
    domains = {node.domain for node in model.graph.all_nodes()}
    for domain in set(model.opset_imports) - domains:
        del model.opset_imports[domain]
    _compute_empty_vectors(model)
    _copy_passed_inputs(model)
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


def _copy_passed_inputs(model: ir.Model) -> None:
    """OpenVINO refuses a Loop whose body gives one of its inputs as a result."""
    for body in model.graph.subgraphs():
        for index, value in enumerate(body.outputs):
            if value.is_graph_input():
                body.append(copy := ir.node("Identity", [value]))
                body.outputs[index] = copy.outputs[0]
                copy.outputs[0].type = value.type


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
