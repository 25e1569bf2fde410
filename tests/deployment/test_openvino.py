"""OpenVINO runs model.onnx as onnxruntime does."""

import json

import pytest

from keras_s2s.text.padding import padded
from tests.deployment.tools import run

pytestmark = pytest.mark.deployment

PROGRAM = """
import importlib.util, json, sys
assert importlib.util.find_spec("openvino_telemetry") is None
import numpy, openvino
model = openvino.Core().compile_model(sys.argv[1], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
outputs = model({"source_ids": numpy.array(json.load(sys.stdin), numpy.int32)})
print(json.dumps(outputs["target_ids"][:, 0].tolist()))
"""


def test_openvino_translates_as_the_package_does(openvino_python, onnx_model, onnx_translator, texts, wanted):
    tokenizer = onnx_translator.tokenizer
    source_ids = padded(tokenizer.encode(texts))[:, : onnx_translator.max_tokens].tolist()
    target_ids = run(openvino_python, "-c", PROGRAM, onnx_model / "model.onnx", stdin=json.dumps(source_ids))
    assert tokenizer.decode(json.loads(target_ids)) == wanted
