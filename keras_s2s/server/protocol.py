"""The JSON of TF Serving's REST API, and of /translate."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from keras_s2s.errors import UserError, named
from keras_s2s.server.signatures import DEFAULT_SIGNATURE, Answer, Output, Row, Signature

_QUOTED_CHARACTERS = 60
# A term is copied to each of its matches, so a long one could make a small request very large.
_TERM_CHARACTERS = 200


class PredictRequest(NamedTuple):
    signature: Signature
    rows: list[Row]
    by_row: bool  # it came as `instances`, not as `inputs`


def parse_object(body: bytes) -> dict[str, Any]:
    """The JSON object that a request's body must be."""
    try:
        # TF Serving lets bytes that are not UTF-8 through, and the tokenizer drops them.
        parsed = json.loads(body.decode("utf-8-sig", "surrogateescape"))
    except RecursionError as error:
        raise UserError("the body is nested too deeply") from error
    except ValueError as error:
        raise UserError(f"the body is not JSON: {error}") from error
    if not isinstance(parsed, dict):
        raise UserError(f"the body must be a JSON object, not {_shown(parsed)}")
    return parsed


def parse_translate(
    request: Mapping[str, Any], max_texts: int
) -> tuple[list[str], dict[str, str], str | None]:
    """The texts, the glossary and the target language of a request to /translate.

    Args:
        request: The request's JSON.
        max_texts: More texts than this are refused.

    Example:
        >>> parse_translate({"texts": ["A cat."], "glossary": {"cat": "matou"}}, 256)
        (['A cat.'], {'cat': 'matou'}, None)
    """
    if unknown := sorted(request.keys() - {"texts", "glossary", "target"}):
        raise UserError(f"the body may have only 'texts', 'glossary' and 'target', not {_shown(unknown[0])}")
    texts = checked_texts(request.get("texts"), "texts", max_texts)
    glossary = {} if request.get("glossary") is None else request["glossary"]
    # The Translator would take a string for the path of a file on this machine.
    if not isinstance(glossary, dict) or not all(isinstance(term, str) for term in glossary.values()):
        raise UserError("""'glossary' must be an object of strings, such as {"cat": "matou"}""")
    for phrase in (*glossary, *glossary.values()):
        if len(phrase) > _TERM_CHARACTERS:
            raise UserError(f"the glossary's phrase {_shown(phrase)} is past {_TERM_CHARACTERS} characters")
    return texts, glossary, target_of(request)


def checked_texts(texts: Any, name: str, max_texts: int) -> list[str]:
    for index, text in enumerate(_checked_list(texts, f"'{name}'", max_texts)):
        if not isinstance(text, str):
            raise UserError(f"{name}[{index}] must be a string, not {_shown(text)}")
    return texts


def target_of(request: Mapping[str, Any]) -> str | None:
    """The language that a request asks for, if it names one."""
    target = request.get("target")
    if not (target is None or (isinstance(target, str) and len(target) <= _QUOTED_CHARACTERS)):
        raise UserError(f"'target' must be the code of a language, not {_shown(target)}")
    return target


def parse_predict(body: bytes, signatures: Mapping[str, Signature], max_texts: int) -> PredictRequest:
    """A request to :predict, in either of its forms, as rows.

    Args:
        body: JSON such as `{"instances": ["A cat."]}` or `{"inputs": {"text": ["A cat."]}}`.
        signatures: Those that may be asked for, by name.
        max_texts: More rows than this are refused.
    """
    request = parse_object(body)
    name = request.get("signature_name", "")
    signature = signatures.get(name or DEFAULT_SIGNATURE) if isinstance(name, str) else None
    if signature is None:
        raise UserError(f"signature_name must be one of {', '.join(signatures)}, not {_shown(name)}")
    by_row = "instances" in request
    if by_row == ("inputs" in request):
        raise UserError("the body must have exactly one of 'instances' and 'inputs'")
    if by_row:
        rows = _from_instances(request["instances"], signature.inputs, max_texts)
    else:
        rows = _from_inputs(request["inputs"], signature.inputs, max_texts)
    return PredictRequest(signature, rows, by_row)


