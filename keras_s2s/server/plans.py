"""From the body of each kind of request to work for the model, or to a refusal."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from keras_s2s.errors import UserError, named
from keras_s2s.limits import is_longer
from keras_s2s.runtime.preparation import Segment
from keras_s2s.server import protocol
from keras_s2s.server.limits import ServerSettings, refuse_by_length, tokenising_work, within_limits
from keras_s2s.server.page import MAX_CHARACTERS
from keras_s2s.server.scheduler import Plan
from keras_s2s.server.signatures import Row, ServedModel


class Planner:
    """Has a method for each route that runs the model. Each raises `UserError` for a bad request.

    Args:
        model: What will answer.
        settings: The limits on one request.
    """

    def __init__(self, model: ServedModel, settings: ServerSettings) -> None:
        self._model, self._settings = model, settings
        self._prepare = partial(model.translator.prepare, **model.search)
        # The options are the same for every text. Two sentences, so that no client waits for the splitter.
        [text] = self._prepare(["Warm up. Now."])
        self._search = partial(model.translator.search, options=text.options)

    def predict(self, body: bytes) -> Plan:
        asked = protocol.parse_predict(body, self._model.signatures, self._settings.max_texts)
        costs = self._costs(asked.rows, asked.signature.work)
        reply = partial(protocol.predict_reply, asked)
        return Plan(len(costs), asked.signature.run, asked.rows, costs, reply)

    def translate(self, body: bytes) -> Plan:
        """Its rows are segments, so that a long text is shared out like many short ones."""
        texts, glossary = protocol.parse_translate(body, self._settings.max_texts)
        self._check_sizes([(text,) for text in texts])
        refuse_by_length(texts, self._model.beam_size, self._settings)
        prepared = self._prepare(texts, glossary=glossary or None)
        placed = [(index, segment) for index, text in enumerate(prepared) for segment in text.segments]
        costs = within_limits(((index, self._work(one)) for index, one in placed), self._settings)

        def reply(results: list[Any]) -> dict[str, Any]:
            remaining = iter(results)
            found = (text.finish(list(islice(remaining, len(text.segments)))) for text in prepared)
            return {"translations": [{"text": one.text, "warnings": one.warnings} for one in found]}

        return Plan(len(texts), self._search, [segment for _, segment in placed], costs, reply)

    def explain(self, body: bytes) -> Plan:
        """Its rows are the translator's segments of the text, with nothing protected."""
        text, most = protocol.parse_object(body).get("text"), self._settings.max_texts
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
            raise UserError(f"'text' must be a string of at most {MAX_CHARACTERS} characters")
        rows = [(segment.text,) for segment in self._prepare([text], protect=False)[0].segments]
        if len(rows) > most:
            raise UserError(
                f"the text has more than {most} sentences; send fewer, or raise {named('max_texts')}"
            )
        costs = self._costs(rows, self._model.explaining_work)
        return Plan(len(rows), self._model.explain, rows, costs, lambda answers: {"sentences": answers})

    def _work(self, segment: Segment) -> int:
        """With that of a second search, where the first may lose a phrase."""
        searches = (
            [segment.required] if segment.terms == segment.required else [segment.required, segment.terms]
        )
        return sum(self._model.searching_work(len(segment.source), terms=terms) for terms in searches)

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
