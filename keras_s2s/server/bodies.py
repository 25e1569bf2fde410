"""Reading request bodies in bounded memory and time, and noticing a client that leaves."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from keras_s2s.errors import named
from keras_s2s.server.limits import ServerSettings


class UnreadBody(HTTPException):
    """The refusal of a body that the client is still sending."""


class BodyReader:
    """Holds each body, and all unanswered ones together, to the limits of `settings`."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._held = 0

    @contextlib.asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[bytes]:
        """The body, which counts against the queue's bytes until the block ends."""
        settings, body, unread = self._settings, bytearray(), True
        announced = int(request.headers.get("content-length", 0))
        try:
            try:
                async with asyncio.timeout(settings.body_timeout):
                    self._check(announced, 0, unread)
                    while unread:
                        message = await request.receive()
                        if message["type"] == "http.disconnect":
                            raise ClientDisconnect
                        chunk, unread = message.get("body", b""), message.get("more_body", False)
                        body += chunk
                        self._held += len(chunk)
                        self._check(len(body), len(body), unread)
            except TimeoutError as error:
                late = f"the body took more than {settings.body_timeout:g} s"
                raise HTTPException(408, f"{late}; {named('body_timeout')} raises that") from error
            yield bytes(body)
        finally:
            self._held -= len(body)

    def _check(self, size: int, own: int, unread: bool) -> None:
        refusal = UnreadBody if unread else HTTPException
        if size > (limit := self._settings.max_body_bytes):
            way_out = f"send less, or raise {named('max_body_bytes')}"
            raise refusal(413, f"the body is past the limit of {limit} bytes; {way_out}")
        others = self._held - own
        if others and others + size > (limit := self._settings.max_queue_bytes):
            raise refusal(503, f"the queue of {limit} bytes is full; try again later")


async def while_connected(request: Request, answer: Coroutine[Any, Any, Response]) -> Response:
    """Await a response, but cancel it and raise `ClientDisconnect` if the client leaves first.

    Args:
        request: One whose whole body has been read, so that the only message left is the client's leaving.
        answer: Makes the response.
    """
    answering, leaving = asyncio.create_task(answer), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not answering.done():
            raise ClientDisconnect
        return answering.result()
    finally:
        answering.cancel()
        leaving.cancel()


class EarlyResponse(Response):
    """Sent at once, but ended only when the client has finished sending.

    Many clients read nothing until then, and would see a closed connection in place of the reply.
    """

    def __init__(self, response: Response, seconds: float) -> None:
        super().__init__(response.body, response.status_code, response.headers)
        self._seconds = seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._seconds):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
