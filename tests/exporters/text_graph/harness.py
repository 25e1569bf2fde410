"""Running text.onnx, or one of its stages by itself."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

from keras_s2s.exporters.text_graph import utf8
from keras_s2s.exporters.text_graph.graph import Graph, Tensor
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


def stage(build, dtype=TensorProto.UINT8):
    """`build` makes rows out of a padded input. Gives a function that takes and gives lists of rows."""
    graph = Graph()
    graph.named("output", Rows(build(Tensor(graph, "input"))).padded())
    ends = [
        [helper.make_tensor_value_info(*end, [None, None])]
        for end in [("input", dtype), ("output", TensorProto.INT64)]
    ]
    proto = helper.make_graph(graph.nodes, "stage", *ends, list(graph.constants.values()))
    model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(rows):
        given = padded([list(row) for row in rows]).astype(helper.tensor_dtype_to_np_dtype(dtype))
        return [np.trim_zeros(row, "b").tolist() for row in session.run(None, {"input": given})[0]]

    return run


def text_stage(build):
    """As `stage`, where `build` takes rows of characters and the function a list of strings."""
    run = stage(lambda given: build(utf8.decode(utf8.unpadded(given))))
    return lambda texts: run([text.encode() for text in texts])


def as_strings(rows):
    return ["".join(map(chr, row)) for row in rows]
