"""text.onnx as a whole, against the Translator and the SavedModel."""

import json
import shutil

import numpy as np
import onnx
import onnx.parser
import onnx_ir as ir
import onnxruntime
import pytest

from keras_s2s import RunError
from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.exporters.onnx.text import wrap
from keras_s2s.exporters.parity import check_parity
from keras_s2s.tokenizer.padding import padded
from tests.exporters.text_graph.harness import answers
from tests.server.cases import ODD_BYTES, run_signature

CASED = ["THE CAT SEES A SUMMER.", "The Cat Sees A Dog.", "the BIG dog.", "A J\u030c AJ\u030c CAT.", "A 猫"]


@pytest.fixture(scope="module")
def session(onnx_model):
    # From its bytes, so that no other file is at hand.
    return onnxruntime.InferenceSession((onnx_model / "text.onnx").read_bytes())


def test_it_is_valid_and_uses_standard_operators_only(onnx_model):
    onnx.checker.check_model(onnx_model / "text.onnx", full_check=True)
    assert {node.domain for node in ir.load(onnx_model / "text.onnx").graph.all_nodes()} == {""}


def test_the_manifest_names_its_input_and_outputs(session, onnx_model):
    described = json.loads((onnx_model / "manifest.json").read_text())["graphs"]["text.onnx"]
    assert [given.name for given in session.get_inputs()] == list(described["inputs"]) == ["text"]
    assert [output.name for output in session.get_outputs()] == list(described["outputs"])


def test_it_translates_as_the_translator_does(session, onnx_translator, unseen_pairs):
    texts = CASED + [source for source, _ in unseen_pairs]
    found = answers(session, [text.encode() for text in texts])["translation"]
    assert found == onnx_translator.translate(texts, split=False, protect=False)
    assert found[0] == "LE CHAT VOIT UN ÉTÉ."


def test_every_row_gets_what_the_saved_model_gives_it(session, saved_model_translator):
    rows = [*ODD_BYTES, *map(str.encode, CASED), b"e\xff\xcc\x81 e\0\xcc\x81", b"a b\t" * 50_000]
    # The word that decides the case lies far past the tokens that are read.
    rows += [b"THE CAT " * 2000, b"THE CAT " * 2000 + b"sat", b"a" * 5000]
    found, expected = answers(session, rows), run_signature(saved_model_translator, "n_best", {"text": rows})
    assert found.pop("translation") == [row[0] for row in expected["translations"]]
    np.testing.assert_allclose(found.pop("scores"), expected["scores"], rtol=1e-4, atol=1e-3)
    assert found == {name: expected[name] for name in found}
    assert any(found["source_truncated"])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (2, 0), (2, 3)])
def test_a_batch_with_no_text_gets_none(session, shape):
    translation, _, scores, truncated, cut = session.run(None, {"text": np.zeros(shape, np.uint8)})
    assert translation.shape == (shape[0], 1) and scores.shape == truncated.shape == (shape[0], 5)
    assert not (translation.any() or scores[:, 0].any() or truncated.any() or cut.any())


@pytest.mark.parametrize(
    ("n_best", "texts", "scores", "truncated"),
    [
        (1, ["a"], [-1], [False]),
        (2, ["a", "é"], [-1, -3], [False, True]),
        (4, ["a", "é", "", ""], [-1, -3, -1e9, -1e9], [False, True, False, False]),
    ],
)
def test_a_text_that_was_found_twice_fills_one_slot(onnx_translator, n_best, texts, scores, truncated):
    tokenizer = onnx_translator.tokenizer
    ids = padded(tokenizer.encode(["a", "a", "é", "b"]))
    a_in_bytes = tokenizer.pieces(range(tokenizer.size)).index("<0x61>")
    ids[1] = [a_in_bytes] + [0] * (ids.shape[1] - 1)
    beam = {
        "target_ids": ids[None],
        "scores": np.float32([[-1, -2, -3, -1e9]]),
        "truncated": np.array([[False, True, True, True]]),
    }
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        search (int32[B, S] source_ids)
        => (int32[B, K, T] target_ids, float[B, K] scores, bool[B, K] truncated)
        <int32 n_best = {0}, int32 zero = {0}, int32 one = {1}> {
            slots = Range(zero, n_best, one)
            target_ids = Gather<axis = 1>(all_target_ids, slots)
            scores = Gather<axis = 1>(all_scores, slots)
            truncated = Gather<axis = 1>(all_truncated, slots)
        }""")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values, f"all_{name}") for name, values in beam.items()
    )
    wrap(model, tokenizer, "", 9, ExportOptions(4, n_best, 1.0))
    found = answers(onnxruntime.InferenceSession(model.SerializeToString()), [b"x"])
    assert (found["translations"], found["scores"], found["truncated"]) == ([texts], [scores], [truncated])


def test_the_parity_check_refuses_a_text_graph_that_differs(run_folder, onnx_model, tmp_path):
    run, options = RunFolder(run_folder), ExportOptions(5, 5, 1.0)
    copy, model = shutil.copytree(onnx_model, tmp_path / "copy"), onnx.load(onnx_model / "model.onnx")
    wrap(model, run.load_tokenizer(), "", run.max_tokens, options)  # which leaves case alone
    onnx.save(model, copy / "text.onnx")
    with pytest.raises(RunError, match=r"text\.onnx gives other text"):
        check_parity(run, copy, options)


def test_it_adds_little_to_the_search(onnx_model):
    sizes = [(onnx_model / name).stat().st_size for name in ("text.onnx", "model.onnx")]
    assert sizes[0] - sizes[1] < 400_000
