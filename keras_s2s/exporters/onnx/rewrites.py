"""Rewrites that leave a converted graph's results alone and make its search step cheaper."""

import re
from collections.abc import Callable

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common

from keras_s2s.exporters.onnx.editing import TABLE, Builder, apply, constant, is_fixed, made_by, operands
from keras_s2s.exporters.onnx.integers import widen

# A Loop's inputs and its body's start with a counter and a condition; its body's outputs with a condition.
_LOOP_INPUTS, _BODY_OUTPUTS = 2, 1
_TO_THE_END = 10**9  # as the converter writes it
_NORM_OFFSET = re.compile(r"/(norm_\d+|attention_norm)/offset$")


def simplify(model: ir.Model, look_up: bool) -> None:
    """To `look_up` saves a product in each step, and takes three times the embedding table's memory."""
    common.NameFixPass()(model)
    common.LiftSubgraphInitializersToMainGraphPass()(model)
    for loop in reversed(_loops(model)):
        _stop_carrying_constants(loop)
    widen(model)
    common.IdentityEliminationPass()(model)
    for rewrite in (
        _multiply_in_any_rank,
        _reshape_by_constants,
        _fuse_layer_norm,
        _skip_idle_slice,
        _read_size_directly,
        _bound_top_k_directly,
        _skip_round_trip_squeeze,
    ):
        apply(model, rewrite)
    common.IdentityEliminationPass()(model)
    if look_up:
        apply(model, _look_up_projection)
    tidy(model)


def tidy(model: ir.Model) -> None:
    common.DeduplicateInitializersPass(size_limit=16)(model)
    for owner in reversed([node for node in model.graph.all_nodes() if node.op_type in ("Loop", "If")]):
        # Left in the branches, a table that is made from the weights would be made and kept once for each.
        _hoist(owner, is_fixed if owner.op_type == "If" else lambda value: True)
    for graph in model.graphs():
        _merge_twins(graph)
    common.RemoveUnusedNodesPass()(model)
    common.NameFixPass()(model)


def spare_passes_over_logits(model: ir.Model) -> None:
    """In a step, each pass over [B,K,V] costs as much as dozens of other operators."""
    apply(model, _add_bias_in_product)
    apply(model, _normalise_in_branch)
    tidy(model)


def _add_bias_in_product(node: ir.Node, build: Builder) -> ir.Value | None:
    """The output layer's bias becomes one more row of its matrix, and the features get a 1."""
    is_in_step = node.op_type == "Add" and node.graph is not build.model.graph
    factors = made_by(node.inputs[0], "MatMul") if is_in_step else []
    turned = made_by(factors[1], "Transpose") if factors else []
    if not (turned and (turned[0].name or "").endswith(TABLE) and is_fixed(bias := operands(node)[1])):
        return None
    row = build("Expand", build("Reshape", bias, np.array([1, -1])), build("Shape", factors[1], start=1))
    matrix = build("Concat", factors[1], row, axis=0)
    features = build("Pad", factors[0], np.array([0, 1]), np.float32(1), np.array([-1]))
    return build("MatMul", features, matrix)


def _normalise_in_branch(node: ir.Node, build: Builder) -> ir.Value | None:
    """A branch that passes the log-probabilities on as they are would have to copy them."""
    logits = made_by(node.inputs[0], "LogSoftmax") if node.op_type == "Identity" else []
    if not logits or (maker := operands(node)[0].producer()) is None:
        return None
    if any(user.graph is maker.graph for user, _ in maker.outputs[0].uses()):
        return None
    for user, index in [use for use in maker.outputs[0].uses() if use.node is not node]:
        user.replace_input_with(index, Builder(build.model, user)("LogSoftmax", logits[0], axis=-1))
    return build("LogSoftmax", logits[0], axis=-1)


def offer_for_packing(model: ir.Model) -> None:
    """Restate each weight of a nested loop's products just outside that loop, where it is folded on loading.

    onnxruntime packs a matrix for its kernels once only if it finds it in the product's own graph or in the
    next one out. Otherwise it packs it anew in every step, which can take ten times as long as the product.
    """
    for loop in _loops(model):
        for node in loop.attributes["body"].as_graph() if loop.graph is not model.graph else ():
            if node.op_type.startswith("MatMul") and is_fixed(weight := operands(node)[1]):
                build = Builder(model, loop)
                node.replace_input_with(1, build("Reshape", weight, build("Shape", weight)))


