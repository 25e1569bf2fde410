"""text.onnx as a whole, against the Translator and the SavedModel."""

import json
import shutil

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
import pytest

from keras_s2s import RunError
from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.exporters.onnx.text import write_text_graph
from keras_s2s.exporters.parity import check_parity
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer.padding import padded
from tests.conftest import WITH_SPANS, assert_spans_are_kept
from tests.exporters.text_graph.harness import answers
from tests.exporters.text_graph.test_translator import in_onnx
from tests.scripted import Scripted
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
    facts = session.get_modelmeta().custom_metadata_map
    assert json.loads(facts["warning_bits"]) == described["warning_bits"] == WARNING_BITS
    assert (facts["source_lang"], facts["target_lang"]) == ("en", "fr")


def test_it_translates_as_the_translator_does(session, onnx_translator, unseen_pairs):
    texts = [*CASED, *(source for source, _ in unseen_pairs), "the cat sees a dog. " * 20, WITH_SPANS]
    found = answers(session, [text.encode() for text in texts])
    expected = onnx_translator.translate_detailed(texts)
    assert found["translation"] == [one.text for one in expected]
    assert found["warnings"] == [sum(map(WARNING_BITS.get, one.warnings)) for one in expected]
    assert found["confidence"] == pytest.approx([one.confidence for one in expected], abs=1e-4)
    assert found["translation"][0] == "LE CHAT VOIT UN ÉTÉ."
    assert found["translation"][-2] == "le chat voit un chien. " * 20
    assert_spans_are_kept(found["translation"][-1])


def test_every_row_gets_what_the_saved_model_gives_it(session, saved_model_translator):
    rows = [*ODD_BYTES, *map(str.encode, CASED), b"e\xff\xcc\x81 e\0\xcc\x81", WITH_SPANS.encode()]
    rows += [b"THE CAT " * 100, b"THE CAT " * 100 + b"sat", b"a" * 5000, b"a b\t" * 250_001]
    found, expected = answers(session, rows), run_signature(saved_model_translator, "n_best", {"text": rows})
    detailed = run_signature(saved_model_translator, "detailed", {"text": rows})
    assert found.pop("translation") == detailed["translation"] == [row[0] for row in expected["translations"]]
    np.testing.assert_allclose(found.pop("scores"), expected["scores"], rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(found.pop("confidence"), detailed["confidence"], atol=1e-4)
    codes = (filter(None, listed.split(",")) for listed in detailed["warnings"])
    assert found.pop("warnings") == [sum(map(WARNING_BITS.get, some)) for some in codes]
    assert found == {name: expected[name] for name in found}
    assert found["source_truncated"] == [False] * (len(rows) - 1) + [True]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (2, 0), (2, 3)])
def test_a_batch_with_no_text_gets_none(session, shape):
    translation, _, scores, truncated, cut, warnings, confidence = session.run(
        None, {"text": np.zeros(shape, np.uint8)}
    )
    assert translation.shape == (shape[0], 1) and scores.shape == truncated.shape == (shape[0], 5)
    assert not (translation.any() or scores[:, 0].any() or truncated.any() or cut.any() or warnings.any())
    assert confidence.tolist() == [1] * shape[0]


@pytest.mark.parametrize(
    ("n_best", "texts", "scores", "truncated"),
    [
        (1, ["a"], [-1], [False]),
        (2, ["a", "é"], [-1, -3], [False, True]),
        (4, ["a", "é", "", ""], [-1, -3, -1e9, -1e9], [False, True, False, False]),
    ],
)
def test_a_text_that_was_found_twice_fills_one_slot(n_best, texts, scores, truncated):
    backend = Scripted()
    ids = padded(backend.tokenizer.encode(["a", "a", "é", "b"]))
    ids[1] = backend.tokenizer.ids(["<0x61>"]) + [0] * (ids.shape[1] - 1)  # "a" again, in bytes
    sums = np.float32([[-1, -2, -3, -1e9]])
    beam = ids[None], sums, sums, np.array([[False, True, True, True]])
    backend.in_graph = lambda source_ids: list(map(source_ids.graph.tensor, beam))
    found = in_onnx(backend, ExportOptions(4, n_best, 1.0, split=False, protect=False))(["x"])
    assert (found["translations"], found["scores"], found["truncated"]) == ([texts], [scores], [truncated])


def test_the_parity_check_refuses_a_text_graph_that_differs(run_folder, onnx_model, tmp_path):
    run, copy = RunFolder(run_folder), shutil.copytree(onnx_model, tmp_path / "copy")
    write_text_graph(run, copy, ExportOptions(5, 5, 1.0, patterns=(r"\w+",)))
    with pytest.raises(RunError, match=r"text\.onnx gives other text"):
        check_parity(run, copy, ExportOptions(5, 5, 1.0))


def test_it_adds_little_to_the_search(onnx_model):
    sizes = [(onnx_model / name).stat().st_size for name in ("text.onnx", "model.onnx")]
    assert sizes[0] - sizes[1] < 750_000
