"""The files in serving/ parse, and agree with each other."""

import json
import re
from pathlib import PurePosixPath

import pytest
import yaml

from tests.deployment.tools import SERVING, TF220, run

pytestmark = pytest.mark.deployment

FILES = {
    "ModelServerConfig": "models.config",
    "BatchingParameters": "batching.config",
    "MonitoringConfig": "monitoring.config",
}


@pytest.fixture(scope="module")
def parsed(tf220_python, served):
    messages = {kind: (SERVING / name).read_text() for kind, name in FILES.items()} | {
        "GetModelStatusResponse": served.get("/v1/models/translator").body,
        "SignatureDefMap": served.get("/v1/models/translator/metadata").body["metadata"]["signature_def"],
    }
    return json.loads(run(tf220_python, TF220 / "protos.py", stdin=json.dumps(messages)))


@pytest.fixture(scope="module")
def model(parsed):
    [config] = parsed["ModelServerConfig"]["model_config_list"]["config"]
    return config


@pytest.fixture(scope="module")
def dockerfile():
    return (SERVING / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def ports(dockerfile):
    return sorted(int(port) for port in re.findall(r'"--\w*port=(\d+)"', dockerfile))


def test_the_model_config_has_what_tf_serving_requires(model):
    assert PurePosixPath(model["base_path"]).is_absolute()
    assert model["model_platform"] == "tensorflow"


def test_a_request_larger_than_a_batch_is_split(parsed):
    batching = parsed["BatchingParameters"]
    assert batching["enable_large_batch_splitting"]
    assert int(batching["max_execution_batch_size"]) <= int(batching["max_batch_size"])


def test_serves_status_and_metadata_are_tf_servings_messages(parsed):
    assert parsed["GetModelStatusResponse"]["model_version_status"][0]["state"] == "AVAILABLE"
    assert parsed["SignatureDefMap"]["signature_def"]["score"]["outputs"]["log_prob"]["dtype"] == "DT_FLOAT"


def test_the_image_holds_each_file_where_the_server_looks(dockerfile, model):
    copies = [line.split() for line in dockerfile.splitlines() if line.startswith("COPY")]
    configs = {path.name for path in SERVING.glob("*.config")}
    present = {words[-1] + name for words in copies for name in words[1:-1] if name in configs}
    assert set(re.findall(r'"--\w+_file=(\S+)"', dockerfile)) == present and len(present) == len(configs)
    assert [words[-1] for words in copies if "--from=model" in words] == [f"{model['base_path']}/"]


def test_the_image_turns_tf32_off(dockerfile):
    assert "ENV NVIDIA_TF32_OVERRIDE=0" in dockerfile.splitlines()


def test_compose_mounts_the_model_and_keeps_both_ports_on_loopback(model, ports):
    services = yaml.safe_load((SERVING / "compose.yaml").read_text())["services"]
    for name in ("cpu", "gpu"):
        assert services[name]["ports"] == [f"127.0.0.1:{port}:{port}" for port in ports]
        assert services[name]["volumes"][0]["target"] == model["base_path"]


def test_kubernetes_reaches_the_ports_and_paths_that_exist(parsed, ports, served):
    deployment, service = yaml.safe_load_all((SERVING / "kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]
    [container] = pod["spec"]["containers"]
    named = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert sorted(named[port["targetPort"]] for port in service["spec"]["ports"]) == ports
    assert (
        service["spec"]["selector"]
        == deployment["spec"]["selector"]["matchLabels"]
        == pod["metadata"]["labels"]
    )
    metrics = pod["metadata"]["annotations"]["prometheus.io/path"]
    assert parsed["MonitoringConfig"]["prometheus_config"] == {"enable": True, "path": metrics}
    for path in (
        metrics,
        *(container[probe]["httpGet"]["path"] for probe in ("startupProbe", "readinessProbe")),
    ):
        assert served.get(path).status == 200
