"""The server answers as the SavedModel does, whatever it runs."""

import pytest

from keras_s2s import UserError
from keras_s2s.server import create_app
from tests.server.cases import COLUMNS, as_request, assert_same_outputs, run_signature
from tests.server.harness import in_thread


@pytest.mark.parametrize("signature", COLUMNS)
def test_onnx_answers_awkward_rows_as_the_saved_model_does(server, saved_model_translator, signature):
    reply = server.post(as_request(signature, COLUMNS[signature]))
    expected = run_signature(saved_model_translator, signature, COLUMNS[signature])
    assert_same_outputs(reply.body["outputs"], expected)


@pytest.mark.parametrize("signature", COLUMNS)
def test_an_empty_batch_gets_empty_outputs(server, saved_model_translator, signature):
    columns = {name: [] for name in COLUMNS[signature]}
    names = saved_model_translator.backend.loaded.signatures[signature].structured_outputs
    assert_same_outputs(
        server.post(as_request(signature, columns)).body["outputs"], {name: [] for name in names}
    )


def test_every_kind_of_model_can_be_served(translator, onnx_translator, unseen_pairs):
    texts = [source for source, _ in unseen_pairs[:8]]
    with in_thread(translator) as server:
        assert server.post({"instances": texts}).body == {"predictions": onnx_translator.translate(texts)}


def test_metadata_describes_the_saved_models_tensors(server, saved_model_translator):
    def described(tensors):
        return {
            name: (info["dtype"], [int(axis["size"]) for axis in info["tensor_shape"]["dim"]])
            for name, info in tensors.items()
        }

    def actual(specs):
        types = {"string": "DT_STRING", "float32": "DT_FLOAT", "int32": "DT_INT32", "bool": "DT_BOOL"}
        widths = {1: [-1], 2: [-1, saved_model_translator.info.n_best]}
        return {name: (types[spec.dtype.name], widths[spec.shape.rank]) for name, spec in specs.items()}

    body = server.get("/v1/models/translator/metadata").body
    assert body["model_spec"] == {"name": "translator", "signature_name": "", "version": "1"}
    definitions = body["metadata"]["signature_def"]["signature_def"]
    signatures = saved_model_translator.backend.loaded.signatures
    assert definitions.keys() == set(signatures)
    for name, function in signatures.items():
        assert described(definitions[name]["inputs"]) == actual(function.structured_input_signature[1])
        assert described(definitions[name]["outputs"]) == actual(function.structured_outputs)


def test_a_saved_model_is_served_under_its_folders_number(saved_model_translator, monkeypatch, tmp_path):
    backend = saved_model_translator.backend
    moved = backend.info._replace(path=tmp_path / "17")
    monkeypatch.setattr(saved_model_translator, "info", moved)
    with in_thread(saved_model_translator) as server:
        assert server.get("/v1/models/translator").body["model_version_status"][0]["version"] == "17"
        assert server.get("/v1/models/translator/versions/17").status == 200
        assert server.get("/v1/models/translator/versions/1").status == 404


@pytest.mark.parametrize(("search", "slots"), [({"beam_size": 2}, 2), ({"n_best": 7}, 7)])
def test_search_settings_set_the_width_of_n_best(onnx_translator, search, slots):
    search = search | {"length_penalty": 0.0}
    with in_thread(onnx_translator, search) as server:
        [row] = server.post({"signature_name": "n_best", "instances": ["the red cat."]}).body["predictions"]
    assert len(row["translations"]) == slots
    assert row["scores"] == row["log_probs"]


def test_a_setting_that_the_model_cannot_honour_is_refused_at_the_start(saved_model_translator):
    with pytest.raises(UserError, match="`beam_size`"):
        create_app(saved_model_translator, beam_size=2)
