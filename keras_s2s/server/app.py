"""The routes, and the status that each failure gets."""

import json
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from keras_s2s.errors import UserError, named
from keras_s2s.limits import is_longer
from keras_s2s.runtime import Translator
from keras_s2s.server import protocol
from keras_s2s.server.batcher import Batcher, Overloaded, Run
from keras_s2s.server.bodies import BodyReader, BodyRefused, EarlyResponse
from keras_s2s.server.metrics import Metrics
from keras_s2s.server.page import render_page, sentences_to_explain
from keras_s2s.server.settings import ServerSettings
from keras_s2s.server.signatures import Answer, Row, ServedModel

logger = logging.getLogger(__name__)


def create_app(translator: Translator, settings: ServerSettings | None = None, **search: Any) -> Starlette:
    """An ASGI application. `search` takes `beam_size`, `n_best` and `length_penalty`."""
    settings = settings or ServerSettings()
    model = ServedModel(translator, settings.batch_size, **search)
    model.warm_up()
    api = _Api(model, settings)
    prefixes = ("/v1/models/{name}/versions/{version}", "/v1/models/{name}")
    routes = [
        *(Route(f"{prefix}:predict", api.predict, methods=["POST"]) for prefix in prefixes),
        *(Route(f"{prefix}/metadata", api.metadata) for prefix in prefixes),
        *(Route(prefix, api.status) for prefix in prefixes),
        Route("/v1/{rest:path}", _malformed, methods=["GET", "POST"]),
        Route("/", api.page),
        Route("/explain", api.explain, methods=["POST"]),
        Route("/health", api.health),
        Route("/metrics", api.metrics.report),
        # Where serving/monitoring.config has TF Serving put them.
        Route("/monitoring/prometheus/metrics", api.metrics.report),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _http_error})


class _Api:
    def __init__(self, model: ServedModel, settings: ServerSettings) -> None:
        self._model, self._settings = model, settings
        self._bodies = BodyReader(settings)
        self._page = render_page(settings.name, model.info)
        self.metrics: Metrics = Metrics(lambda: self._batcher.unanswered)
        self._batcher: Batcher = Batcher(
            model.workers,
            settings.batch_size,
            settings.max_queue,
            settings.batch_wait_ms / 1000,
            self.metrics.batches.observe,
        )

    async def predict(self, request: Request) -> Response:
        async def reply(body: bytes) -> dict[str, Any]:
            self._require_served(request)
            asked = protocol.parse_predict(body, self._model.signatures, self._settings.max_texts)
            return protocol.predict_reply(asked, await self._run(asked.signature.run, asked.rows))

        return await self._respond(request, reply)

    async def explain(self, request: Request) -> Response:
        async def reply(body: bytes) -> dict[str, Any]:
            rows = sentences_to_explain(body, self._model.info.source_lang, self._settings.max_texts)
            return {"sentences": await self._run(self._model.explain, rows)}

        return await self._respond(request, reply)

    async def status(self, request: Request) -> Response:
        self._require_served(request)
        return JSONResponse(protocol.status_reply(self._model.version))

    async def metadata(self, request: Request) -> Response:
        self._require_served(request)
        model = self._model
        return JSONResponse(protocol.metadata_reply(self._settings.name, model.version, model.signatures))

    async def page(self, request: Request) -> Response:
        return self._page

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def _require_served(self, request: Request) -> None:
        name, served = request.path_params["name"], self._model.version
        version = request.path_params.get("version", served)
        if ":" in name or not version.isdecimal():
            raise HTTPException(400, _unknown_route(request))
        if name != self._settings.name:
            raise HTTPException(404, f"there is no model {name!r}; this server has {self._settings.name!r}")
        if version.lstrip("0") != served.lstrip("0"):
            raise HTTPException(404, f"there is no version {version} of {name}; this server has {served}")

    async def _run(self, run: Run, rows: Sequence[Row]) -> list[Answer]:
        limit = self._model.limits.max_line_bytes
        for index, row in enumerate(rows):
            if any(is_longer(text, limit) for text in row):
                raise UserError(
                    f"row {index} is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
                )
        try:
            return await self._batcher.submit(run, rows)
        except Overloaded as error:
            raise HTTPException(503, f"{error}; try again later") from error
        except Exception as error:
            # The rows have been checked, so the fault is not the client's.
            logger.error("a request failed: %s", error, exc_info=not isinstance(error, UserError))
            raise HTTPException(500, "the model failed on this request; see the server's log") from error

    async def _respond(self, request: Request, reply: Callable[[bytes], Awaitable[Any]]) -> Response:
        started = time.perf_counter()
        response: Response
        try:
            async with self._bodies.read(request) as body:
                response = JSONResponse(await reply(body))
            self.metrics.seconds.observe(time.perf_counter() - started)
        except UserError as error:
            response = _error(400, str(error))
        except HTTPException as error:
            response = _error(error.status_code, error.detail)
        except BodyRefused as error:
            response = _error(error.status, str(error))
            if error.unread:
                response = EarlyResponse(response, self._settings.body_timeout)
        self.metrics.requests.labels(response.status_code).inc()
        return response


def _error(status: int, message: str) -> Response:
    headers = {408: {"Connection": "close"}, 503: {"Retry-After": "1"}}.get(status)
    # As ASCII, because the message may quote a lone surrogate.
    return Response(json.dumps({"error": message}), status, headers, "application/json")


def _unknown_route(request: Request) -> str:
    return (
        f"cannot {request.method} {request.scope['path']}; under /v1/models/NAME[/versions/N] there are "
        "GET, GET /metadata and POST :predict"
    )


async def _malformed(request: Request) -> Response:
    return _error(400, _unknown_route(request))


async def _http_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    response = _error(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response
