"""The REST and ONNX clients give the package's own output."""

import contextlib
import json
import re
import runpy
import subprocess
import sys

import pytest

from keras_s2s import Translator, export, train
from tests.conftest import toy_pairs
from tests.deployment.browsing import copied, files_served, fits_a_phone, on_a_phone, paste, text_of
from tests.deployment.tools import CLIENTS, ROOT, run, translate_with
from tests.server.cases import ODD_TEXTS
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


def test_both_onnx_clients_write_the_corpus_s_no_break_spaces(light_python, node, node_client, tmp_path):
    corpus = tmp_path / "corpus.tsv"
    corpus.write_text("".join(f"{a}\t{b[:-1]}\u202f!\n" for a, b in toy_pairs(300, seed=1)), "utf-8")
    settings = {"model.width": 16, "data.valid_pairs": 5, "training.augment": False}
    train(tmp_path / "run", train=corpus, set=settings, max_steps=80)
    model = export(tmp_path / "run", format="onnx", output=tmp_path / "onnx")
    wanted = Translator.load(model).translate(["the cat."])
    assert wanted[0].endswith("\u202f!")
    for client in ((light_python, CLIENTS / "onnx_client.py"), (node, node_client / "translate.js")):
        assert translate_with(*client, model, texts=["the cat."]) == wanted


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


@pytest.fixture
def site(node_client, onnx_model, tmp_path):
    for name in ("browser.html", "translator.js", "paragraphs.js", "node_modules"):
        (tmp_path / name).symlink_to(node_client / name)
    (tmp_path / "model").symlink_to(onnx_model)
    return tmp_path


@contextlib.contextmanager
def opened(browser, site):
    with files_served(site) as url:
        browser.get(f"{url}/browser.html")
        wait_until(lambda: not text_of(browser, "#status"))
        yield


def translate_in(browser, text):
    paste(browser, text)
    # In one script, so that the page cannot finish in between.
    busy = "document.querySelector('#translate').click(); return document.querySelector('#status').innerText"
    assert browser.execute_script(busy) == "Translating…"
    wait_until(lambda: not text_of(browser, "#status"))
    return text_of(browser, "pre")


def test_a_browser_translates_as_the_package_does(browser, site, onnx_translator, unseen_pairs):
    lines = [*ODD_TEXTS[:3], *(source for source, _ in unseen_pairs)]
    with opened(browser, site):
        found = translate_in(browser, "\n".join(lines))
    assert found.split("\n") == onnx_translator.translate(lines, split=False, protect=False)


def test_a_browser_gives_paragraphs_back_whole_and_copies_them(browser, site):
    with opened(browser, site), on_a_phone(browser):
        found = translate_in(browser, "the cat. a dog. " * 20 + "\n\n  a bird.\n* 12 *\n")
        assert found == "le chat. un chien. " * 20 + "\n\n  un oiseau.\n* 12 *\n"
        assert fits_a_phone(browser)
        assert copied(browser, "#status") == found


def test_a_browser_refuses_a_sentence_that_it_would_cut(browser, site):
    with opened(browser, site):
        assert translate_in(browser, "the cat. " + "a big dog and " * 40) == ""
        assert "“a big dog and" in text_of(browser, "#error")
        assert (translate_in(browser, "the cat."), text_of(browser, "#error")) == ("le chat.", "")


@pytest.mark.parametrize("missing", ["model", "node_modules"])
def test_a_browser_says_when_it_cannot_load(browser, site, missing):
    (site / missing).unlink()
    with opened(browser, site):
        assert "could not be loaded" in text_of(browser, "#error")


def test_running_text_is_split_only_where_sentences_end(in_node):
    marked = """await (await import(`${client}/paragraphs.js`)).translateText(
        Object.assign(translator, { translate: async (texts) => texts.map((text) => `[${text}]`) }), input
    )"""
    text = "Mr. J. Li paid $& 3.50. Why? it was late. so.\r\n\tPlan B.\n- Go to a.org/b?c"
    assert (
        in_node(marked, text)
        == "[Mr. J. Li paid $& 3.50.] [Why?] [it was late.] [so.]\r\n\t[Plan B.]\n- [Go to a.org/b?c]"
    )


def test_the_documented_copy_of_a_model_can_be_run_again(tmp_path):
    commands = re.search(
        r"(?s)### Paragraphs in a browser.*?```sh\n(.*?)python", (ROOT / "docs/onnx.md").read_text()
    )[1]
    for folder in ("out/onnx", "serving/clients/node"):
        (tmp_path / folder).mkdir(parents=True)
    for version in ("old", "new"):
        (tmp_path / "out/onnx/model.onnx").write_text(version)
        subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True)
    assert [file.read_text() for file in (tmp_path / "serving").rglob("model.onnx")] == ["new"]
