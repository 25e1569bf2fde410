"""The server answers as the SavedModel does, whatever it runs."""

import copy

import pytest

from keras_s2s import Translator, UserError
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.server import create_app
from tests.server.cases import COLUMNS, LONG_REQUEST, as_request, assert_same_outputs, run_signature
from tests.server.harness import in_thread


@pytest.mark.parametrize("signature", COLUMNS)
def test_onnx_answers_awkward_rows_and_running_text_as_the_saved_model_does(
    server, saved_model_translator, signature
):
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


def test_a_request_of_253_words_is_translated_whole(server):
    [sentence, whole] = server.post({"instances": [LONG_REQUEST.partition(".")[0] + ".", LONG_REQUEST]}).body[
        "predictions"
    ]
    assert (len(LONG_REQUEST.split()), whole) == (253, " ".join([sentence] * 23))


@pytest.mark.parametrize("signature", ["detailed", "n_best"])
def test_a_text_past_the_limit_gets_the_saved_models_answer(server, saved_model_translator, signature):
    columns = {"text": [b"the cat.", b"a" * (MAX_LINE_BYTES + 1), b"a dog."]}
    outputs = server.post(as_request(signature, columns)).body["outputs"]
    assert_same_outputs(outputs, run_signature(saved_model_translator, signature, columns))


def test_predict_follows_the_flags_of_the_export(onnx_translator):
    backend, text = copy.copy(onnx_translator.backend), "the cat.\n\n- a {dog}."
    backend.info = backend.info._replace(split=False, protect=False)
    with in_thread(Translator(backend)) as server:
        [as_released] = server.post({"instances": [text]}).body["predictions"]
        [whole] = server.post({"texts": [text]}, "/translate").body["translations"]
    assert [as_released] == onnx_translator.translate([text], split=False, protect=False) != [whole["text"]]
    assert [whole["text"]] == onnx_translator.translate([text])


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
