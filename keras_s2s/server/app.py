"""The routes, and the status that each failure gets."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Unpack

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from keras_s2s.errors import UserError
from keras_s2s.runtime import Translator
from keras_s2s.runtime.translator import Pattern
from keras_s2s.server import libretranslate, protocol
from keras_s2s.server.bodies import BodyReader, EarlyResponse, UnreadBody, while_connected
from keras_s2s.server.limits import ServerSettings
from keras_s2s.server.metrics import Metrics
from keras_s2s.server.page import render_page
from keras_s2s.server.plans import Planner
from keras_s2s.server.scheduler import Plan, Scheduler
from keras_s2s.server.signatures import ServedModel, ServedSearch

logger = logging.getLogger(__name__)


def create_app(
    translator: Translator,
    settings: ServerSettings | None = None,
    *,
    protect: Iterable[Pattern] = (),
    **search: Unpack[ServedSearch],
) -> Starlette:
    """The server as an ASGI application, to run or to mount in your own.

    Args:
        translator: The model to serve.
        settings: Its name, and the limits on requests.
        protect: Regular expressions whose matches /translate and the page keep unchanged too.
        **search: `beam_size`, `n_best` and `length_penalty`, which then hold for every request.

    Example:
        >>> app = create_app(Translator.load("exports/a"), ServerSettings(max_texts=64), beam_size=4)
        >>> site = Starlette()
        >>> site.mount("/en-fr", app)
    """
    settings = settings or ServerSettings()
    model = ServedModel(translator, settings.batch_size, **search)
    api = _Api(model, settings, list(protect))
    prefixes = ("/v1/models/{name}/versions/{version}", "/v1/models/{name}")
    routes = [
        *(Route(f"{prefix}:predict", api.predict, methods=["POST"]) for prefix in prefixes),
        *(Route(f"{prefix}/metadata", api.metadata) for prefix in prefixes),
        *(Route(prefix, api.status) for prefix in prefixes),
        Route("/v1/{rest:path}", _malformed, methods=["GET", "POST"]),
        Route("/", render_page(settings.name, model.info), methods=["GET"]),
        Route("/translate", api.translate, methods=["POST"]),
        Route("/document", api.document, methods=["POST"]),
        Route("/languages", JSONResponse(libretranslate.languages(model.info)), methods=["GET", "POST"]),
        Route("/detect", JSONResponse(libretranslate.detected(model.info)), methods=["POST"]),
        Route("/frontend/settings", JSONResponse(libretranslate.settings(model.info)), methods=["GET"]),
        Route("/explain", partial(api.respond, api.planner.explain), methods=["POST"]),
        Route("/health", JSONResponse({"status": "ok"}), methods=["GET"]),
        Route("/metrics", api.metrics.report),
        # Where serving/monitoring.config has TF Serving put them.
        Route("/monitoring/prometheus/metrics", api.metrics.report),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _http_error})
    if settings.cors:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.cors, allow_methods=["GET", "POST"], allow_headers=["*"]
        )
    app.state.scheduler = api.scheduler
    return app


class _Api:
    def __init__(self, model: ServedModel, settings: ServerSettings, protect: list[Pattern]) -> None:
        self._model, self._settings = model, settings
        self._bodies = BodyReader(settings)
        self.planner = Planner(model, settings, protect)
        self.metrics: Metrics = Metrics(lambda: self.scheduler.unanswered)
        self.scheduler: Scheduler = Scheduler(model.workers, settings, self.metrics.batches.observe)

    async def predict(self, request: Request) -> Response:
        def plan(body: bytes) -> Plan:
            self._require_served(request)
            return self.planner.predict(body)

        return await self.respond(plan, request)

    async def translate(self, request: Request) -> Response:
        kind, query = request.headers.get("content-type", ""), request.url.query
        return await self.respond(partial(self.planner.translate, content_type=kind, query=query), request)

    async def document(self, request: Request) -> Response:
        return await self.respond(partial(self.planner.document, query=request.query_params), request)

    async def status(self, request: Request) -> Response:
        self._require_served(request)
        return JSONResponse(protocol.status_reply(self._model.version))

    async def metadata(self, request: Request) -> Response:
        self._require_served(request)
        model = self._model
        return JSONResponse(protocol.metadata_reply(self._settings.name, model.version, model.signatures))

    def _require_served(self, request: Request) -> None:
        name, served = request.path_params["name"], self._model.version
        version = request.path_params.get("version", served)
        if ":" in name or not version.isdecimal():
            raise HTTPException(400, _unknown_route(request))
        if name != self._settings.name:
            raise HTTPException(404, f"there is no model {name!r}; this server has {self._settings.name!r}")
        if version.lstrip("0") != served.lstrip("0"):
            raise HTTPException(404, f"there is no version {version} of {name}; this server has {served}")

    async def _answer(self, body: bytes, make_plan: Callable[[bytes], Plan]) -> Response:
        plan = await self.scheduler.on_text(len(body), make_plan, body)
        try:
            answers = await self.scheduler.run(plan)
            return JSONResponse(await self.scheduler.on_text(len(body), plan.reply, answers))
        except HTTPException:
            raise
        except Exception as error:
            # The rows have been checked, so the fault is not the client's.
            logger.error("a request failed: %s", error, exc_info=not isinstance(error, UserError))
            raise HTTPException(500, "the model failed on this request; see the server's log") from error

    async def respond(self, make_plan: Callable[[bytes], Plan], request: Request) -> Response:
        started = time.perf_counter()
        response: Response
        try:
            async with self._bodies.read(request) as body:
                response = await while_connected(request, self._answer(body, make_plan))
            self.metrics.seconds.observe(time.perf_counter() - started)
        except ClientDisconnect:
            # Nobody reads this, but the metrics count it, under the status that nginx uses.
            response = _error(499, "the client has gone")
        except asyncio.CancelledError:
            # This is how uvicorn ends a request at its shutdown timeout. It would log a traceback for each.
            response = _error(503, "the server is stopping; try again later")
        except UserError as error:
            response = _error(400, str(error))
        except HTTPException as error:
            response = _error(error.status_code, error.detail)
            if isinstance(error, UnreadBody):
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
