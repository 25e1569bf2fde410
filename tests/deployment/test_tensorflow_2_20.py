"""The SavedModel under the TensorFlow that TF Serving is built from."""

import json
import subprocess

import pytest

from keras_s2s.exporters.saved_model.serving_ops import SERVING_OPS
from tests.deployment.tools import CLIENTS, ENVIRONMENT, TF220, assert_same_lines, run
from tests.server.cases import COLUMNS, as_request, assert_same_outputs, run_signature

pytestmark = pytest.mark.deployment

MEGABYTES = [b"the cat " * 200_000, b"\xff" * 2**20, b"a dog."]


@pytest.fixture(scope="module")
def batches(texts):
    return {
        **{("awkward", name): columns for name, columns in COLUMNS.items()},
        **{("empty", name): dict.fromkeys(columns, ()) for name, columns in COLUMNS.items()},
        **{("blank", name): dict.fromkeys(columns, (b"",)) for name, columns in COLUMNS.items()},
        **{("megabytes", name): dict.fromkeys(columns, MEGABYTES) for name, columns in COLUMNS.items()},
        ("ordinary", "serving_default"): {"text": [text.encode() for text in texts]},
    }


@pytest.fixture(scope="module")
def grpc_server(tf220_python, saved_model, batches):
    requests = [as_request(name, columns) for (_, name), columns in batches.items()]
    command = [tf220_python, TF220 / "grpc_server.py", saved_model / "1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        print(json.dumps(requests), file=process.stdin, flush=True)
        yield json.loads(process.stdout.readline())


@pytest.fixture(scope="module")
def outputs(grpc_server, batches):
    return dict(zip(batches, grpc_server["outputs"], strict=True))


def test_a_session_translates_as_the_package_does(outputs, wanted):
    assert outputs["ordinary", "serving_default"] == {"translation": wanted}


@pytest.mark.parametrize("signature", COLUMNS)
@pytest.mark.parametrize("kind", ["awkward", "empty", "blank", "megabytes"])
def test_a_session_answers_every_row_as_this_tensorflow_does(
    outputs, batches, saved_model_translator, kind, signature
):
    columns, answered = batches[kind, signature], outputs[kind, signature]
    assert {len(values) for values in answered.values()} == {len(columns["text"])}
    assert_same_outputs(answered, run_signature(saved_model_translator, signature, columns))


def test_every_allowed_operation_has_a_cpu_kernel(tf220_python):
    planted = ["CudnnRNNV3", "NoSuchOperation"]
    missing = run(tf220_python, TF220 / "kernels.py", stdin=json.dumps([*SERVING_OPS, *planted]))
    assert json.loads(missing) == planted


def test_the_warm_up_file_replays_every_signature(grpc_server):
    assert set(grpc_server["warmed"]) == set(COLUMNS)
    assert len(grpc_server["warmed"]) <= 1000


def test_the_grpc_client_gets_the_packages_translations(tf220_python, grpc_server, translated_lines):
    command = tf220_python, CLIENTS / "grpc_client.py", "--address", f"127.0.0.1:{grpc_server['port']}"
    assert_same_lines(command, translated_lines, logs=True)
    assert "error: NOT_FOUND" in run(*command, "--name", "other", stdin="a\n", status=1)
