"""The real TF Serving, with the configs and clients of serving/."""

import contextlib
import shutil
import socket
import subprocess
import sys

import pytest

from tests.deployment.tools import CLIENTS, SERVING, assert_same_lines
from tests.server.cases import COLUMNS, as_request, assert_same_outputs
from tests.server.harness import Client, wait_until

BINARY = shutil.which("tensorflow_model_server")
pytestmark = [
    pytest.mark.deployment,
    pytest.mark.skipif(
        BINARY is None,
        reason="tensorflow_model_server is not on PATH; it comes only in Google's image and package source",
    ),
]


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@pytest.fixture(scope="module")
def ports(saved_model, tmp_path_factory):
    grpc_port, rest_port = free_ports(2)
    models = tmp_path_factory.mktemp("serving") / "models.config"
    models.write_text((SERVING / "models.config").read_text().replace("/models/translator", str(saved_model)))
    command = [
        BINARY,
        f"--port={grpc_port}",
        f"--rest_api_port={rest_port}",
        f"--model_config_file={models}",
        "--max_num_load_retries=0",
        "--enable_batching=true",
        f"--batching_parameters_file={SERVING / 'batching.config'}",
        f"--monitoring_config_file={SERVING / 'monitoring.config'}",
    ]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: process.poll() is not None or Client(rest_port).is_listening())
            assert process.poll() is None, "TF Serving could not load the export"
            yield {"grpc": grpc_port, "rest": rest_port}
        finally:
            process.kill()


@pytest.mark.parametrize("signature", COLUMNS)
def test_tf_serving_and_serve_give_the_same_replies(ports, served, signature):
    request = as_request(signature, COLUMNS[signature])
    ours, theirs = (server.post(request).body["outputs"] for server in (served, Client(ports["rest"])))
    name = "log_prob" if signature == "score" else "translation"
    assert type(ours) is type(theirs)
    assert_same_outputs(ours, theirs if isinstance(theirs, dict) else {name: theirs})


def test_the_rest_client_works_with_tf_serving(ports, translated_lines):
    command = sys.executable, CLIENTS / "rest_client.py", "--url", Client(ports["rest"]).url
    assert_same_lines(command, translated_lines)


def test_the_grpc_client_works_with_tf_serving(ports, tf220_python, translated_lines):
    command = tf220_python, CLIENTS / "grpc_client.py", "--address", f"127.0.0.1:{ports['grpc']}"
    assert_same_lines(command, translated_lines, logs=True)
