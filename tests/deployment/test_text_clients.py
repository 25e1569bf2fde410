"""The clients of text.onnx give the package's own output, with that one file and their runtime."""

import contextlib
import shutil

import pytest

from tests.deployment.browsing import files_served, find, paste, text_of
from tests.deployment.tools import CLIENTS, PREPARE, ROOT, require, run, translate_with
from tests.server.harness import wait_until

pytestmark = pytest.mark.deployment


@pytest.fixture
def folder(onnx_model, tmp_path):
    shutil.copytree(CLIENTS / "text", tmp_path, dirs_exist_ok=True)
    shutil.copy(onnx_model / "text.onnx", tmp_path)
    (tmp_path / "node_modules").mkdir()
    return tmp_path


def install(folder, node_client, package):
    (folder / "node_modules" / package).symlink_to(node_client / "node_modules" / package)


def test_in_python(light_python, folder, lines, unprotected):
    program = (
        "import runpy, sys; sys.modules['keras_s2s'] = sys.modules['sentencepiece'] = None; "
        "runpy.run_path(sys.argv.pop(1), {}, '__main__')"
    )
    command = light_python, "-c", program, folder / "translate.py", folder / "text.onnx"
    assert translate_with(*command, texts=lines) == unprotected


def test_in_node(node, node_client, folder, lines, unprotected):
    install(folder, node_client, "onnxruntime-node")
    assert translate_with(node, folder / "node.mjs", folder / "text.onnx", texts=lines) == unprotected


@pytest.mark.skipif(not shutil.which("micromamba"), reason="onnxruntime's C++ library comes from micromamba")
def test_in_cpp(folder, lines, unprotected):
    prefix = ROOT / ".venv-onnxruntime-cpp"
    require((prefix / "built-from").exists(), f"{prefix.name} is missing; {PREPARE}")
    run(
        require(shutil.which("g++"), "g++ is not on PATH"),
        *("-std=c++17", "-Wall", "-Werror", folder / "translate.cpp", "-o", folder / "translate"),
        *(f"-I{prefix}/include/onnxruntime/core/session", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"),
        "-lonnxruntime",
    )
    assert translate_with(folder / "translate", folder / "text.onnx", texts=lines) == unprotected
    assert run(folder / "translate", folder / "missing.onnx", status=2).startswith("error: ")


@contextlib.contextmanager
def opened(browser, folder):
    with files_served(folder) as url:
        browser.get(url)
        wait_until(lambda: not text_of(browser, "#status").startswith("Loading"))
        yield


def translate_in(browser, lines):
    paste(browser, "\n".join(lines))
    find(browser, "#translate")[0].click()
    wait_until(lambda: not text_of(browser, "#status").startswith("Translating"))
    return text_of(browser, "pre").split("\n")


def test_in_a_browser(browser, node_client, folder, lines, unprotected):
    install(folder, node_client, "onnxruntime-web")
    # A text box takes a carriage return for a line break.
    lines = [line.replace("\r", " ") for line in lines]
    with opened(browser, folder):
        assert translate_in(browser, lines) == unprotected
        assert "was cut" in text_of(browser, "#status")
        assert (translate_in(browser, ["the cat."]), text_of(browser, "#status")) == (["le chat."], "")


def test_a_browser_says_when_it_cannot_load(browser, node_client, folder):
    install(folder, node_client, "onnxruntime-web")
    (folder / "text.onnx").unlink()
    with opened(browser, folder):
        assert text_of(browser, "#status").startswith("It failed")
