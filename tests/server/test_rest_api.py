"""The forms of TF Serving's requests, replies and errors."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.harness import PREDICT

TEXTS = ["the cat.", "a big dog."]
WANTED = ["le chat.", "un grand chien."]


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ({"instances": TEXTS}, "predictions"),
        ({"instances": [{"text": text} for text in TEXTS]}, "predictions"),
        ({"instances": [{"b64": "dGhlIGNhdC4="}, TEXTS[1]]}, "predictions"),
        ({"instances": [{"text": {"b64": "dGhlIGNhdC4"}}, {"text": TEXTS[1]}]}, "predictions"),
        ({"instances": TEXTS, "signature_name": ""}, "predictions"),
        ({"instances": ["the \ud800cat.", "a big dog.\udfff"]}, "predictions"),
        (b'\xef\xbb\xbf{"instances": ["the \xffcat.", "a big dog."]}', "predictions"),
        ({"inputs": TEXTS}, "outputs"),
        ({"inputs": {"text": TEXTS}, "signature_name": "serving_default"}, "outputs"),
    ],
)
def test_every_way_to_write_a_request_gets_the_same_answers(server, body, key):
    assert server.post(body)[:2] == (200, {key: WANTED})


def test_several_outputs_are_objects_by_row_and_lists_by_column(server):
    rows = server.post({"signature_name": "n_best", "instances": TEXTS}).body["predictions"]
    columns = server.post({"signature_name": "n_best", "inputs": TEXTS}).body["outputs"]
    assert [row["translations"][0] for row in rows] == WANTED
    assert [row["translations"] for row in rows] == columns["translations"]
    assert rows[0].keys() == columns.keys()


def test_instances_may_name_several_inputs_in_any_order(server):
    instance = {"terms": "rouge", "text": "the cat.", "prefix": "un"}
    [text] = server.post({"signature_name": "constrained", "instances": [instance]}).body["predictions"]
    assert text.startswith("un") and "rouge" in text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "not JSON"),
        (b'{"instances": ["a"', "not JSON"),
        pytest.param(b"[" * 200_000, "too deeply", id="deep"),
        pytest.param(b'{"instances": [' + b"1" * 5000 + b"]}", "not JSON", id="long number"),
        (["a"], "JSON object"),
        ({}, "exactly one"),
        ({"instances": ["a"], "inputs": ["a"]}, "exactly one"),
        ({"instances": []}, "empty"),
        ({"instances": "a"}, "must be a list"),
        ({"instances": ["a", 7]}, "instances[1] must be a string"),
        ({"instances": [None]}, "not null"),
        ({"instances": [["a"]]}, "not a list"),
        ({"instances": ["a", {"text": "a"}]}, "instances[1]"),
        ({"instances": [{"text": "a"}, "a"]}, "instances[1]"),
        ({"instances": [{"text": "a", "prefix": "b"}]}, "exactly these keys: text"),
        ({"instances": [{"b64": "!é"}]}, "base64"),
        ({"inputs": "a"}, "must be a list"),
        ({"inputs": {"txet": ["a"]}}, "these keys: text"),
        ({"instances": ["a"], "signature_name": "\ud800"}, "serving_default, detailed, n_best"),
        ({"instances": ["a"], "signature_name": ["score"]}, "signature_name"),
        ({"instances": ["a"], "signature_name": "score"}, "text, target"),
        ({"inputs": {"text": ["a"], "prefix": [""]}, "signature_name": "constrained"}, "terms"),
        ({"inputs": {"text": ["a"], "target": []}, "signature_name": "score"}, "text has 1 and target has 0"),
    ],
)
def test_a_malformed_request_gets_400_and_the_reason(server, body, words):
    status, reply, _ = server.post(body)
    assert (status, list(reply)) == (400, ["error"])
    assert words in reply["error"]


@pytest.mark.parametrize("version", ["", "/versions/1", "/versions/001"])
def test_routes_work_with_and_without_a_version(server, version):
    path = f"/v1/models/translator{version}"
    state = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert server.get(path).body == {"model_version_status": [state]}
    assert server.get(f"{path}/metadata").body["model_spec"]["version"] == "1"
    assert server.post({"inputs": TEXTS}, f"{path}:predict").body == {"outputs": WANTED}


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/models/other", 404),
        ("GET", "/v1/models/other/metadata", 404),
        ("GET", "/v1/models/translator/versions/2", 404),
        ("POST", "/v1/models/other:predict", 404),
        ("POST", "/v1/models/translator/versions/2:predict", 404),
        ("GET", "/nowhere", 404),
        ("GET", PREDICT, 400),
        ("GET", "/v1/models/translator/versions/latest", 400),
        ("POST", "/v1/models/translator", 400),
        ("POST", "/v1/models/translator:classify", 400),
        ("DELETE", "/v1/models/translator", 405),
    ],
)
def test_a_wrong_route_gets_an_error_in_json(server, method, path, status):
    reply = server.request(method, path, b'{"instances": ["a"]}')
    assert (reply.status, list(reply.body)) == (status, ["error"])


def test_concurrent_clients_each_get_their_own_answer(server, onnx_translator, unseen_pairs):
    texts = [source for source, _ in unseen_pairs]
    bodies = [body for text in texts for body in ({"instances": [text]}, {"instances": [text, 7]})]
    with ThreadPoolExecutor(32) as clients:
        replies = list(clients.map(server.post, bodies))
    assert [reply.body["predictions"][0] for reply in replies[::2]] == onnx_translator.translate(texts)
    assert {reply.status for reply in replies[1::2]} == {400}


def test_metrics_count_requests_and_texts(server):
    names = [f'keras_s2s_requests_total{{status="{status}"}}' for status in (200, 400)]
    names.append("keras_s2s_batch_texts_sum")

    def counts_after_two_requests():
        server.post({"instances": TEXTS}), server.post({})
        return [server.metric(name) for name in names]

    before, after = counts_after_two_requests(), counts_after_two_requests()
    assert [new - old for old, new in zip(before, after, strict=True)] == [1, 1, 2]
    assert server.get("/health")[:2] == (200, {"status": "ok"})


def test_the_page_gets_alternatives_and_attention_for_each_sentence(server):
    first, second = server.post({"text": "the cat. A big dog."}, "/explain").body["sentences"]
    assert (first["source"], second["source"]) == ("the cat.", "A big dog.")
    best, *others = first["hypotheses"]
    assert best["text"] == "le chat." and others
    sums = [sum(weights) for weights in best["attention"]]
    assert sums == pytest.approx([1] * len(best["target_pieces"]), abs=1e-3)


def test_a_long_sentence_is_explained_in_the_parts_that_are_translated(server, onnx_translator):
    text = "the big dog sees a cat and " * 20 + "here."
    [prepared] = onnx_translator.prepare([text])
    parts = server.post({"text": text}, "/explain").body["sentences"]
    assert len(parts) == len(prepared.segments) > 1
    assert " ".join(part["source"] for part in parts) == text
    assert not any(part["source_truncated"] for part in parts)


@pytest.mark.parametrize("body", [{}, {"text": 7}, {"text": "a" * 2001}])
def test_the_pages_route_refuses_what_the_page_cannot_send(server, body):
    assert server.post(body, "/explain").status == 400
