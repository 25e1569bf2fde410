import os
import shutil

import pytest

from tests.deployment.tools import PREPARE, ROOT, require
from tests.server.cases import ODD_TEXTS, RUNNING_TEXTS
from tests.server.harness import PATIENCE, as_command


def _python_in(name):
    require((ROOT / name / "built-from").exists(), f"{name} is missing; {PREPARE}")
    return ROOT / name / "bin" / "python"


@pytest.fixture(scope="session")
def tf220_python():
    return _python_in(".venv-tf220")


@pytest.fixture(scope="session")
def light_python():
    return _python_in(".venv-light")


@pytest.fixture(scope="session")
def openvino_python():
    return _python_in(".venv-openvino")


@pytest.fixture(scope="session")
def texts(unseen_pairs):
    """Each is one line."""
    running = [line for text in RUNNING_TEXTS for line in text.splitlines()]
    return [*ODD_TEXTS, *running, *(source for source, _ in unseen_pairs)]


@pytest.fixture(scope="session")
def translated_lines(onnx_translator, texts):
    return onnx_translator.translate_detailed(texts)


@pytest.fixture(scope="session")
def translated_running(onnx_translator):
    return onnx_translator.translate_detailed(RUNNING_TEXTS)


@pytest.fixture(scope="session")
def wanted(translated_lines):
    return [one.text for one in translated_lines]


@pytest.fixture(scope="session")
def served(onnx_model):
    with as_command(onnx_model) as (client, _):
        yield client


@pytest.fixture(scope="module")
def browser():
    binary = require(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium is not on PATH")
    # Given no driver, Selenium would download one.
    driver = require(shutil.which("chromedriver"), "chromedriver is not on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [
        "--headless",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
        "--no-first-run",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        # Chromium refuses to start its sandbox as root.
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.set_page_load_timeout(PATIENCE)
        yield chromium
