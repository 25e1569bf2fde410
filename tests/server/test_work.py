"""A request's work is bounded, shared with other clients, and dropped when its own has gone."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from keras_s2s import UserError
from keras_s2s.runtime.segment import Segment
from keras_s2s.server import ServerSettings
from keras_s2s.server.limits import refuse_by_length, search_work
from tests.server.harness import PATIENCE, in_thread, intercepted, wait_until

CAT = {"instances": ["the cat."]}
LONG = "the big cat " * 20
MANY_TERMS = "\t".join(f"{a}{b}" for a in "bcfgjkqw" for b in "jkqz")


def constrained(count, text=LONG, terms=MANY_TERMS, prefix=""):
    return {
        "signature_name": "constrained",
        "instances": [{"text": text, "prefix": prefix, "terms": terms}] * count,
    }


class Gate:
    """Holds the searches of long texts until it is opened, and counts the texts that reach it."""

    def __init__(self, translator, workers):
        self.opened, self.texts = threading.Event(), []
        self.translator = intercepted(translator, self._hold)
        self.translator.backend.workers = workers

    def _hold(self, batch):
        if batch.source_ids.shape[1] > 30:
            self.texts.extend(batch.source_ids)
            self.opened.wait(PATIENCE)


def test_the_most_texts_with_the_most_terms_are_refused_before_any_search(server):
    searched = server.metric("keras_s2s_batch_texts_sum")
    status, body, _ = server.post(constrained(256))
    assert status == 400 and "`max_work`" in body["error"]
    assert server.metric("keras_s2s_batch_texts_sum") == searched


def test_one_segment_has_a_limit_of_its_own(onnx_translator):
    with in_thread(onnx_translator, max_segment_work=1000) as server:
        assert server.post({"instances": [LONG] * 8}).status == 200
        status, body, _ = server.post(constrained(1))
    assert status == 400 and "row 0" in body["error"] and "`max_segment_work`" in body["error"]


@pytest.mark.parametrize(
    ("body", "search"),
    [
        ({"instances": ["the cat."] * 3}, {}),
        ({"instances": [LONG]}, {}),
        ({"instances": [" " * 100_000]}, {}),
        (CAT, {"beam_size": 20}),
        (constrained(1, "the cat.", terms="rouge\tgrand\toiseau\tchien"), {}),
        (constrained(1, "the cat.", terms="", prefix="le " * 40), {}),
        ({"signature_name": "score", "instances": [{"text": LONG, "target": LONG}] * 2}, {}),
    ],
    ids=["count", "length", "bytes", "beam", "terms", "prefix", "score"],
)
def test_all_that_takes_time_counts_as_work(onnx_translator, body, search):
    with in_thread(onnx_translator, max_work=200) as server:
        assert server.post(constrained(1, "the cat.", terms="")).status == 200
    with in_thread(onnx_translator, search, max_work=200) as server:
        assert "`max_work`" in server.post(body).body["error"]


@pytest.mark.parametrize(("tokens", "terms"), [(256, []), (40, [3] * 5)])
def test_the_defaults_take_256_long_sentences_plain_or_with_a_few_terms(tokens, terms):
    assert 256 * search_work(tokens, 5, 256, terms=terms) <= ServerSettings().max_work


@pytest.mark.parametrize("workers", [1, 2])
def test_a_sentence_is_answered_while_long_searches_run(onnx_translator, workers):
    gate = Gate(onnx_translator, workers)
    with in_thread(gate.translator) as server, server.unanswered(constrained(4)):
        wait_until(lambda: gate.texts)
        assert server.post(CAT).body == {"predictions": ["le chat."]}
        assert (len(gate.texts), server.metric("keras_s2s_queued_texts")) == (1, 4)
        gate.opened.set()


def test_the_work_of_a_client_that_has_gone_is_dropped(onnx_translator):
    gate = Gate(onnx_translator, 1)
    with in_thread(gate.translator) as server:
        with server.unanswered({"instances": [LONG] * 200}):
            wait_until(lambda: gate.texts)
        wait_until(lambda: server.metric("keras_s2s_queued_texts") == 0)
        running = len(gate.texts)
        gate.opened.set()
        assert server.post({"instances": [LONG] * 2}).status == 200
        assert len(gate.texts) == running + 2 < 200
        assert server.metric('keras_s2s_requests_total{status="499"}') == 1


def test_preparing_a_long_text_holds_up_no_other_and_ends_when_its_client_goes(onnx_translator, monkeypatch):
    opened, made, make = threading.Event(), [], Segment.__post_init__

    def held(segment):
        if "dog" in segment.text:
            made.append(threading.current_thread())
            opened.wait(PATIENCE)
        make(segment)

    with in_thread(onnx_translator) as server:
        monkeypatch.setattr(Segment, "__post_init__", held)
        with server.unanswered({"instances": ["a dog.\n" * 8000]}):
            wait_until(lambda: made)
            assert server.post({"instances": ["the cat." + " " * 5000]}).status == 200
            assert len(made) == 1
        wait_until(lambda: server.metric('keras_s2s_requests_total{status="499"}') == 1)
        server.get("/health")  # The request's task ends just after it is counted.
        opened.set()
        # This waits for the same thread.
        assert server.post({"instances": ["the cat." + " " * 50_000]}).status == 200
    assert len(made) == 1


@pytest.mark.parametrize(
    ("text", "by_word"), [("<b>a " * 50_000, False), ("cat " * 40_000, True)], ids=["tags", "words"]
)
def test_what_takes_long_to_prepare_is_refused_unprepared(text, by_word):
    refuse_by_length(["house" * (len(text) // 5)], 5, by_word, ServerSettings())
    with pytest.raises(UserError, match="`max_work`"):
        refuse_by_length([text], 5, by_word, ServerSettings())


def test_large_requests_leave_room_in_the_queue_for_a_small_one(onnx_translator):
    gate, large = Gate(onnx_translator, 1), {"instances": [LONG] * 4}
    with in_thread(gate.translator, max_queue=8) as server, ThreadPoolExecutor(2) as clients:
        replies = [clients.submit(server.post, large)]
        wait_until(lambda: gate.texts)
        assert server.post(large).status == 503
        replies.append(clients.submit(server.post, CAT))
        wait_until(lambda: server.metric("keras_s2s_queued_texts") == 5)
        gate.opened.set()
        assert [reply.result().status for reply in replies] == [200, 200]
