"""POST /translate is the whole Translator."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.cases import ODD_TEXTS, RUNNING_TEXTS
from tests.server.harness import in_thread, intercepted

ROUTE = "/translate"


def texts_from(server, texts, **more):
    return [one["text"] for one in server.post({"texts": texts, **more}, ROUTE).body["translations"]]


def test_the_reply_has_warnings_confidence_and_the_place_of_each_sentence(server):
    full, empty = server.post({"texts": ["🐈 the cat.\na dog.", ""]}, ROUTE).body["translations"]
    assert empty == {"text": "", "warnings": [], "confidence": 1, "sentences": []}
    assert 0 < full["confidence"] == min(one.pop("confidence") for one in full["sentences"]) <= 1
    assert full["sentences"] == [
        {"source": "the cat.", "text": "le chat.", "start": 2, "warnings": []},
        {"source": "a dog.", "text": "un chien.", "start": 11, "warnings": []},
    ]
    assert server.post({"texts": [], "glossary": None}, ROUTE).body == {"translations": []}


def test_line_breaks_and_indentation_are_kept(server):
    assert texts_from(server, ["the cat.\n\n  a dog.\r\n"]) == ["le chat.\n\n  un chien.\r\n"]


def test_a_placeholder_is_kept(server):
    assert texts_from(server, ["the {name} sees a dog."])[0].count("{name}") == 1


def test_awkward_and_running_texts_get_what_the_translator_gives(server, onnx_translator):
    texts = [*ODD_TEXTS, *RUNNING_TEXTS, "the \ud800cat.\n\udfff"]
    found = server.post({"texts": texts}, ROUTE).body["translations"]
    wanted = [(one.text, one.warnings) for one in onnx_translator.translate_detailed(texts)]
    assert [(one["text"], one["warnings"]) for one in found] == wanted


def test_the_servers_own_patterns_hold_for_every_route_but_tf_servings(onnx_translator):
    with in_thread(onnx_translator, {"protect": ["cat"]}) as server:
        assert "cat" in texts_from(server, ["the cat."])[0]
        [sentence] = server.post({"text": "the cat."}, "/explain").body["sentences"]
        assert "cat" in sentence["hypotheses"][0]["text"]
        assert server.post({"instances": ["the cat."]}).body == {"predictions": ["le chat."]}


def test_concurrent_requests_each_keep_their_own_glossary(server):
    terms = ["oiseau", "rouge", "grand", "été"] * 4
    with ThreadPoolExecutor(16) as clients:
        found = clients.map(lambda term: texts_from(server, ["the cat."], glossary={"cat": term})[0], terms)
        assert [[term for term in terms[:4] if term in text] for text in found] == [[term] for term in terms]


def test_one_long_text_is_run_in_many_batches(onnx_translator):
    sizes = []
    translator = intercepted(onnx_translator, lambda batch: sizes.append(len(batch.source_ids)))
    with in_thread(translator, batch_size=4, max_queue=2) as server:
        assert texts_from(server, ["the cat.\n" * 40]) == ["le chat.\n" * 40]
        assert server.metric("keras_s2s_batch_texts_count") >= 10 and max(sizes) <= 4


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"texts": ["Tom bird. " * 11]}, "units of work at row 0"),
        ({"texts": ["a\n" * 30]}, "60 characters"),
        ({"texts": ["the cat. " * 100]}, "900 characters"),
        ({"texts": ["a dog.", "the cat.\n" * 3], "glossary": {"cat": "q z " * 12}}, "at row 1"),
    ],
    ids=["segments", "lines", "length", "terms"],
)
def test_too_much_work_is_refused(onnx_translator, body, words):
    with in_thread(onnx_translator, max_work=1000) as server:
        status, reply, _ = server.post(body, ROUTE)
    assert status == 400 and words in reply["error"] and "`max_work`" in reply["error"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "'texts' must be a list"),
        ({"texts": "a"}, "'texts' must be a list"),
        ({"texts": ["a", 7]}, "texts[1] must be a string"),
        ({"texts": ["a"] * 257}, "`max_texts`"),
        ({"texts": ["a"], "glosary": {}}, '"glosary"'),
        ({"texts": ["a"], "glossary": {"cat": 7}}, "object of strings"),
        ({"texts": ["a"], "glossary": [["cat", "matou"]]}, "object of strings"),
        ({"texts": ["a"], "glossary": {"cat": "a" * 201}}, "past 200 characters"),
        ({"texts": ["a"], "glossary": {"cat": ""}}, "give both phrases"),
    ],
)
def test_a_malformed_request_gets_400_and_the_reason(server, body, words):
    status, reply, _ = server.post(body, ROUTE)
    assert status == 400 and words in reply["error"]


def test_a_glossary_is_never_read_from_the_servers_disk(server, tmp_path):
    (path := tmp_path / "terms.tsv").write_text("cat\toiseau\n")
    assert server.post({"texts": ["the cat."], "glossary": str(path)}, ROUTE).status == 400
