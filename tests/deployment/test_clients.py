"""Every client gives the package's own output. Those of text.onnx need only that file and their runtime."""

import contextlib
import json
import runpy
import shutil
import subprocess
import sys

import pytest

from keras_s2s.text.warnings import WARNINGS
from tests.deployment.browsing import (
    copied,
    files_served,
    find,
    fits_a_phone,
    on_a_phone,
    paste,
    text_of,
    texts_of,
)
from tests.deployment.tools import CLIENTS, NODE_MODULES, PREPARE, ROOT, assert_same_lines, require, run
from tests.server.cases import RUNNING_TEXTS
from tests.server.harness import wait_until

pytestmark = pytest.mark.deployment

WITHOUT_THE_PACKAGE = """
import runpy, sys
sys.modules["keras_s2s"] = sys.modules["sentencepiece"] = None
runpy.run_path(sys.argv.pop(1), {}, "__main__")
"""
# These two give a client's function one batch of texts, which may have several lines.
IN_NODE = """
import { translate, WARNINGS } from "./translate.mjs";
process.env.ORT_DISABLE_TELEMETRY = "1";
const ort = await import("onnxruntime-node");
const session = await ort.InferenceSession.create(process.argv[2]);
const found = await translate(ort, session, JSON.parse(process.argv[3]));
console.log(JSON.stringify([Object.keys(WARNINGS), found]));
"""
IN_CPP = """
#define main client_main
#include "translate.cpp"
#undef main
int main(int argc, char** argv) {
  if (argc == 2) return client_main(argc, argv);
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  const Ort::Env environment;
  Ort::Session session(environment, argv[1], Ort::SessionOptions{});
  for (const auto& code : kWarnings) std::cout << code << '\\0';
  for (const auto& one : translate(session, {argv + 2, argv + argc}))
    std::cout << one.text << '\\0' << one.warnings << '\\0';
}
"""


@pytest.fixture
def folder(onnx_model, tmp_path):
    shutil.copytree(CLIENTS / "text", tmp_path, dirs_exist_ok=True)
    shutil.copy(onnx_model / "text.onnx", tmp_path)
    (tmp_path / "node_modules").mkdir()
    return tmp_path


def install(folder, package):
    require((NODE_MODULES / "built-from").exists(), f"node_modules is missing; {PREPARE}")
    (folder / "node_modules" / package).symlink_to(NODE_MODULES / package)


def test_in_python(light_python, folder, translated_lines):
    command = light_python, "-c", WITHOUT_THE_PACKAGE, folder / "translate.py", folder / "text.onnx"
    assert_same_lines(command, translated_lines)


def test_the_python_client_answers_each_line_as_it_arrives(folder):
    command = sys.executable, folder / "translate.py", folder / "text.onnx"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"the cat.\r\na d")
        assert process.stdout.readline() == b"le chat.\n"
        assert process.communicate(b"og.")[0] == b"un chien.\n"


def test_in_node(folder, translated_lines, translated_running):
    node = require(shutil.which("node"), "node is not on PATH")
    install(folder, "onnxruntime-node")
    assert_same_lines((node, folder / "node.mjs", folder / "text.onnx"), translated_lines)
    (folder / "batch.mjs").write_text(IN_NODE)
    codes, found = json.loads(
        run(node, folder / "batch.mjs", folder / "text.onnx", json.dumps(RUNNING_TEXTS))
    )
    assert codes == list(WARNINGS)
    assert found == [
        {"text": one.text, "warnings": one.warnings, "confidence": pytest.approx(one.confidence, abs=1e-3)}
        for one in translated_running
    ]


@pytest.mark.skipif(not shutil.which("micromamba"), reason="onnxruntime's C++ library comes from micromamba")
def test_in_cpp(folder, translated_lines, translated_running):
    prefix, program = ROOT / ".venv-onnxruntime-cpp", folder / "translate"
    require((prefix / "built-from").exists(), f"{prefix.name} is missing; {PREPARE}")
    (folder / "both.cpp").write_text(IN_CPP)
    run(
        require(shutil.which("g++"), "g++ is not on PATH"),
        *("-std=c++17", "-Wall", "-Werror", folder / "both.cpp", "-o", program),
        *(f"-I{prefix}/include/onnxruntime/core/session", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"),
        "-lonnxruntime",
    )
    assert_same_lines((program, folder / "text.onnx"), translated_lines)
    wanted = [part for one in translated_running for part in (one.text, ",".join(one.warnings))]
    assert run(program, folder / "text.onnx", *RUNNING_TEXTS).split("\0")[:-1] == [*WARNINGS, *wanted]
    assert run(program, folder / "missing.onnx", status=2).startswith("error: ")


@contextlib.contextmanager
def opened(browser, folder):
    with files_served(folder) as url:
        browser.get(url)
        wait_until(lambda: not text_of(browser, "#status"))
        yield


def translate_in(browser, text):
    paste(browser, text)
    # In one script, so that the page cannot finish in between.
    busy = "document.querySelector('#translate').click(); return document.querySelector('#status').innerText"
    assert browser.execute_script(busy) == "Translating…"
    wait_until(lambda: not text_of(browser, "#status"))
    return text_of(browser, "pre")


def test_in_a_browser(browser, folder, onnx_translator):
    install(folder, "onnxruntime-web")
    # A text box has no carriage returns.
    [wanted] = onnx_translator.translate_detailed(["\n".join(RUNNING_TEXTS).replace("\r", "")])
    with opened(browser, folder), on_a_phone(browser):
        assert translate_in(browser, wanted.source) == wanted.text == copied(browser, "#status")
        assert len(find(browser, "#warnings li")) == len(wanted.warnings)
        assert "Some words were left as they were." in texts_of(browser, "#warnings li")
        assert fits_a_phone(browser)
        assert (translate_in(browser, "* 12 *"), texts_of(browser, "#warnings li")) == ("* 12 *", [])


@pytest.mark.parametrize("missing", ["text.onnx", "node_modules/onnxruntime-web"])
def test_a_browser_says_when_it_cannot_load(browser, folder, missing):
    install(folder, "onnxruntime-web")
    (folder / missing).unlink()
    with opened(browser, folder):
        assert "could not be loaded" in text_of(browser, "#error")


def test_the_rest_client_works_with_serve_and_needs_only_python(served, translated_lines):
    command = sys.executable, "-S", CLIENTS / "rest_client.py", "--url", served.url
    assert_same_lines(command, translated_lines)
    assert run(*command, "--name", "other", stdin="a\n", status=1).startswith("error: 404")


def test_the_rest_client_s_function_gives_texts_and_sends_nothing_for_none(served):
    translate = runpy.run_path(CLIENTS / "rest_client.py")["translate"]
    assert translate(["the cat.\n\na dog."], served.url) == ["le chat.\n\nun chien."]
    # Any request for this name would get 404.
    assert translate([], served.url, "other") == []


def test_the_grpc_client_sends_nothing_for_no_texts(tf220_python):
    assert run(tf220_python, "-B", "-c", "import grpc_client as c; print(c.translate([], None))") == "[]\n"