def _loops(model: ir.Model) -> list[ir.Node]:
    """Outer before inner."""
    return [node for node in model.graph.all_nodes() if node.op_type == "Loop"]


def _stop_carrying_constants(loop: ir.Node) -> None:
    """The converter threads every weight through the loop. Read from outside, a runtime can pack it once."""
    body = loop.attributes["body"].as_graph()
    carried = len(loop.inputs) - _LOOP_INPUTS
    kept: list[int] = []
    for index in reversed(range(carried)):
        inner, outer = body.inputs[_LOOP_INPUTS + index], loop.inputs[_LOOP_INPUTS + index]
        result = body.outputs[_BODY_OUTPUTS + index]
        while passed := made_by(result, "Identity"):
            result = passed[0]
        if result is inner and outer is not None:
            body.outputs.pop(_BODY_OUTPUTS + index)
            inner.replace_all_uses_with(outer)
            body.inputs.pop(_LOOP_INPUTS + index)
            loop.outputs[index].replace_all_uses_with(outer, replace_graph_outputs=True)
        else:
            kept.insert(0, index)
    inputs = [*loop.inputs[:_LOOP_INPUTS], *(loop.inputs[_LOOP_INPUTS + index] for index in kept)]
    kept += range(carried, len(loop.outputs))  # what it stacks over its steps
    slimmer = ir.node("Loop", inputs, {"body": body}, num_outputs=len(kept))
    loop.prepend(slimmer)
    for index, new in zip(kept, slimmer.outputs, strict=True):
        new.type = loop.outputs[index].type
        loop.outputs[index].replace_all_uses_with(new, replace_graph_outputs=True)
    assert loop.graph is not None
    loop.graph.remove(loop, safe=True)


def _hoist(owner: ir.Node, may_read: Callable[[ir.Value], bool]) -> None:
    """Move in front of a Loop or an If the nodes that read nothing of its bodies, and only what they may."""
    for body in (attribute.as_graph() for attribute in owner.attributes.values()):
        for node in list(body):
            if _is_movable(node) and all(one.graph is not body and may_read(one) for one in operands(node)):
                body.remove(node)
                owner.prepend(node)


def _is_movable(node: ir.Node) -> bool:
    """A node with a body reads more than its inputs, and a graph's result must stay where it is."""
    return node.op_type not in ("Loop", "If") and not any(value.is_graph_output() for value in node.outputs)


def _merge_twins(graph: ir.Graph) -> None:
    """Compute once what two nodes compute alike. The library's pass leaves loop bodies alone."""
    seen: dict[tuple[object, ...], ir.Node] = {}
    for node in graph:
        if _is_movable(node):
            attributes = sorted((name, str(attribute.value)) for name, attribute in node.attributes.items())
            twin = seen.setdefault((node.op_type, len(node.outputs), *node.inputs, *attributes), node)
            if twin is not node:
                ir.convenience.replace_all_uses_with(node.outputs, twin.outputs)


def _shape_parts(reshape: ir.Node) -> tuple[ir.Value, int, list[int]] | None:
    """For a Reshape to `concat(shape(x)[:end], tail)` with a constant tail: x, end and the tail."""
    if reshape.op_type != "Reshape":
        return None
    match made_by(reshape.inputs[1], "Concat"):
        case [head, tail] if (
            (sliced := made_by(head, "Slice")) and constant(tail) and constant(sliced[1]) == [0]
        ):
            if shaped := made_by(sliced[0], "Shape"):
                return shaped[0], constant(sliced[2])[0], constant(tail)
    return None


def _multiply_in_any_rank(node: ir.Node, build: Builder) -> ir.Value | None:
    """Flatten, multiply, add and reshape back: ONNX's MatMul needs neither reshape."""
    if not (parts := _shape_parts(node)) or parts[1] != -1:
        return None
    product, *bias = made_by(node.inputs[0], "Add") or operands(node)[:1]
    factors = made_by(product, "MatMul")
    if not factors or made_by(factors[0], "Reshape")[:1] != [parts[0]]:
        return None
    product = build("MatMul", parts[0], factors[1])
    return build("Add", product, *bias) if bias else product


