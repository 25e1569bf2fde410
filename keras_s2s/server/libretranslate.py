"""LibreTranslate's requests and replies, so that its clients work unchanged."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from babel import Locale
from python_multipart import FormParser
from python_multipart.multipart import parse_options_header

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.errors import UserError
from keras_s2s.server import protocol
from keras_s2s.text.directions import directions_of
from keras_s2s.text.languages import base_language, matching, same_language

_FORM_START = re.compile(rb"[\w.%-]+=")
_OTHER_FIELDS, _LONGEST_CODE = 16, 40


class Question(NamedTuple):
    texts: list[str]
    is_list: bool
    source: str | None  # None for "auto"
    target: str
    is_html: bool
    alternatives: int


def parse_fields(body: bytes, content_type: str, query: str, max_texts: int) -> dict[str, Any]:
    """From JSON, or from a form and the URL. The body decides, as `curl -d` calls JSON a form too."""
    kind, parameters = parse_options_header(content_type)
    is_multipart = kind == b"multipart/form-data"
    if not (is_multipart or _FORM_START.match(body) or (query and not body)):
        return protocol.parse_object(body)
    most = max_texts + _OTHER_FIELDS
    try:
        pairs = _multipart(body, parameters.get(b"boundary", b""), most) if is_multipart else []
        encoded = query if is_multipart else f"{body.decode()}&{query}"
        pairs += parse_qsl(encoded, keep_blank_values=True, errors="strict", max_num_fields=most)
    except ValueError as error:
        raise UserError(f"the body is not a form in UTF-8, of at most {most} fields: {error}") from error
    fields = defaultdict(list)
    for name, value in pairs:
        fields[name].append(value)
    return {name: values if name == "q" and len(values) > 1 else values[0] for name, values in fields.items()}


def _multipart(body: bytes, boundary: bytes, most: int) -> list[tuple[str, str]]:
    if not boundary or body.count(b"--" + boundary) > most:
        raise ValueError("it has no boundary, or too many")
    fields: list[Any] = []
    config: Any = {"MAX_MEMORY_FILE_SIZE": math.inf}  # so that nothing is stored
    parser = FormParser("multipart/form-data", fields.append, None, boundary=boundary, config=config)
    parser.write(body)
    parser.finalize()
    return [(field.field_name.decode(), (field.value or b"").decode()) for field in fields]


def is_question(fields: Mapping[str, Any]) -> bool:
    return "texts" not in fields and not fields.keys().isdisjoint({"q", "source", "format"})


def parse_question(fields: Mapping[str, Any], max_texts: int) -> Question:
    """Other fields, such as `api_key`, are ignored."""
    for name in ("q", "source", "target"):
        if not fields.get(name):
            raise UserError(f"Invalid request: missing {name} parameter")
    q, source, target = fields["q"], fields["source"], fields["target"]
    texts = protocol.checked_texts(q if isinstance(q, list) else [q], "q", max_texts)
    if not all(isinstance(code, str) and len(code) <= _LONGEST_CODE for code in (source, target)):
        raise UserError("Invalid request: source and target must be the codes of languages")
    if (form := fields.get("format") or "text") not in ("text", "html"):
        raise UserError(f"{str(form)[:_LONGEST_CODE]} format is not supported; use text or html")
    if not re.fullmatch(r"-?\d{1,9}", alternatives := str(fields.get("alternatives") or 0)):
        raise UserError("Invalid request: alternatives parameter is not a number")
    # Half of a surrogate pair, which JSON can spell, could not be written into the reply.
    texts = [text.encode(errors="ignore").decode() for text in texts]
    known = None if source == "auto" else source
    return Question(texts, isinstance(q, list), known, target, form == "html", max(0, int(alternatives)))


def direction(asked: Question, info: ModelInfo) -> tuple[str | None, str]:
    """The model's own codes for what was asked."""
    offered = [
        one
        for one in directions_of(info)
        if not (asked.source and one.source_lang) or same_language(asked.source, one.source_lang)
    ]
    targets = [one.target_lang for one in offered]
    for index in matching(asked.target, targets) or matching(base_language(asked.target), targets):
        return offered[index].source_lang, targets[index] or ""
    known = ", ".join(f"{one.source_lang or '?'} to {one.target_lang or '?'}" for one in directions_of(info))
    raise UserError(f"{asked.source or 'auto'} to {asked.target} is not supported; this server has {known}")


def reply(asked: Question, source: str | None, hypotheses: list[list[str]]) -> dict[str, Any]:
    """`hypotheses` are each text's, best first."""
    columns: dict[str, list[Any]] = {"translatedText": [texts[0] for texts in hypotheses]}
    if not asked.source and source:
        columns["detectedLanguage"] = [_assumed(source)] * len(hypotheses)
    if asked.alternatives:
        columns["alternatives"] = [texts[1 : 1 + asked.alternatives] for texts in hypotheses]
    return {name: column if asked.is_list else column[0] for name, column in columns.items()}


def _assumed(language: str) -> dict[str, Any]:
    """Nothing is detected. This is how LibreTranslate answers when it cannot tell."""
    return {"language": language, "confidence": 0.0}


def languages(info: ModelInfo) -> list[dict[str, Any]]:
    """A language that is only a target is listed too, as clients take its name from here.

    A direction that was trained from several sources records none, and is offered for all the others.
    """
    directions = [one for one in directions_of(info) if one.target_lang]
    codes = dict.fromkeys(code for one in directions for code in (one.source_lang, one.target_lang) if code)
    return [
        {
            "code": code,
            "name": Locale("en").languages.get(base_language(code), code),
            "targets": [
                one.target_lang
                for one in directions
                if one.source_lang in (code, None) and one.target_lang != code
            ],
        }
        for code in codes
    ]


def detected(info: ModelInfo) -> list[dict[str, Any]]:
    return [_assumed(language["code"]) for language in languages(info) if language["targets"]]


def settings(info: ModelInfo) -> dict[str, Any]:
    """What an application asks before it shows its controls. A request is limited by work, not characters."""
    names = {one["code"]: {"code": one["code"], "name": one["name"]} for one in languages(info)}
    first = directions_of(info)[0]
    return {
        "charLimit": -1,
        "frontendTimeout": 500,
        "language": {"source": names.get(first.source_lang), "target": names.get(first.target_lang)},
        "supportedFilesFormat": [],
    } | dict.fromkeys(["apiKeys", "keyRequired", "suggestions", "filesTranslation"], False)
