"""The REST and ONNX clients give the package's own output."""

import contextlib
import functools
import json
import runpy
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.deployment.tools import CLIENTS, run, translate_with
from tests.server.harness import wait_until

pytestmark = pytest.mark.deployment

IN_NODE = """
import { readFileSync } from "node:fs";
process.env.ORT_DISABLE_TELEMETRY = "1";
const [client, model] = process.argv.slice(1);
const { Translator } = await import(`${client}/translator.js`);
const ort = await import(`${client}/node_modules/onnxruntime-node/dist/index.js`);
const translator = await Translator.load(ort, async (name) => readFileSync(`${model}/${name}`));
const input = JSON.parse(readFileSync(0));
console.log(JSON.stringify(%s));
"""


@pytest.fixture
def in_node(node, node_client, onnx_model):
    def evaluate(expression, value):
        command = (
            node,
            "--input-type=module",
            "--eval",
            IN_NODE % expression,
            node_client.as_uri(),
            onnx_model,
        )
        return json.loads(run(*command, stdin=json.dumps(value)))

    return evaluate


def test_the_rest_client_works_with_serve_and_needs_only_python(served, texts, wanted):
    command = sys.executable, "-S", CLIENTS / "rest_client.py", "--url", served.url
    assert translate_with(*command, texts=texts) == wanted
    assert run(*command, "--name", "other", stdin="a\n", status=1).startswith("error: 404")


def test_the_rest_client_sends_nothing_for_no_texts(served):
    translate = runpy.run_path(CLIENTS / "rest_client.py")["translate"]
    # Any request for this name would get 404.
    assert translate([], served.url, "other") == []


def test_the_grpc_client_sends_nothing_for_no_texts(tf220_python):
    assert run(tf220_python, "-B", "-c", "import grpc_client as c; print(c.translate([], None))") == "[]\n"


def test_the_python_onnx_client_needs_nothing_of_the_package(light_python, onnx_model, texts, wanted):
    program = (
        "import runpy, sys; sys.modules['keras_s2s'] = None; runpy.run_path('onnx_client.py', {}, '__main__')"
    )
    assert translate_with(light_python, "-c", program, onnx_model, texts=texts) == wanted


@pytest.mark.parametrize("flags", [[], ["--web"]], ids=["onnxruntime-node", "onnxruntime-web"])
def test_the_node_client_translates_as_the_package_does(node, node_client, onnx_model, texts, wanted, flags):
    assert translate_with(node, node_client / "translate.js", onnx_model, *flags, texts=texts) == wanted


def test_the_node_client_gets_the_same_ids_for_every_character(in_node, onnx_translator, texts):
    codes = [*range(0xD801), *range(0xE000, 0x20000), 0x10FFFF]
    texts = texts + ["".join(f"e{code:c}" for code in codes[i : i + 8]) for i in range(0, len(codes), 8)]
    expected = [ids[: onnx_translator.max_tokens] for ids in onnx_translator.tokenizer.encode(texts)]
    assert in_node("input.map((text) => translator.encode(text))", texts) == expected


def test_the_node_client_cleans_broken_bytes_as_the_package_does(in_node, onnx_translator):
    tokenizer = onnx_translator.tokenizer
    rows = [[piece, other, 0] for piece in range(4, tokenizer.size) for other in range(4, tokenizer.size, 7)]
    rows += tokenizer.encode(["é🐈 猫", ""])
    assert in_node("input.map((ids) => translator.decode(Int32Array.from(ids)))", rows) == tokenizer.decode(
        rows
    )


@contextlib.contextmanager
def files_served(folder):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_browser_translates_as_the_package_does(
    browser, node_client, onnx_model, onnx_translator, texts, tmp_path
):
    for name in ("browser.html", "translator.js", "node_modules"):
        (tmp_path / name).symlink_to(node_client / name)
    (tmp_path / "model").symlink_to(onnx_model)
    # A text box turns a carriage return into a line end.
    lines = [text.replace("\r", " ") for text in texts]
    with files_served(tmp_path) as url:
        browser.get(f"{url}/browser.html")
        box, button, output = (browser.find_element("tag name", tag) for tag in ("textarea", "button", "pre"))
        wait_until(lambda: output.text != "Loading the model")
        assert output.text == ""
        browser.execute_script("arguments[0].value = arguments[1]", box, "\n".join(lines))
        button.click()
        wait_until(lambda: output.text)
        assert output.get_property("textContent").split("\n") == onnx_translator.translate(lines, split=False)