def predict_reply(request: PredictRequest, answers: list[Answer]) -> dict[str, Any]:
    """The reply, by row or by column as the request was.

    Args:
        request: From `parse_predict`.
        answers: One for each of its rows.
    """
    key = "predictions" if request.by_row else "outputs"
    if request.by_row and len(request.signature.outputs) > 1:
        return {key: answers}
    columns = {name: [answer[name] for answer in answers] for name in request.signature.outputs}
    # A single output loses its name.
    return {key: columns if len(columns) > 1 else columns.popitem()[1]}


def status_reply(version: str) -> dict[str, Any]:
    """Says that this version is being served."""
    status = {"error_code": "OK", "error_message": ""}
    return {"model_version_status": [{"version": version, "state": "AVAILABLE", "status": status}]}


def metadata_reply(name: str, version: str, signatures: Mapping[str, Signature]) -> dict[str, Any]:
    """Describes the inputs and outputs of each signature as tensors."""
    definitions = {
        key: {
            "inputs": {one: _tensor_info(f"{key}_{one}", Output("DT_STRING")) for one in signature.inputs},
            "outputs": {one: _tensor_info(f"{key}_{one}", kind) for one, kind in signature.outputs.items()},
            "method_name": "tensorflow/serving/predict",
        }
        for key, signature in signatures.items()
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": version},
        "metadata": {"signature_def": {"signature_def": definitions}},
    }


def _tensor_info(name: str, kind: Output) -> dict[str, Any]:
    sizes = [-1] if kind.width is None else [-1, kind.width]
    shape = {"dim": [{"size": str(size), "name": ""} for size in sizes], "unknown_rank": False}
    return {"dtype": kind.dtype, "tensor_shape": shape, "name": f"{name}:0"}


def _from_instances(instances: Any, names: Sequence[str], max_texts: int) -> list[Row]:
    if not _checked_list(instances, "'instances'", max_texts):
        raise UserError("'instances' is empty")
    if len(names) == 1 and not _has_names(instances[0]):
        return [(_string(value, f"instances[{index}]"),) for index, value in enumerate(instances)]
    rows = []
    for index, instance in enumerate(instances):
        if not isinstance(instance, dict) or instance.keys() != set(names):
            raise UserError(
                f"instances[{index}] must be an object with exactly these keys: {', '.join(names)}"
            )
        rows.append(tuple(_string(instance[name], f"instances[{index}].{name}") for name in names))
    return rows


def _from_inputs(inputs: Any, names: Sequence[str], max_texts: int) -> list[Row]:
    if len(names) == 1 and not _has_names(inputs):
        inputs = {names[0]: inputs}
    if not isinstance(inputs, dict) or not inputs.keys() >= set(names):
        raise UserError(f"'inputs' must be an object with these keys: {', '.join(names)}")
    columns = [_checked_list(inputs[name], f"the input {name!r}", max_texts) for name in names]
    if len({len(column) for column in columns}) > 1:
        lengths = (f"{name} has {len(column)}" for name, column in zip(names, columns, strict=True))
        raise UserError(f"the inputs must have the same length, but {' and '.join(lengths)}")
    return [
        tuple(_string(value, f"{name}[{index}]") for name, value in zip(names, values, strict=True))
        for index, values in enumerate(zip(*columns, strict=True))
    ]


def _checked_list(values: Any, place: str, max_texts: int) -> list[Any]:
    if not isinstance(values, list):
        raise UserError(f"{place} must be a list, not {_shown(values)}")
    if len(values) > max_texts:
        raise UserError(
            f"{place} has {len(values)} texts, past the limit of {max_texts}; {named('max_texts')} raises it"
        )
    return values


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _has_names(value: Any) -> bool:
    return isinstance(value, dict) and not _is_base64(value)


def _string(value: Any, place: str) -> str:
    if isinstance(value, str):
        return value
    if not _is_base64(value):
        raise UserError(f'{place} must be a string or {{"b64": ...}}, not {_shown(value)}')
    # Line breaks are allowed, and padding is optional.
    digits = "".join(value["b64"].split())
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True).decode("utf-8", "ignore")
    except ValueError as error:
        raise UserError(f"{place} is not valid base64") from error


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = json.dumps(value)
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}..."
