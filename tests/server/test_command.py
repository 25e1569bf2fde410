"""`keras-s2s serve` as a process."""

import dataclasses
import json
import signal
import socket
import sys

import pytest

from keras_s2s.cli.main import run
from keras_s2s.cli.serving import serve
from keras_s2s.server import ServerSettings
from tests.server.harness import PATIENCE, as_command, read_reply, wait_until

BODY = json.dumps({"instances": ["the cat."]}).encode()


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


def test_onnx_is_served_without_the_heavy_libraries_and_with_the_given_flags(onnx_model):
    heavy = ["tensorflow", "keras", "onnx", "pydantic", "rich", "matplotlib"]
    program = f"import sys; sys.modules |= dict.fromkeys({heavy}); import keras_s2s.cli.main as m; m.main()"
    flags = "--name", "en-fr", "--max-texts", "1"
    with as_command(onnx_model, *flags, command=(sys.executable, "-c", program)) as (server, _):
        path = "/v1/models/en-fr:predict"
        assert server.post(BODY, path).body == {"predictions": ["le chat."]}
        assert server.post({"instances": ["a", "b"]}, path).status == 400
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