def _reshape_by_constants(node: ir.Node, build: Builder) -> ir.Value | None:
    """In an ONNX shape, 0 keeps the size that an axis has."""
    if not (parts := _shape_parts(node)) or parts[0] is not node.inputs[0] or parts[1] < 0:
        return None
    return build("Reshape", parts[0], np.array([0] * parts[1] + parts[2], np.int64))


def _fuse_layer_norm(node: ir.Node, build: Builder) -> ir.Value | None:
    """Matches what `ResidualNorm` computes. Its weights tell it from a like formula in a user's layer."""
    is_norm = node.op_type == "Add" and _NORM_OFFSET.search(operands(node)[1].name or "")
    scaled = made_by(node.inputs[0], "Mul") if is_norm else []
    divided = made_by(scaled[0], "Div") if scaled else []
    if not divided or not (root := made_by(divided[1], "Sqrt")):
        return None
    inputs, epsilon = made_by(divided[0], "Sub")[0], constant(made_by(root[0], "Add")[1])
    return build("LayerNormalization", inputs, scaled[1], operands(node)[1], epsilon=epsilon)


def _skip_idle_slice(node: ir.Node, build: Builder) -> ir.Value | None:
    """The converter follows each new axis, as in `x[:, None]`, with a slice that takes everything."""
    bounds = [constant(value) for value in operands(node)[1:]] if node.op_type == "Slice" else []
    if not bounds or not all(bounds):
        return None
    if any(bounds[0]) or min(bounds[1]) < _TO_THE_END or any({*steps} != {1} for steps in bounds[3:]):
        return None
    return build("Identity", operands(node)[0])


def _read_size_directly(node: ir.Node, build: Builder) -> ir.Value | None:
    """Shape takes the bounds of a slice itself."""
    maker = operands(node)[0].producer() if node.op_type == "Slice" and len(node.inputs) < 5 else None
    if maker is None or maker.op_type != "Shape" or maker.attributes:
        return None
    start, end = map(constant, operands(node)[1:3])
    return build("Shape", *operands(maker), start=start[0], end=end[0]) if start and end else None


def _bound_top_k_directly(node: ir.Node, build: Builder) -> ir.Value | None:
    """`[min(count, size)]`, where the size is still a vector."""
    is_count = any(user.op_type == "TopK" and index == 1 for user, index in node.outputs[0].uses())
    bounds = made_by(node.inputs[0], "Min") if is_count and node.op_type == "Unsqueeze" else []
    size = made_by(bounds[1], "Squeeze") if bounds else []
    return build("Min", bounds[0], size[0]) if size else None


def _skip_round_trip_squeeze(node: ir.Node, build: Builder) -> ir.Value | None:
    squeezed = made_by(node.inputs[0], "Squeeze") if node.op_type == "Unsqueeze" else []
    if len(squeezed) < 2 or constant(squeezed[1]) != (constant(operands(node)[1]) or "unknown"):
        return None
    return build("Identity", squeezed[0])


def _look_up_projection(node: ir.Node, build: Builder) -> ir.Value | None:
    """In the loop, project the whole embedding table and pick rows, rather than the reverse.

    The table's product has constant inputs, so the runtime computes it once, as it loads the graph.
    """
    if node.op_type != "Add" or node.graph is build.model.graph:
        return None
    factors = made_by(node.inputs[0], "MatMul")
    scaled = made_by(factors[0], "Mul") if factors else []
    gathered = made_by(scaled[0], "Gather") if scaled else []
    if not gathered or not (gathered[0].name or "").endswith(TABLE):
        return None
    if not isinstance(constant(scaled[1]), float) or not all(map(is_fixed, (factors[1], operands(node)[1]))):
        return None
    table = build("Gemm", gathered[0], build("Mul", factors[1], scaled[1]), operands(node)[1])
    return build("Gather", table, gathered[1])
