"""A TensorFlow function to an ONNX graph. Everything that depends on tf2onnx is here."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import onnx
import onnx_ir as ir
import tensorflow as tf
import tf2onnx

from keras_s2s.errors import RunError
from keras_s2s.model import Recurrent, Seq2Seq
from keras_s2s.run_folder import named_variables

OPSET = 18
WEIGHT_PREFIX = "weights/"
# The converter spells each of these in several operators, for the sake of older opsets.
_DIRECT = {"Greater": "Greater", "Less": "Less", "SelectV2": "Where"}


def convert(
    function: Callable[..., Mapping[str, tf.Tensor]],
    inputs: Mapping[str, tf.TensorSpec],
    model: Seq2Seq,
    tables: Mapping[str, np.ndarray],
) -> ir.Model:
    """`function` takes `inputs` and `tables` by name, and may use the model's layers.

    Weights and tables go through the converter as inputs and become initializers afterwards. Given
    constants, it would write a copy for each use.
    """
    variables = named_variables(model)
    arrays = {name: variable.numpy() for name, variable in variables.items()} | dict(tables)
    constants = {f"constant_{index}": name for index, name in enumerate(arrays)}
    specs = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in inputs.items()]
    specs += [
        tf.TensorSpec(arrays[name].shape, arrays[name].dtype, alias) for alias, name in constants.items()
    ]

    @tf.function(autograph=False)
    def stateless(*tensors: tf.Tensor) -> Mapping[str, tf.Tensor]:
        given = dict(zip([*inputs, *arrays], tensors, strict=True))
        with keras.StatelessScope([(variable, given.pop(name)) for name, variable in variables.items()]):
            return function(**given)

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    emitters = {"PyFunc": _emit_recurrence, "GatherV2": _emit_gather} | dict.fromkeys(_DIRECT, _emit_directly)
    handlers = {operator: (emit, []) for operator, emit in emitters.items()}
    proto, _ = tf2onnx.convert.from_function(stateless, specs, opset=OPSET, custom_op_handlers=handlers)
    converted = ir.from_proto(proto)
    graph = converted.graph
    # The converter only logs an operator that it does not know.
    if unknown := {node.op_type for node in graph.all_nodes() if not onnx.defs.has(node.op_type)}:
        raise RunError(f"tf2onnx could not convert {', '.join(sorted(unknown))}")
    for value in [value for value in graph.inputs if value.name in constants]:
        graph.inputs.remove(value)
        name = constants[value.name or ""]
        value.name = WEIGHT_PREFIX + name
        value.const_value = ir.tensor(arrays[name], name=value.name)
        graph.register_initializer(value)
    return converted


def run_natively(layer: Recurrent, inputs: tf.Tensor, state: tf.Tensor | None) -> tf.Tensor:
    """Stands for ONNX's own GRU or RNN operator, where the converter would write a slow Loop."""
    cell = layer.stock.cell
    # ONNX orders the gates as Keras does, and has a second bias where Keras's plain cell has none.
    bias = tf.convert_to_tensor(cell.bias) if layer.cell == "gru" else tf.pad(cell.bias, [[0, layer.units]])
    arguments = [
        tf.transpose(inputs, [1, 0, 2]),
        *(tf.expand_dims(tf.transpose(kernel), 0) for kernel in (cell.kernel, cell.recurrent_kernel)),
        tf.reshape(bias, [1, -1]),
        *([] if state is None else [tf.expand_dims(state, 0)]),
    ]
    # A placeholder that is never run: `_emit_recurrence` reads its token.
    [states] = tf.raw_ops.PyFunc(
        input=arguments, token=f"{layer.cell.upper()} {layer.units}", Tout=[tf.float32]
    )
    states.set_shape([None, 1, None, layer.units])  # [T,directions,B,units]
    return tf.transpose(tf.squeeze(states, 1), [1, 0, 2])


def _emit_recurrence(graph: Any, node: Any, name: str, arguments: Any) -> Any:
    operator, units = node.get_attr_value("token").decode().split()
    attributes = {"hidden_size": int(units)} | ({"linear_before_reset": 1} if operator == "GRU" else {})
    inputs, outputs = list(node.input), list(node.output)
    if len(inputs) == 5:
        inputs.insert(4, "")  # no sequence lengths
    graph.remove_node(node.name)
    shapes, types = [[-1, 1, -1, int(units)]], [onnx.TensorProto.FLOAT]
    return graph.make_node(
        operator, inputs, attributes, outputs=outputs, shapes=shapes, dtypes=types, name=name
    )


def _emit_directly(graph: Any, node: Any, name: str, arguments: Any) -> Any:
    node.type = _DIRECT[node.type]
    return node


def _emit_gather(graph: Any, node: Any, name: str, arguments: Any) -> Any:
    data, indices, axis = node.input
    if node.get_attr_value("batch_dims", 0) == 1 and graph.get_rank(data) == graph.get_rank(indices) == 2:
        graph.remove_input(node, axis, 2)
        node.type = "GatherElements"
        node.set_attr("axis", 1)
    else:
        tf2onnx.onnx_opset.tensor.GatherV2.version_12(graph, node)
    return node
