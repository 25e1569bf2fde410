"""serving/requirements.txt plus `pip install --no-deps` is enough for an ONNX export."""

import json
import shutil

import pytest

from tests.deployment.tools import CLIENTS, ENVIRONMENT, run, translate_with
from tests.server.harness import as_command

pytestmark = pytest.mark.deployment


@pytest.fixture
def command(light_python):
    return light_python.with_name("keras-s2s")


def test_the_environment_has_none_of_the_heavy_libraries(light_python):
    names = {
        one["name"]
        for one in json.loads(
            run(
                light_python,
                "-m",
                "pip",
                "list",
                "--format",
                "json",
                "--isolated",
                "--disable-pip-version-check",
            )
        )
    }
    assert "onnxruntime" in names
    assert not names & {"tensorflow", "keras", "onnx", "pydantic", "rich", "matplotlib"}


def test_it_translates_with_the_three_files_that_the_docs_call_enough(
    command, onnx_model, texts, wanted, tmp_path
):
    for name in ("model.onnx", "tokenizer.model", "manifest.json"):
        shutil.copy(onnx_model / name, tmp_path)
    assert translate_with(command, "translate", tmp_path, texts=texts) == wanted


def test_it_scores_and_follows_a_glossary(command, onnx_model, onnx_translator, tmp_path):
    table = tmp_path / "table.tsv"
    table.write_text("cat\toiseau\n")
    [text] = translate_with(command, "translate", onnx_model, "--glossary", table, texts=["the cat."])
    assert "oiseau" in text
    [expected] = onnx_translator.score([("cat", "oiseau")])
    scored = json.loads(run(command, "score", onnx_model, "--pairs", table))
    assert scored["log_prob"] == pytest.approx(expected.log_prob, abs=1e-3)


def test_it_translates_documents(command, onnx_model, tmp_path):
    (tmp_path / "a.md").write_text("# the cat.\n\n<p>the cat.</p>\n")
    assert "# le chat.\n\n<p>the cat.</p>" in run(
        command, "translate", onnx_model, "--input", tmp_path / "a.md"
    )


def test_it_serves_the_api_and_the_page(command, onnx_model, texts, wanted):
    with as_command(onnx_model, command=[command], env=ENVIRONMENT, cwd=CLIENTS) as (server, _):
        assert server.post({"instances": texts}).body == {"predictions": wanted}
        assert "<textarea" in server.get("/").body


def test_whatever_needs_tensorflow_says_so_in_one_line(command, light_python, saved_model, tmp_path):
    output = "--output", tmp_path / "out"
    (tmp_path / "a.tsv").write_text("cat\tchat\n")
    for arguments in [
        ("translate", "en-fr"),
        ("translate", saved_model),
        ("serve", "en-fr", "--port", "0"),
        ("export", "en-fr", "--format", "onnx", *output),
        ("train", "--train", tmp_path / "a.tsv", *output),
        ("demo", *output),
    ]:
        [line] = run(command, *arguments, status=2).splitlines()
        assert line.startswith("error:") and "TensorFlow" in line
    assert not (tmp_path / "out").exists()
    assert "TensorFlow" in run(light_python, "-c", "from keras_s2s import train", status=1).splitlines()[-1]
