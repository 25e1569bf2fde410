"""LibreTranslate's API, whole documents, and pages from other sites."""

import base64
import gzip
import threading
from urllib.error import HTTPError

import pytest
import requests
from libretranslatepy import LibreTranslateAPI

from keras_s2s import UserError
from keras_s2s.documents.piece import Piece
from keras_s2s.server import ServerSettings
from tests.server.harness import PATIENCE, in_thread, wait_until

CAT = {"q": "the cat.", "source": "en", "target": "fr"}
HTML = {**CAT, "format": "html"}


def test_a_published_client_lists_the_languages_and_translates(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    client = LibreTranslateAPI(server.url, api_key="any")
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["fr"]},
        {"code": "fr", "name": "French", "targets": []},
    ]
    assert client.translate("the cat.\na dog.", "en", "fr") == "le chat.\nun chien."
    assert client.detect("the cat.") == [{"language": "en", "confidence": 0}]
    with pytest.raises(HTTPError, match="400"):
        client.translate("the cat.", "en", "es")


@pytest.mark.parametrize(
    "sent",
    [{"json": CAT}, {"data": CAT}, {"params": CAT}, {"files": {name: (None, CAT[name]) for name in CAT}}],
    ids=["json", "form", "url", "multipart"],
)
def test_every_way_to_send_the_fields(server, sent):
    with requests.Session() as session:
        session.trust_env = False
        assert session.post(f"{server.url}/translate", **sent).json() == {"translatedText": "le chat."}


def test_a_list_gets_lists_with_the_alternatives_and_the_language(server, onnx_translator):
    [found] = onnx_translator.translate_detailed(["the cat."], n_best=3)
    asked = {"q": ["the cat.", ""], "source": "auto", "target": "fr-CA", "alternatives": 2}
    assert server.post(asked, "/translate").body == {
        "translatedText": ["le chat.", ""],
        "alternatives": [[one.text for one in found.hypotheses[1:]], []],
        "detectedLanguage": [{"language": "en", "confidence": 0}] * 2,
    }
    assert server.get("/frontend/settings").body["language"]["target"] == {"code": "fr", "name": "French"}


def test_html_keeps_its_markup(server):
    page = "<p title='{}'>{}</p><pre>the cat.</pre>&lt;"
    reply = server.post({**HTML, "q": [page.format("a dog.", "the cat.") + "\ud800", "<br>"]}, "/translate")
    assert reply.body == {"translatedText": [page.format("un chien.", "le chat."), "<br>"]}


def test_a_file_comes_back_with_its_warnings(server):
    reply = server.post("# the cat.\n\n<p>é</p>".encode("cp1252"), "/document?name=a.MD&encoding=cp1252").body
    assert base64.b64decode(reply.pop("content")).decode("cp1252") == "# le chat.\n\n<p>é</p>"
    assert reply == {"sentences": 1, "warnings": {"html": [3]}}


def test_a_catalogue_is_filled(server):
    catalogue = b'msgid "the cat."\nmsgstr ""\n\nmsgid "translator-credits"\nmsgstr ""\n'
    reply = server.post(catalogue, "/document?name=a.pot").body
    assert b'#, fuzzy\nmsgid "the cat."\nmsgstr "le chat."' in base64.b64decode(reply["content"])
    assert reply["warnings"] == {"for_a_person": [4]}


@pytest.mark.parametrize(
    ("body", "route", "cause"),
    [
        ({**CAT, "q": ""}, "translate", "missing q parameter"),
        (b"q=a&source=en", "translate", "missing target parameter"),
        (b"q=%ff&source=en&target=fr", "translate", "not a form in UTF-8"),
        (b"q=a&" * 1000, "translate", "at most 272 fields"),
        ({**CAT, "q": [1]}, "translate", "q[0] must be a string"),
        ({**CAT, "q": ["a"] * 257}, "translate", "`max_texts`"),
        ({**CAT, "source": "de"}, "translate", "de to fr is not supported; this server has en to fr"),
        ({**CAT, "source": ["en"]}, "translate", "codes of languages"),
        ({**CAT, "format": "pdf"}, "translate", "pdf format is not supported"),
        ({**CAT, "alternatives": "a"}, "translate", "not a number"),
        ({**HTML, "q": "<br>" * 60_000}, "translate", "`max_work`"),
        ({**HTML, "q": "<b>" * 300}, "translate", "256 deep"),
        (b"a", "document", "name"),
        (b"a", "document?name=a.docx", "pandoc"),
        (b"a", "document?name=a.md&target=de", "translates into fr"),
        (b"a", "document?name=a.md&encoding=b", "unknown encoding"),
        (b"*" * 200_000, "document?name=a.md", "`max_work`"),
        (gzip.compress(b"a" * 10**6), "document?name=a.md", "compressed"),
        (gzip.compress(b"a" * 10**6), "document?name=a.po", "compressed"),
    ],
    ids=range(19),
)
def test_a_bad_request_gets_400_and_its_cause(server, body, route, cause):
    reply = server.post(body, f"/{route}")
    assert reply.status == 400 and cause in reply.body["error"]


def test_reading_a_document_holds_up_no_other_request_and_ends_when_its_client_goes(
    onnx_translator, monkeypatch
):
    opened, made, make = threading.Event(), [], Piece.__init__

    def held(*arguments):
        made.append(1)
        opened.wait(PATIENCE)
        make(*arguments)

    with in_thread(onnx_translator) as server:
        monkeypatch.setattr(Piece, "__init__", held)
        with server.unanswered({**HTML, "q": "<p>a dog.</p>" * 4000}, "/translate"):
            wait_until(lambda: made)
            assert server.post(CAT, "/translate").status == 200
        wait_until(lambda: server.metric('keras_s2s_requests_total{status="499"}') == 1)
        server.get("/health")  # The request's task ends just after it is counted.
        opened.set()
        # This waits for the same thread.
        assert server.post({"instances": ["the cat." + " " * 50_000]}).status == 200
    assert len(made) == 1


def test_only_the_named_origins_are_admitted(server, onnx_translator):
    def admitted(server, origin):
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type"}
        replies = [
            server.request("OPTIONS", "/translate", headers={"Origin": origin, **asking}),
            server.request("POST", "/translate", b"{}", {"Origin": origin}),
        ]
        return [reply.headers["Access-Control-Allow-Origin"] for reply in replies]

    assert admitted(server, "https://a.example") == [None, None]
    with in_thread(onnx_translator, cors=["https://a.example"]) as open_server:
        assert admitted(open_server, "https://a.example") == ["https://a.example"] * 2
        assert admitted(open_server, "https://b.example") == [None, None]
    with pytest.raises(UserError, match="no / after it"):
        ServerSettings(cors=["https://a.example/"])
