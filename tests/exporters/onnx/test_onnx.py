import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
import pytest

from keras_s2s import Translator, UserError, export
from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.exporters.onnx import write_onnx
from keras_s2s.exporters.onnx.editing import is_fixed, operands
from keras_s2s.tokenizer.padding import padded
from tests.conftest import WITH_SPANS, assert_spans_are_kept
from tests.exporters.text_graph.harness import from_text_graph


@pytest.fixture(scope="module")
def fast_model(run_folder, tmp_path_factory):
    output, search = tmp_path_factory.mktemp("fast"), {"beam_size": 3, "n_best": 2, "beam_margin": 8.0}
    return export(run_folder, format="onnx", output=output, fast=True, shortlist=True, **search)


@pytest.fixture(scope="module")
def int8_model(run_folder, tmp_path_factory):
    """With no shortlist and no margin."""
    output = tmp_path_factory.mktemp("int8")
    return export(run_folder, format="onnx", output=output, int8=True, beam_size=3, n_best=2)


@pytest.fixture(params=["fast_model", "int8_model"])
def inexact_model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def session(onnx_model):
    return onnxruntime.InferenceSession(onnx_model / "model.onnx")


@pytest.mark.parametrize("name", ["model.onnx", "constrained.onnx", "score.onnx"])
def test_each_graph_is_valid_and_uses_standard_operators_only(onnx_model, name):
    onnx.checker.check_model(onnx_model / name, full_check=True)
    assert {node.domain for node in ir.load(onnx_model / name).graph.all_nodes()} == {""}


def test_the_encoder_is_native_and_only_the_search_loops(onnx_model):
    operators = [node.op_type for node in ir.load(onnx_model / "model.onnx").graph]
    assert (operators.count("GRU"), operators.count("Loop")) == (2, 1)


def test_each_weight_is_stored_once_for_the_graphs_that_take_ids(onnx_model, run_folder):
    stored = b"".join(path.read_bytes() for path in onnx_model.glob("*.onnx") if path.name != "text.onnx")
    matrices = [values for values in RunFolder(run_folder).load_weights().values() if values.nbytes >= 4096]
    assert len(matrices) > 10
    assert [stored.count(values.tobytes()) for values in matrices] == [1] * len(matrices)
    assert not any(values.T.tobytes() in stored for values in matrices)


@pytest.mark.parametrize("name", ["constrained.onnx", "score.onnx"])
def test_each_shared_weight_starts_on_a_page(onnx_model, inexact_model, name):
    for folder in (onnx_model, inexact_model):
        tensors = onnx.load(folder / name, load_external_data=False).graph.initializer
        offsets = [
            int(entry.value) for one in tensors for entry in one.external_data if entry.key == "offset"
        ]
        assert offsets and {offset % 4096 for offset in offsets} == {0}


def test_only_the_source_is_required_and_the_settings_are_optional(session, onnx_translator):
    assert [given.name for given in session.get_inputs()] == ["source_ids"]
    source = {"source_ids": padded(onnx_translator.tokenizer.encode(["the cat.", "a dog sees."]))}
    ids, scores = session.run(["target_ids", "scores"], source)
    assert onnx_translator.tokenizer.decode(ids[:, 0]) == ["le chat.", "un chien voit."]
    assert scores.shape == (2, 5)
    settings = {"beam_size": np.array(2, np.int32), "length_penalty": np.array(0, np.float32)}
    scores, log_probs = session.run(["scores", "log_probs"], source | settings)
    assert scores.shape == (2, 2)
    np.testing.assert_array_equal(scores, log_probs)


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (2, 0), (1, 3)])
def test_an_empty_batch_or_source_gets_an_answer(session, shape):
    ids, scores = session.run(["target_ids", "scores"], {"source_ids": np.zeros(shape, np.int32)})
    assert ids.shape[:2] == scores.shape == (shape[0], 5)
    assert not ids.any() and np.isfinite(scores).all()


def test_the_fast_export_says_that_it_is_not_exact_and_keeps_its_settings(fast_model, onnx_model):
    manifest = json.loads((fast_model / "manifest.json").read_text())
    assert (manifest["exact"], manifest["int8"], manifest["shortlist"]) == (False, True, True)
    assert json.loads((onnx_model / "manifest.json").read_text())["exact"]
    [scores] = onnxruntime.InferenceSession(fast_model / "model.onnx").run(
        ["scores"], {"source_ids": padded([[300]])}
    )
    assert scores.shape == (1, 2)
    assert Translator.load(fast_model).info.beam_size == 3


def test_the_fast_export_translates_nearly_alike_whatever_the_batch(
    inexact_model, onnx_translator, unseen_pairs
):
    sources = [source for source, _ in unseen_pairs]
    fast = Translator.load(inexact_model)
    together = fast.translate_detailed(sources)
    assert np.mean(np.array([one.text for one in together]) == onnx_translator.translate(sources)) > 0.9
    for one, alone in zip(
        together, Translator(fast.backend, batch_size=1).translate_detailed(sources), strict=True
    ):
        assert one.text == alone.text
        assert one.hypotheses[0].log_prob == pytest.approx(alone.hypotheses[0].log_prob, abs=1e-4)
    assert "félin" in fast.translate(["the cat."], glossary={"cat": "félin"})[0]


