"""Running text.onnx, or one step by itself in either back end."""

import numpy as np
import onnxruntime
import tensorflow as tf
from onnx import TensorProto, helper

from keras_s2s.exporters.saved_model.serving_ops import SERVING_OPS
from keras_s2s.exporters.text_graph import utf8
from keras_s2s.exporters.text_graph.graph import Tensor
from keras_s2s.exporters.text_graph.in_onnx import OnnxGraph
from keras_s2s.exporters.text_graph.in_tensorflow import TfGraph
from keras_s2s.exporters.text_graph.rows import Rows
from keras_s2s.tokenizer.padding import padded


def answers(session, rows):
    """The outputs of text.onnx by name, as lists, with strings for the texts."""
    outputs = session.run(None, {"text": padded(list(map(list, rows))).astype(np.uint8)})

    def plain(values):
        if values.dtype != np.uint8:
            return values.tolist()
        return list(map(plain, values)) if values.ndim > 1 else values.tobytes().rstrip(b"\0").decode()

    return {output.name: plain(values) for output, values in zip(session.get_outputs(), outputs, strict=True)}


def in_onnx(build, dtype):
    graph = OnnxGraph()
    graph.output("output", build(Tensor(graph, "input")))
    types = {"input": helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), "output": TensorProto.INT64}
    ends = [[helper.make_tensor_value_info(*end, [None, None])] for end in types.items()]
    proto = helper.make_graph([*graph.tables, *graph.nodes], "stage", *ends, list(graph.constants.values()))
    model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda given: session.run(None, {"input": given})[0]


def in_tensorflow(build, dtype):
    function = tf.function(lambda given: build(Tensor(TfGraph(), given)).value, autograph=False)
    traced = function.get_concrete_function(tf.TensorSpec([None, None], dtype))
    graph = traced.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    assert {node.op for node in nodes} <= SERVING_OPS
    return lambda given: traced(tf.constant(given)).numpy()


def stage(back_end, build, dtype=np.uint8):
    """`build` makes rows out of a padded input. Gives a function that takes and gives lists of rows."""
    run = back_end(lambda given: Rows(build(given)).padded(), dtype)
    return lambda rows: [
        np.trim_zeros(row, "b").tolist() for row in run(padded([list(row) for row in rows]).astype(dtype))
    ]


def text_stage(back_end, build):
    """As `stage`, where `build` takes rows of characters and the function a list of strings."""
    run = stage(back_end, lambda given: build(utf8.decode(utf8.unpadded(given))))
    return lambda texts: run([text.encode() for text in texts])


def as_strings(rows):
    return ["".join(map(chr, row)) for row in rows]


def from_text_graph(folder, texts):
    """What the text.onnx of an export answers, with nothing of the package around it."""
    return answers(onnxruntime.InferenceSession(folder / "text.onnx"), [text.encode() for text in texts])
