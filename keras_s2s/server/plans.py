"""From the body of each kind of request to work for the model, or to a refusal."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from keras_s2s.errors import UserError, named
from keras_s2s.limits import is_longer
from keras_s2s.server import protocol
from keras_s2s.server.page import sentences_to_explain
from keras_s2s.server.running_text import RunningText
from keras_s2s.server.scheduler import Plan
from keras_s2s.server.settings import ServerSettings
from keras_s2s.server.signatures import Row, ServedModel
from keras_s2s.server.work import refuse_by_length, tokenising_work, within_limits


class Planner:
    """Has a method for each route that runs the model. Each raises `UserError` for a bad request.

    Args:
        model: What will answer.
        settings: The limits on one request.
    """

    def __init__(self, model: ServedModel, settings: ServerSettings) -> None:
        self._model, self._settings = model, settings
        self._running_text = RunningText(model)

    def predict(self, body: bytes) -> Plan:
        asked = protocol.parse_predict(body, self._model.signatures, self._settings.max_texts)
        costs = self._costs(asked.rows, asked.signature.work)
        return Plan(
            len(costs), asked.signature.run, asked.rows, costs, partial(protocol.predict_reply, asked)
        )

    def translate(self, body: bytes) -> Plan:
        """Its rows are segments, so that a long text is shared out like many short ones."""
        texts, glossary = protocol.parse_translate(body, self._settings.max_texts)
        self._check_sizes([(text,) for text in texts])
        refuse_by_length(texts, self._model.beam_size, self._settings)
        prepared = self._running_text.prepare(texts, glossary)
        placed = [(index, segment) for index, text in enumerate(prepared) for segment in text.segments]
        costs = within_limits(
            ((index, self._running_text.work(one)) for index, one in placed), self._settings
        )

        def reply(results: list[Any]) -> dict[str, Any]:
            remaining = iter(results)
            found = (text.finish(list(islice(remaining, len(text.segments)))) for text in prepared)
            return {"translations": [{"text": one.text, "warnings": one.warnings} for one in found]}

        return Plan(len(texts), self._running_text.search, [segment for _, segment in placed], costs, reply)

    def explain(self, body: bytes) -> Plan:
        rows = sentences_to_explain(body, self._model.info.source_lang, self._settings.max_texts)
        costs = self._costs(rows, self._model.explaining_work)
        return Plan(len(rows), self._model.explain, rows, costs, lambda answers: {"sentences": answers})

    def _costs(self, rows: Sequence[Row], work: Callable[[Row], int]) -> list[int]:
        self._check_sizes(rows)
        return within_limits(enumerate(work(row) + tokenising_work(row) for row in rows), self._settings)

    def _check_sizes(self, rows: Sequence[Row]) -> None:
        limit = self._model.limits.max_line_bytes
        for index, row in enumerate(rows):
            if any(is_longer(text, limit) for text in row):
                raise UserError(
                    f"row {index} is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
                )
