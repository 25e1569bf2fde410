"""Finding and running the programs that prepare.sh or the system provides."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SERVING = ROOT / "serving"
CLIENTS = SERVING / "clients"
NODE_MODULES = Path(__file__).with_name("requirements") / "node_modules"
TF220 = Path(__file__).with_name("tf220")
PREPARE = "run `sh tests/deployment/prepare.sh`"
# Nothing of the tests' own Python may leak into another environment, nor a request to loopback go to a proxy.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("PYTHON") and not name.lower().endswith("_proxy")
} | {"PYTHONUTF8": "1", "NO_GCE_CHECK": "true"}


def require(found, reason):
    if not found:
        (pytest.fail if os.environ.get("KERAS_S2S_REQUIRE_DEPLOYMENT") == "1" else pytest.skip)(reason)
    return found


def _streams(command, stdin, status=0):
    # Away from the repository's root, where `import keras_s2s` would succeed.
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=ENVIRONMENT, cwd=CLIENTS)
    stdout, stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
    assert done.returncode == status, stderr[-4000:]
    return stdout, stderr


def run(*command, stdin="", status=0):
    stdout, stderr = _streams(command, stdin, status)
    return stderr if status else stdout


def translate_with(*command, texts):
    return run(*command, stdin="".join(f"{text}\n" for text in texts)).split("\n")[:-1]


def assert_same_lines(client, translations, logs=False):
    """The client prints these translations of their sources, and their warnings on standard error.

    Nothing else may be there, unless its runtime `logs`.
    """
    stdout, stderr = _streams(client, "".join(f"{one.source}\n" for one in translations))
    assert stdout.split("\n")[:-1] == [one.text for one in translations]
    numbered = enumerate((",".join(one.warnings) for one in translations), 1)
    wanted = [f"warning: line {number}: {codes}" for number, codes in numbered if codes]
    assert wanted and [one for one in stderr.splitlines() if not logs or one.startswith("warning")] == wanted
