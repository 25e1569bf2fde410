"""Too much gets a clear refusal, and leaves the server as it was."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from keras_s2s import Limits, Translator, UserError
from keras_s2s.server import ServerSettings
from tests.server.harness import PATIENCE, PREDICT, in_thread, intercepted, read_reply, wait_until

CAT = {"instances": ["the cat."]}
ANSWERED = (200, {"predictions": ["le chat."]})


def padded_to(size):
    return json.dumps(CAT).encode().ljust(size)


@pytest.fixture(scope="module")
def small(onnx_translator):
    translator = Translator(onnx_translator.backend, limits=Limits(max_line_bytes=100))
    with in_thread(translator, max_body_bytes=1000, max_texts=5, max_queue=2, batch_size=2) as client:
        yield client


@pytest.mark.parametrize(
    ("text", "glossary", "flag"),
    [
        (". " * 350_000, {"a": "b"}, "max_work"),
        ("Go。" * 100_000, {}, "max_work"),
        ("-" * 200_000, {"-" * length: "b" for length in range(1, 201)}, "max_segment_work"),
    ],
    ids=["stops", "sentences", "nested phrases"],
)
def test_a_request_that_is_too_much_to_prepare_is_refused_before_that(
    onnx_translator, monkeypatch, text, glossary, flag
):
    with in_thread(onnx_translator) as client:
        monkeypatch.delattr(Translator, "prepare")
        status, body, _ = client.post({"texts": [text], "glossary": glossary}, "/translate")
    assert status == 400 and f"`{flag}`" in body["error"]


def test_a_body_may_reach_the_limit_but_not_pass_it(small):
    assert small.post(padded_to(1000))[:2] == ANSWERED
    status, body, _ = small.post(padded_to(1001))
    assert status == 413 and "`max_body_bytes`" in body["error"]


def test_a_client_that_sends_everything_before_it_reads_still_sees_413(small):
    assert small.post(padded_to(20_000_000)).status == 413


def test_a_body_that_is_announced_too_large_is_refused_before_it_is_sent(small):
    with small.unfinished(10**12) as connection:
        assert read_reply(connection.getresponse()).status == 413


def test_a_chunked_body_is_held_to_the_same_limit(small):
    assert small.request("POST", PREDICT, iter([padded_to(400), b" " * 600]))[:2] == ANSWERED
    assert small.request("POST", PREDICT, iter([padded_to(400), b" " * 601])).status == 413


@pytest.mark.parametrize("form", ["instances", "inputs"])
def test_a_request_may_hold_more_texts_than_a_batch_but_not_than_the_limit(small, form):
    words = {"the cat.": "le chat.", "a dog.": "un chien.", "a bird.": "un oiseau."}
    texts = [*words, *words]
    assert list(small.post({form: texts[:5]}).body.values()) == [[words[text] for text in texts[:5]]]
    status, body, _ = small.post({form: texts})
    assert status == 400 and "`max_texts`" in body["error"]


def test_a_text_is_limited_in_bytes(small):
    assert small.post({"instances": ["é" * 50]}).status == 200
    status, body, _ = small.post({"instances": ["a", "é" * 51]})
    assert status == 400 and "row 1" in body["error"]


def test_a_text_of_a_megabyte_is_refused_and_not_cut(server):
    status, body, _ = server.post({"instances": ["the cat " * 125_000]})
    assert status == 400 and "`max_work`" in body["error"]


def test_a_body_that_never_ends_gets_408(onnx_translator):
    with in_thread(onnx_translator, body_timeout=0.05) as server, server.unfinished(100) as connection:
        assert read_reply(connection.getresponse()).status == 408


@pytest.mark.parametrize("limit", [{"max_queue": 3}, {"max_queue_bytes": 300}], ids=str)
def test_a_full_queue_gets_503_and_then_recovers(onnx_translator, limit):
    gate = threading.Event()
    gate.set()
    translator = intercepted(onnx_translator, lambda _: gate.wait(PATIENCE))
    with in_thread(translator, **limit) as server, ThreadPoolExecutor(3) as clients:
        gate.clear()
        held = [clients.submit(server.post, padded_to(100)) for _ in range(3)]
        wait_until(lambda: server.metric("keras_s2s_queued_texts") == 3)
        refused, health = server.post(CAT), server.get("/health")
        gate.set()
        assert (refused.status, refused.headers["Retry-After"], health.status) == (503, "1", 200)
        assert [reply.result()[:2] for reply in held] == [ANSWERED] * 3
        assert server.metric("keras_s2s_queued_texts") == 0
        assert server.post(CAT)[:2] == ANSWERED


def test_a_client_that_leaves_gives_its_bytes_back(onnx_translator):
    with in_thread(onnx_translator, max_queue_bytes=100) as server:
        with server.unfinished(100) as connection:
            connection.send(b" " * 99)
            wait_until(lambda: server.post(CAT).status == 503)
        wait_until(lambda: server.post(CAT).status == 200)


def test_a_failure_of_the_model_gets_500_and_is_logged(onnx_translator, caplog):
    def fail_on_long_rows(batch):
        if batch.source_ids.shape[1] > 30:
            raise MemoryError("planted")

    with in_thread(intercepted(onnx_translator, fail_on_long_rows)) as server:
        status, body, _ = server.post({"instances": ["the cat " * 30]})
        assert (status, list(body)) == (500, ["error"])
        assert "planted" in caplog.text
        assert server.post(CAT)[:2] == ANSWERED


@pytest.mark.parametrize(
    "setting",
    [{"name": "a/b"}, {"name": ""}, {"max_queue": 0}, {"max_work": 0}, {"batch_wait_ms": float("nan")}],
    ids=str,
)
def test_an_impossible_setting_is_refused_by_its_name(setting):
    with pytest.raises(UserError, match=f"`{next(iter(setting))}`"):
        ServerSettings(**setting)
