"""Listening on a port until told to stop."""

import contextlib
import logging
import signal
import socket

import uvicorn
from starlette.types import ASGIApp

from keras_s2s.errors import UserError, named

logger = logging.getLogger(__name__)

# Longer than the 60 s for which proxies commonly reuse a connection, so that it is they who close it.
_KEEP_ALIVE_SECONDS = 75


def bind(host: str, port: int) -> socket.socket:
    """Apart from `serve`, so that a taken port is reported before a slow model is loaded."""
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


def serve(app: ASGIApp, listener: socket.socket, shutdown_timeout: int = 30) -> None:
    """Return after SIGTERM or SIGINT, once the requests in flight are answered."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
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