def test_the_fast_export_s_text_graph_has_its_search_and_its_settings(inexact_model, unseen_pairs):
    texts = ["THE CAT.", "a <b>dog</b> sees %s.", *(source for source, _ in unseen_pairs[:20])]
    found = from_text_graph(inexact_model, [*texts, WITH_SPANS])
    expected = Translator.load(inexact_model).translate_detailed(texts, n_best=2, beam_size=3)
    # An empty slot, which a margin may leave, has no text.
    assert found["translations"][:-1] == [[*(one.text for one in row.hypotheses), ""][:2] for row in expected]
    assert_spans_are_kept(found["translation"][-1])


def test_an_int8_export_is_greedy_at_a_beam_of_one(int8_model, unseen_pairs):
    backend, sources = Translator.load(int8_model), [source for source, _ in unseen_pairs]
    found = backend.translate_detailed(sources, beam_size=1, protect=False)
    # A prefix sends its batch to the constrained graph, which has only the beam's loop.
    firsts = [one.text.split()[0] for one in found]
    steered = backend.translate_detailed(sources, beam_size=1, protect=False, prefixes=firsts)
    assert [one.text for one in found] == [one.text for one in steered]
    np.testing.assert_allclose(
        *([one.hypotheses[0].score for one in side] for side in (found, steered)), atol=1e-4
    )


def test_its_loops_share_one_table_of_projected_embeddings(inexact_model):
    graph = ir.load(inexact_model / "model.onnx").graph
    assert [node.graph for node in graph.all_nodes() if node.op_type == "Gemm"] == [graph]


def steps_of(model):
    loops = (node.attributes["body"].as_graph() for node in model.graph.all_nodes() if node.op_type == "Loop")
    return [body for body in loops if not any(node.op_type == "Loop" for node in body)]


def test_a_step_has_few_operators_and_finds_its_weights_where_they_are_packed(onnx_model, int8_model):
    for folder, most in ((onnx_model, 125), (int8_model, 135)):
        model = ir.load(folder / "model.onnx")
        for step in steps_of(model):
            assert len(step) <= most
            products = [node for node in step if node.op_type.startswith("MatMul")]
            matrices = [node.inputs[1] for node in products if is_fixed(node.inputs[1])]
            [outside] = {matrix.graph for matrix in matrices}
            assert any(node.op_type == "Loop" and node.attributes["body"].value is step for node in outside)


# The types, of these three, that each operator's data may have in the CUDA provider at opset 18. From
# onnxruntime's docs/OperatorKernels.md at commit 008eeb96.
ON_A_GPU = {
    ir.DataType.FLOAT: "LayerNormalization LogSoftmax MatMul Pad Sigmoid Softmax Softplus Tanh",
    ir.DataType.INT64: "",
    ir.DataType.BOOL: "And Not Or Pad",
}
FOR_NUMBERS = """Add CumSum Div Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg Pow Range
    ReduceMax ReduceMin ReduceSum Sub TopK Where"""
FOR_ALL = """Cast Concat ConstantOfShape Equal Expand Gather GatherElements GatherND Identity If Loop NonZero
    Reshape ScatterND Shape Size Slice Split Squeeze Transpose Unsqueeze"""


def test_every_operator_of_the_search_loops_has_a_kernel_for_a_gpu(run_folder, onnx_model, tmp_path):
    write_onnx(RunFolder(run_folder), tmp_path, ExportOptions(5, 5, 1.0, shortlist=True, beam_margin=2), True)
    for folder in (onnx_model, tmp_path):
        model = ir.from_proto(onnx.shape_inference.infer_shapes(onnx.load(folder / "model.onnx")))
        loops = [node for node in model.graph.all_nodes() if node.op_type == "Loop"]
        inside = [node for loop in loops for node in loop.attributes["body"].as_graph().all_nodes()]
        assert len(inside) > 100
        for node in inside:
            kind = operands(node)[1 if node.op_type == "Where" else 0].dtype
            offered = [ON_A_GPU[kind], FOR_ALL, FOR_NUMBERS * (kind != ir.DataType.BOOL)]
            assert node.op_type in " ".join(offered).split(), (node.op_type, kind)


def test_the_fast_export_holds_no_float_matrix(inexact_model):
    initializers = ir.load(inexact_model / "model.onnx").graph.initializers.values()
    assert not [
        one.name
        for one in initializers
        if one.dtype == ir.DataType.FLOAT and len(one.shape) == 2 and one.shape[0] > 2
    ]


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("model.onnx", lambda data: data[:999], "model.onnx is damaged"),
        ("manifest.json", lambda data: b"{}", "manifest.json is damaged"),
        (
            "manifest.json",
            lambda data: data.replace(b'"format_version": 1', b'"format_version": 9'),
            "upgrade",
        ),
        ("tokenizer.model", lambda data: b"text", "tokenizer.model is damaged"),
        ("model.onnx", lambda data: b"\x32\x01x" + data, "has been changed"),
    ],
)
def test_a_damaged_export_without_checksums_is_named(tmp_path, name, damage, words):
    copy = shutil.copytree(Path(__file__).parents[2] / "formats/v1/onnx", tmp_path / "copy")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(UserError, match=words):
        Translator.load(copy).score([("a", "b")])
