"""OpenVINO runs model.onnx and text.onnx as onnxruntime does."""

import json

import pytest

from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer.padding import padded
from tests.deployment.tools import run

pytestmark = pytest.mark.deployment

PROGRAM = """
import importlib.util, json, sys
assert importlib.util.find_spec("openvino_telemetry") is None
import numpy, openvino
model = openvino.Core().compile_model(sys.argv[1], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
for rows in json.load(sys.stdin):
    outputs = model(numpy.array(rows, model.input().element_type.to_dtype()))
    print(json.dumps({name: outputs[name].tolist() for name in sys.argv[2:]}))
"""


def in_openvino(python, graph, batches, *outputs):
    batches = json.dumps([padded(rows).tolist() for rows in batches])
    # This fills fresh memory with noise, so that reading it too early cannot go well by luck.
    command = "env", "MALLOC_PERTURB_=165", python, "-c", PROGRAM, graph, *outputs
    return list(map(json.loads, run(*command, stdin=batches).splitlines()))


def test_openvino_runs_the_graph_that_takes_ids(openvino_python, onnx_model, onnx_translator, unseen_pairs):
    texts, tokenizer = [source for source, _ in unseen_pairs], onnx_translator.tokenizer
    [found] = in_openvino(openvino_python, onnx_model / "model.onnx", [tokenizer.encode(texts)], "target_ids")
    wanted = onnx_translator.translate(texts, split=False, protect=False)
    assert tokenizer.decode(row[0] for row in found["target_ids"]) == wanted


def test_openvino_runs_the_text_graph(openvino_python, onnx_model, translated_lines, translated_running):
    # A text by itself takes other branches than a batch does, and leaves other vectors empty.
    batches = [translated_lines, translated_running, *([one] for one in translated_running)]
    rows = [[list(one.source.encode()) for one in batch] for batch in batches]
    outputs = in_openvino(
        openvino_python, onnx_model / "text.onnx", rows, "translation", "warnings", "confidence"
    )
    for found, batch in zip(outputs, batches, strict=True):
        assert [bytes(row).rstrip(b"\0").decode() for row in found["translation"]] == [
            one.text for one in batch
        ]
        assert found["warnings"] == [sum(map(WARNING_BITS.get, one.warnings)) for one in batch]
        assert found["confidence"] == pytest.approx([one.confidence for one in batch], abs=1e-3)
