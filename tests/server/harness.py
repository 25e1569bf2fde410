"""Real servers on loopback, in a thread or as a command, and a small client for them."""

import contextlib
import copy
import http.client
import json
import re
import socket
import subprocess
import sys
import threading
from typing import Any, NamedTuple

import uvicorn

from keras_s2s import Translator
from keras_s2s.server import ServerSettings, bind, create_app

PREDICT = "/v1/models/translator:predict"
# Only ever reached by a test that is failing.
PATIENCE = 120


class Reply(NamedTuple):
    status: int
    body: Any
    headers: http.client.HTTPMessage


def read_reply(response):
    body = response.read().decode()
    if response.headers["Content-Type"] == "application/json":
        body = json.loads(body, parse_constant=_refuse)
    return Reply(response.status, body, response.headers)


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


class Client(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, headers=()):
        with contextlib.closing(self._connect()) as connection:
            connection.request(method, path, body, {"Connection": "close", **dict(headers)})
            return read_reply(connection.getresponse())

    def get(self, path):
        return self.request("GET", path)

    def post(self, body, path=PREDICT):
        return self.request("POST", path, body if isinstance(body, bytes) else json.dumps(body).encode())

    def metric(self, name):
        return float(re.search(rf"(?m)^{re.escape(name)} (\S+)$", self.get("/metrics").body)[1])

    @contextlib.contextmanager
    def unfinished(self, length):
        """A connection on which a predict request's headers are sent, but none of its body."""
        with contextlib.closing(self._connect()) as connection:
            connection.putrequest("POST", PREDICT)
            connection.putheader("Content-Length", length)
            connection.endheaders()
            yield connection

    @contextlib.contextmanager
    def unanswered(self, body, path=PREDICT):
        """A connection on which a whole request is sent. Leaving the block hangs up."""
        with contextlib.closing(self._connect()) as connection:
            connection.request("POST", path, json.dumps(body).encode())
            yield connection

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)


def wait_until(condition):
    for _ in range(100 * PATIENCE):
        if condition():
            return
        threading.Event().wait(0.01)
    raise AssertionError("it never happened")


@contextlib.contextmanager
def in_thread(translator, search=None, **settings):
    app = create_app(translator, ServerSettings(**settings), **search or {})
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
    with bind("127.0.0.1", 0) as listener:
        listener.listen()
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


@contextlib.contextmanager
def as_command(model, *flags, command=(sys.executable, "-m", "keras_s2s"), **popen):
    arguments = [*command, "serve", model, "--port", "0", *flags]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **popen) as process:
        try:
            line = process.stderr.readline()
            address = re.fullmatch(r"serving at http://127\.0\.0\.1:(\d+)/\n", line)
            assert address, line
            yield Client(int(address[1])), process
        finally:
            process.kill()


def with_searches_that(statement):
    """The command, with a statement run before each ONNX search of a text of over 30 tokens."""
    program = f"""
import threading
from keras_s2s.cli.main import main
from keras_s2s.runtime.backends.onnx import OnnxBackend

def search(self, batch, options, real=OnnxBackend.search):
    if batch.source_ids.shape[1] > 30:
        {statement}
    return real(self, batch, options)

OnnxBackend.search = search
main()
"""
    return sys.executable, "-c", program


def intercepted(translator, before_search):
    """A translator that shows each batch to `before_search`, which may wait or raise."""

    def search(batch, options):
        before_search(batch)
        return translator.backend.search(batch, options)

    backend = copy.copy(translator.backend)
    backend.search = search
    return Translator(backend)
