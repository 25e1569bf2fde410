"""OpenVINO runs model.onnx and text.onnx as onnxruntime does."""

import json

import pytest

from keras_s2s.tokenizer.padding import padded
from tests.deployment.tools import run

pytestmark = pytest.mark.deployment

PROGRAM = """
import importlib.util, json, sys
assert importlib.util.find_spec("openvino_telemetry") is None
import numpy, openvino
model = openvino.Core().compile_model(sys.argv[1], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
outputs = model(numpy.array(json.load(sys.stdin), model.input().element_type.to_dtype()))
print(json.dumps(outputs[sys.argv[2]].tolist()))
"""


def test_openvino_translates_as_the_package_does(openvino_python, onnx_model, onnx_translator, texts, wanted):
    tokenizer = onnx_translator.tokenizer
    source_ids = padded(tokenizer.encode(texts))[:, : onnx_translator.max_tokens].tolist()
    found = run(
        openvino_python, "-c", PROGRAM, onnx_model / "model.onnx", "target_ids", stdin=json.dumps(source_ids)
    )
    assert tokenizer.decode(row[0] for row in json.loads(found)) == wanted


def test_openvino_runs_the_text_graph(openvino_python, onnx_model, lines, unprotected):
    rows = padded([list(line.encode()) for line in lines]).tolist()
    found = run(
        openvino_python, "-c", PROGRAM, onnx_model / "text.onnx", "translation", stdin=json.dumps(rows)
    )
    assert [bytes(row).rstrip(b"\0").decode() for row in json.loads(found)] == unprotected
