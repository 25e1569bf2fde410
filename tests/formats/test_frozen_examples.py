"""What a released version wrote must open, whole, in every later one. Never regenerate a `v*` folder."""

import json
import shutil
from pathlib import Path

import pytest
import tensorflow as tf

from keras_s2s import Translator, export
from keras_s2s.artifacts import export_folder, run_folder
from tests.formats.freeze import STEPS, TEXTS, answers, train_example

MODELS = [("v1", "run"), ("v1", "savedmodel"), ("v1", "onnx"), ("v2", "run"), ("v3", "run")]


@pytest.fixture(params=[version for version, kind in MODELS if kind == "run"])
def frozen(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def expected(frozen):
    return json.loads((frozen / "expected.json").read_text(encoding="utf-8"))


def test_the_current_versions_have_an_example():
    assert (f"v{run_folder.FORMAT_VERSION}", "run") in MODELS
    assert {(f"v{export_folder.FORMAT_VERSION}", kind) for kind in ("savedmodel", "onnx")} <= set(MODELS)


@pytest.mark.parametrize(("frozen", "kind"), MODELS, indirect=["frozen"])
def test_each_gives_the_answers_that_it_gave(frozen, expected, kind):
    # A blank line once had a score, which was wrong.
    blank = sum(map(len, expected["n_best"][: TEXTS.index("")]))
    expected["log_probs"][blank] = 0
    assert answers(frozen / kind) == expected | {"log_probs": pytest.approx(expected["log_probs"], abs=1e-3)}


@pytest.mark.parametrize("frozen", [name for name, kind in MODELS if kind == "savedmodel"], indirect=True)
def test_the_saved_model_answers_through_its_signature(frozen, expected):
    signatures = Translator.load(frozen / "savedmodel").backend.loaded.signatures
    found = signatures["serving_default"](text=tf.constant(TEXTS))["translation"]
    assert [text.decode() for text in found.numpy()] == expected["plain"]


def test_the_run_exports_with_its_lexicon(frozen, expected, tmp_path):
    exported = export(frozen / "run", format="onnx", output=tmp_path / "onnx", shortlist=True)
    assert Translator.load(exported).translate(TEXTS[:4]) == expected["plain"][:4]


def test_the_run_resumes_from_its_checkpoint(frozen, expected, tmp_path, caplog):
    copy = shutil.copytree(frozen, tmp_path / "copy")
    with caplog.at_level("INFO", "keras_s2s"):
        result = train_example(copy, STEPS + 2)
    assert f"resuming from step {STEPS}" in caplog.text
    assert result.steps == STEPS + 2
    assert run_folder.RunFolder(result.output).manifest.format_version == run_folder.FORMAT_VERSION
    assert Translator.load(result.output).translate(TEXTS[:4]) == expected["plain"][:4]
