"""Requests at and around the limits of a server with default settings."""

import bisect
import itertools
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from keras_s2s import Translator, UserError
from keras_s2s.server import ServerSettings
from keras_s2s.server.plans import Planner
from keras_s2s.server.signatures import ServedModel

PREDICT, TRANSLATE = "/v1/models/translator:predict", "/translate"
SETTINGS = ServerSettings()


class Request(NamedTuple):
    path: str
    body: bytes


def heaviest(model: Path, sentences: list[str]) -> dict[str, Request]:
    """For each way to be heavy, the largest request that is accepted, as judged by the server's own code."""
    planner = Planner(ServedModel(Translator.load(model), SETTINGS.batch_size), SETTINGS, [])

    def is_refused(request: Request) -> bool:
        try:
            if name := request.path.partition("?name=")[2]:
                planner.document(request.body, {"name": name})
            else:
                (planner.predict if request.path == PREDICT else planner.translate)(request.body)
        except UserError:
            return True
        return False

    def most(make: Callable[[int], Request], limit: int) -> int:
        return bisect.bisect(range(1, limit + 1), False, key=lambda size: is_refused(make(size)))

    def largest(make: Callable[[int], Request], limit: int = SETTINGS.max_texts) -> Request:
        return make(most(make, limit))

    def document(parts: list[str]) -> Request:
        def of_size(size: int) -> Request:
            text = " ".join(itertools.islice(itertools.cycle(parts), 1000 * size))
            return Request(TRANSLATE, json.dumps({"texts": [text]}).encode())

        return largest(of_size, SETTINGS.max_work // 1000)

    def file(name: str, part: str) -> Request:
        return largest(lambda size: Request(f"/document?name={name}", part.encode() * 4000 * size), 16)

    words = _words(sentences, 256)
    long, short = " ".join(words), " ".join(words[:12])
    terms = words[: most(lambda count: _constrained([(long, words[:count])]), 32)]
    return {
        "longest plain texts": largest(lambda count: _predict([long] * count)),
        "texts with a few terms": largest(lambda count: _constrained([(short, words[-3:])] * count)),
        "longest texts with most terms": largest(lambda count: _constrained([(long, terms)] * count)),
        "one document to /translate": document(sentences),
        "one document of unclosed tags": document(["<b>a"]),
        "a Markdown file of images": file("a.md", "![a](b) "),
        "an HTML file of paragraphs": file("a.html", "<p>a"),
    }


def past_the_limit(sentences: list[str]) -> Request:
    words = _words(sentences, 256)
    return _constrained([(" ".join(words), words[:32])] * SETTINGS.max_texts)


def ordinary(sentences: list[str]) -> list[Request]:
    """As many sentences as one request may hold: plain, and with three of their own words as terms."""
    texts = list(itertools.islice(itertools.cycle(sentences), SETTINGS.max_texts))
    return [_predict(texts), _constrained([(text, text.split()[1:4]) for text in texts])]


def _words(sentences: list[str], count: int) -> list[str]:
    """Words in no order, whose translation tends to run to its length limit."""
    return random.Random(0).choices(sorted({word for one in sentences for word in one.split()}), k=count)


def _predict(instances: list[Any], signature: str = "") -> Request:
    return Request(PREDICT, json.dumps({"signature_name": signature, "instances": instances}).encode())


def _constrained(rows: list[tuple[str, list[str]]]) -> Request:
    instances = [{"text": text, "prefix": "", "terms": "\t".join(terms)} for text, terms in rows]
    return _predict(instances, "constrained")
