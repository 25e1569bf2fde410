"""Listening on a port until told to stop."""

import asyncio
import contextlib
import logging
import signal
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from keras_s2s.errors import UserError, named, require_range

logger = logging.getLogger(__name__)

# Longer than the 60 s for which proxies commonly reuse a connection, so that it is they who close it.
_IDLE_SECONDS = 75


class _Connection(H11Protocol):
    """Closed when it has gone too long without a request.

    uvicorn's own timer starts only after a first reply, and any byte stops it for good.
    """

    _idle: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def on_response_complete(self) -> None:
        self._idle.cancel()
        self._idle = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            # `close` would wait for ever on a client that does not read its reply.
            self.transport.abort()


def bind(host: str, port: int) -> socket.socket:
    """Take a port. It is apart from `serve`, so that a taken one is reported before a slow model is loaded.

    Args:
        host: The name or address to listen on.
        port: 0 picks a free one.

    Example:
        >>> with bind("127.0.0.1", 0) as listener:
        ...     listener.getsockname()[0]
        '127.0.0.1'
    """
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        # IPv4 first: every client tries it for `localhost`.
        family, kind, protocol, _, address = min(addresses, key=lambda entry: entry[0] != socket.AF_INET)
        with contextlib.ExitStack() as on_failure:
            listener = on_failure.enter_context(socket.socket(family, kind, protocol))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            on_failure.pop_all()
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise UserError(
            f"cannot listen on {host}:{port}: {reason}; give another {named('host')} or {named('port')}"
        ) from error
    return listener


def serve(
    app: ASGIApp, listener: socket.socket, shutdown_timeout: int = 30, idle_timeout: int = _IDLE_SECONDS
) -> None:
    """Answer requests until SIGTERM or SIGINT. Call it from the main thread.

    Args:
        app: From `create_app`.
        listener: From `bind`.
        shutdown_timeout: The seconds that requests in flight get after the signal. The rest get 503.
        idle_timeout: The seconds after which a connection with no request is closed.

    Example:
        >>> from keras_s2s import Translator
        >>> from keras_s2s.server import create_app
        >>> app = create_app(Translator.load("exports/a"))
        >>> serve(app, bind("127.0.0.1", 8501))  # doctest: +SKIP
    """
    require_range("idle_timeout", idle_timeout, 1)
    config = uvicorn.Config(
        app,
        lifespan="off",
        http=_Connection,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=idle_timeout,
        timeout_graceful_shutdown=shutdown_timeout,
    )
    server = uvicorn.Server(config)
    with contextlib.ExitStack() as undo:
        # uvicorn raises the signal again when it has finished, which would make an orderly stop a failure.
        for number in (signal.SIGINT, signal.SIGTERM):
            previous = signal.signal(number, lambda *_: setattr(server, "should_exit", True))
            undo.callback(signal.signal, number, previous)
        listener.listen(config.backlog)
        host, port = listener.getsockname()[:2]
        logger.info("serving at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
        server.run([listener])
