"""`keras-s2s serve` as a process."""

import contextlib
import dataclasses
import http.client
import json
import signal
import socket
import sys

import pytest

from keras_s2s.cli.main import run
from keras_s2s.cli.serving import serve
from keras_s2s.server import ServerSettings
from tests.server.harness import PATIENCE, as_command, read_reply, wait_until, with_searches_that

BODY = json.dumps({"instances": ["the cat."]}).encode()
LONG = {"instances": ["the cat " * 30]}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_signal_closes_the_port_but_requests_in_flight_are_answered(onnx_model, stop):
    with as_command(onnx_model) as (server, process), server.unfinished(len(BODY)) as connection:
        # Once a later connection has been answered, the earlier one has been read.
        assert server.post(BODY).status == 200
        process.send_signal(stop)
        wait_until(lambda: not server.is_listening())
        connection.send(BODY)
        assert read_reply(connection.getresponse()).body == {"predictions": ["le chat."]}
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, "")


def test_the_shutdown_timeout_ends_even_a_search_that_never_would(onnx_model):
    command = with_searches_that("threading.Event().wait()")
    with (
        as_command(onnx_model, "--shutdown-timeout", "1", command=command) as (server, process),
        server.unanswered(LONG) as connection,
    ):
        wait_until(lambda: server.metric("keras_s2s_batch_texts_sum") == 1)
        process.terminate()
        status, body, _ = read_reply(connection.getresponse())
        assert status == 503 and "stopping" in body["error"]
        assert process.wait(PATIENCE) == 0
        assert "Traceback" not in process.stderr.read()


def test_a_connection_without_a_request_is_closed_but_one_that_waits_is_not(onnx_model):
    with (
        as_command(onnx_model, "--idle-timeout", "1") as (server, _),
        server.unfinished(len(BODY)) as waiting,
        contextlib.ExitStack() as stack,
    ):
        silent, stalled, used = (
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), PATIENCE))
            for _ in range(3)
        )
        used.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        reply = http.client.HTTPResponse(used)
        reply.begin()
        assert read_reply(reply).status == 200
        for connection in (stalled, used):
            connection.sendall(b"GET /hea")
        assert [connection.recv(1) for connection in (silent, stalled, used)] == [b""] * 3
        waiting.send(BODY)
        assert read_reply(waiting.getresponse()).status == 200


def test_a_redirected_standard_error_gets_no_colour_codes(onnx_model):
    # Keras writes its errors in bold.
    command = with_searches_that(r"raise RuntimeError('\x1b[1mplanted\x1b[0m')")
    with as_command(onnx_model, command=command) as (server, process):
        assert server.post(LONG).status == 500
        process.terminate()
        log = process.stderr.read()
    assert "planted" in log and "\x1b" not in log


def test_onnx_is_served_without_the_heavy_libraries_and_with_the_given_flags(onnx_model):
    heavy = ["tensorflow", "keras", "onnx", "pydantic", "rich", "matplotlib"]
    program = f"import sys; sys.modules |= dict.fromkeys({heavy}); import keras_s2s.cli.main as m; m.main()"
    flags = "--name", "en-fr", "--max-texts", "1"
    with as_command(onnx_model, *flags, command=(sys.executable, "-c", program)) as (server, _):
        path = "/v1/models/en-fr:predict"
        assert server.post(BODY, path).body == {"predictions": ["le chat."]}
        assert "--max-texts" in server.post({"instances": ["a", "b"]}, path).body["error"]
        assert server.post({"text": "the cat. A dog."}, "/explain").status == 400
        assert "en-fr" in server.get("/").body


def test_a_taken_port_is_one_line_of_error(onnx_model, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["serve", str(onnx_model), "--port", str(taken.getsockname()[1])]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("error: cannot listen") and "--port" in line


def test_flags_and_settings_have_the_same_defaults():
    defaults = {parameter.name: parameter.default for parameter in serve.params}
    assert dataclasses.asdict(ServerSettings()).items() <= defaults.items()
