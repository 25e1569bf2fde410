"""Measures how large the values are that each weight matrix is multiplied with."""

from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime

from keras_s2s.exporters.onnx.conversion import RECURRENT_OPERATORS
from keras_s2s.exporters.onnx.editing import operands
from keras_s2s.exporters.onnx.files import to_proto
from keras_s2s.exporters.onnx.int8 import is_matrix
from keras_s2s.tokenizer.padding import padded

_SENTENCES, _LONGEST = 96, 24


def measure_input_peaks(search: ir.Model, score: ir.Model, known_ids: np.ndarray) -> dict[str, float]:
    """By matrix name, over the model's own translations of random tokens.

    A run folder holds no text. Random tokens will do, as every such value is normalised or a mean of ones
    that are. A recurrent layer's output never passes 1.
    """
    random = np.random.default_rng(0)
    source_ids = padded([random.choice(known_ids, 1 + row % _LONGEST).tolist() for row in range(_SENTENCES)])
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
    return onnxruntime.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"]).run(
        outputs, feed
    )
