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

from keras_s2s.artifacts.weights import named_variables
from keras_s2s.errors import UserError
from keras_s2s.exporters.onnx.editing import Builder, made_by, operands
from keras_s2s.model import Recurrent

OPSET = 18
WEIGHT_PREFIX = "weights/"
RECURRENT_OPERATORS = ("GRU", "LSTM", "RNN")
# The converter spells each of these in several operators, for the sake of older opsets.
_DIRECT = {"Greater": "Greater", "Less": "Less", "FloorMod": "Mod", "SelectV2": "Where"}


def convert(
    function: Callable[..., Mapping[str, tf.Tensor]],
    inputs: Mapping[str, tf.TensorSpec],
    model: Any,
    tables: Mapping[str, np.ndarray],
) -> ir.Model:
    """`function` takes `inputs` and `tables` by name, and may use the model's layers. Batches come first.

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
            # onnxruntime's GRU aborts the whole process on an empty batch, so that gets a row of zeros.
            rows = tf.shape(tensors[0])[0]
            for name in [name for name, spec in inputs.items() if spec.shape.rank]:
                spare = tf.concat([[tf.maximum(1 - rows, 0)], tf.shape(given[name])[1:]], 0)
                given[name] = tf.concat([given[name], tf.fill(spare, 0)], 0)
                given[name].set_shape(inputs[name].shape)
            return {name: tf.gather(values, tf.range(rows)) for name, values in function(**given).items()}

    traced = stateless.get_concrete_function(*specs)
    # A tensor that a model keeps as an attribute is an input to the converter too.
    for index, (outer, inner) in enumerate(traced.graph.captures):
        if outer.dtype != tf.resource:
            constants[inner.op.name] = name = f"captured_{index}"
            arrays[name] = outer.numpy()
    converted = _to_onnx(traced)
    graph = converted.graph
    for value in [value for value in graph.inputs if value.name in constants]:
        graph.inputs.remove(value)
        name = constants[value.name or ""]
        value.name = WEIGHT_PREFIX + name
        value.const_value = ir.tensor(arrays[name], name=value.name)
        graph.register_initializer(value)
    return converted


def _to_onnx(function: Any) -> ir.Model:
    """The converter's steps one by one, as its entry point ignores errors and runs every optimiser."""
    for library in ("tf2onnx", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    inputs, outputs = ([tensor.name for tensor in side] for side in (function.inputs, function.outputs))
    names = {name: name.removesuffix(":0") for name in inputs}
    names |= dict(zip(outputs, sorted(function.structured_outputs), strict=True))
    emitters = {
        "PyFunc": _emit_recurrence,
        "GatherV2": _emit_gather,
        "Erfc": _emit_erfc,
        "MatMul": _emit_product,
    }
    emitters |= dict.fromkeys(_DIRECT, _emit_directly)
    # The usual way registers the loops' functions with TensorFlow, where their names may be taken already.
    definition = tf2onnx.tf_loader.from_function(function, inputs, outputs, large_model=True)
    with tf.Graph().as_default() as inlined:
        tf.import_graph_def(definition, name="")
        frozen = tf2onnx.tf_loader.tf_optimize(inputs, outputs, inlined.as_graph_def(add_shapes=True))
    with tf.device("/CPU:0"), tf.Graph().as_default() as imported:
        tf.import_graph_def(frozen, name="")
        graph = tf2onnx.tfonnx.process_tf_graph(
            imported,
            opset=OPSET,
            custom_op_handlers={operator: (emit, []) for operator, emit in emitters.items()},
            input_names=inputs,
            output_names=outputs,
            tensors_to_rename=names,
        )
        # Two of the others, together, merge reshapes into one that fails when run.
        optimisers = {"fold_constants": tf2onnx.optimizer.ConstFoldOptimizer}
        graph = tf2onnx.optimizer.optimize_graph(graph, catch_errors=False, optimizers=optimisers)
        converted = ir.from_proto(graph.make_model("keras-s2s"))
    _mend_loops(converted)
    if foreign := {node.op_type for node in converted.graph.all_nodes() if not onnx.defs.has(node.op_type)}:
        raise UserError(f"the model uses operations that ONNX lacks: {', '.join(sorted(foreign))}")
    return converted


def _mend_loops(model: ir.Model) -> None:
    """The converter makes two mistakes in the loop of a stock Keras recurrent layer, and one in a search."""
    for node in list(model.graph.all_nodes()):
        if node.op_type == "Identity":  # It was a list's constructor, and still has that one's second input.
            node.resize_inputs(1)
        elif node.op_type == "Loop":  # onnxruntime must be told that the counter and the flag are scalars.
            for value in node.attributes["body"].as_graph().inputs[:2]:
                value.shape = ir.Shape([]) if value.shape is None else value.shape
        elif node.op_type == "Less" and node.graph is not None and node.graph is not model.graph:
            counter, limit = operands(node)
            # ONNX counts a loop's steps in int64, and the limit is left in int32.
            if node.graph.inputs and made_by(counter, "Identity") == [node.graph.inputs[0]]:
                node.replace_input_with(1, Builder(model, node)("Cast", limit, to=ir.DataType.INT64))


def run_natively(layer: Recurrent, inputs: tf.Tensor, state: tf.Tensor | None) -> tf.Tensor:
    """Stands for ONNX's own GRU, LSTM or RNN operator, where the converter would write a slow Loop."""
    cell = layer.stock.cell
    weights = [
        tf.transpose(cell.kernel),
        tf.transpose(cell.recurrent_kernel),
        tf.convert_to_tensor(cell.bias),
    ]
    if layer.cell == "lstm":
        # Keras has the gates as input, forget, candidate, output; ONNX has the output gate second.
        order = np.arange(4 * layer.units).reshape(4, -1)[[0, 3, 1, 2]].ravel()
        weights = [tf.gather(weight, order.astype(np.int32)) for weight in weights]
    *kernels, bias = weights
    if layer.cell != "gru":  # ONNX has a second bias, for the state.
        bias = tf.pad(bias, [[0, bias.shape[0]]])
    first = [] if state is None else layer.state_parts(state)
    arguments = [
        tf.transpose(inputs, [1, 0, 2]),
        *(tf.expand_dims(kernel, 0) for kernel in kernels),
        tf.reshape(bias, [1, -1]),
        *(tf.expand_dims(part, 0) for part in first),
    ]
    # A placeholder that is never run: `_emit_recurrence` reads its token.
    [states] = tf.raw_ops.PyFunc(
        input=arguments, token=f"{layer.cell.upper()} {layer.units}", Tout=[tf.float32]
    )
    states.set_shape([None, 1, None, layer.units])  # [T,directions,B,units]
    return tf.transpose(tf.squeeze(states, 1), [1, 0, 2])


def _emit_recurrence(graph: Any, node: Any, name: str, arguments: Any) -> Any:
    operator, _, units = node.get_attr_value("token").decode().partition(" ")
    if operator not in RECURRENT_OPERATORS:  # a call of the user's own to Python
        return node
    attributes = {"hidden_size": int(units)} | ({"linear_before_reset": 1} if operator == "GRU" else {})
    inputs, outputs = list(node.input), list(node.output)
    if len(inputs) > 4:
        inputs.insert(4, "")  # no sequence lengths
    graph.remove_node(node.name)
    shapes, types = [[-1, 1, -1, int(units)]], [onnx.TensorProto.FLOAT]
    return graph.make_node(
        operator, inputs, attributes, outputs=outputs, shapes=shapes, dtypes=types, name=name
    )


def _emit_directly(graph: Any, node: Any, name: str, arguments: Any) -> Any:
    node.type = _DIRECT[node.type]
    return node


def _emit_erfc(graph: Any, node: Any, name: str, arguments: Any) -> Any:
    """Keras's GELU uses it, and ONNX has only its complement."""
    one = graph.make_const(f"{name}/one", np.array(1, np.float32))
    graph.replace_inputs(node, [*one.output, *graph.make_node("Erf", node.input).output])
    node.type = "Sub"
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


def _emit_product(graph: Any, node: Any, *_: Any) -> None:
    """The converter leaves out the transposing of a matrix whose shape it has lost, as in a nested loop."""
    for index, flag in enumerate(("transpose_a", "transpose_b")):
        if node.get_attr_value(flag):
            graph.insert_new_node_on_input(
                node, "Transpose", node.input[index], input_index=index, perm=[1, 0]
            )
    node.attr.clear()
