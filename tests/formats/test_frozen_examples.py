"""What a released version wrote must open, whole, in every later one. Never regenerate a `v*` folder."""

import json
import shutil
from functools import cache
from pathlib import Path

import pytest

from keras_s2s import Translator, export
from keras_s2s.artifacts import export_folder, run_folder
from keras_s2s.text.warnings import WARNING_BITS
from tests.conftest import WITH_SPANS, assert_spans_are_kept
from tests.exporters.text_graph.harness import from_text_graph
from tests.formats.freeze import STEPS, TEXTS, answers, train_example
from tests.server.cases import run_signature

FROZEN = Path(__file__).parent
# By the format of their run, and of their exports.
RUNS, EXPORTS = {1: "v1", 2: "v2", 3: "v3", 4: "v4"}, {1: "v1", 2: "v4"}
MODELS = [(name, "run") for name in RUNS.values()]
MODELS += [(name, kind) for name in EXPORTS.values() for kind in ("savedmodel", "onnx")]
# The other tests export runs of today's format.
EARLIER = [name for version, name in RUNS.items() if version != run_folder.FORMAT_VERSION]


@pytest.fixture(scope="module")
def load():
    return cache(lambda name, kind: Translator.load(FROZEN / name / kind))


def recorded(name, file="expected.json"):
    return json.loads((FROZEN / name / file).read_text(encoding="utf-8"))


def test_the_current_versions_have_an_example():
    run, exports = RUNS[run_folder.FORMAT_VERSION], EXPORTS[export_folder.FORMAT_VERSION]
    assert recorded(run, "run/run.json")["format_version"] == run_folder.FORMAT_VERSION
    assert recorded(exports, "onnx/manifest.json")["format_version"] == export_folder.FORMAT_VERSION


@pytest.mark.parametrize(("name", "kind"), MODELS)
def test_each_gives_the_answers_that_it_gave(load, name, kind):
    expected = recorded(name)
    # A blank line once had a score, which was wrong.
    blank = sum(map(len, expected["n_best"][: TEXTS.index("")]))
    expected["log_probs"][blank] = 0
    expected["log_probs"] = pytest.approx(expected["log_probs"], abs=1e-3)
    assert answers(load(name, kind)) == expected


def test_the_first_saved_model_answers_through_its_signature(load):
    found = run_signature(load("v1", "savedmodel"), "serving_default", {"text": TEXTS})
    assert found == {"translation": recorded("v1")["plain"]}


@pytest.mark.parametrize("name", [name for version, name in EXPORTS.items() if version > 1])
def test_both_graphs_called_directly_are_still_the_whole_translator(load, name):
    expected, saved_model = recorded(name, "direct.json"), load(name, "savedmodel")
    given = {"text": expected["text"]}
    in_onnx = from_text_graph(FROZEN / name / "onnx", expected["text"])
    detailed = run_signature(saved_model, "detailed", given)
    assert run_signature(saved_model, "serving_default", given) == {"translation": expected["translation"]}
    for found in (in_onnx, detailed):
        assert found["translation"] == expected["translation"]
        assert found["confidence"] == pytest.approx(expected["confidence"], abs=1e-3)
    assert detailed["warnings"] == list(map(",".join, expected["warnings"]))
    assert in_onnx["warnings"] == [sum(map(WARNING_BITS.get, codes)) for codes in expected["warnings"]]


@pytest.mark.parametrize("name", EARLIER)
def test_the_run_exports_with_its_lexicon(name, tmp_path):
    exported = export(FROZEN / name / "run", format="onnx", output=tmp_path / "onnx", shortlist=True)
    expected = recorded(name)["plain"][:4]
    assert Translator.load(exported).translate(TEXTS[:4]) == expected
    *plain, with_spans = from_text_graph(exported, [*TEXTS[:4], WITH_SPANS])["translation"]
    assert plain == expected
    assert_spans_are_kept(with_spans)


@pytest.mark.parametrize("name", RUNS.values())
def test_the_run_resumes_from_its_checkpoint(name, tmp_path, caplog):
    copy = shutil.copytree(FROZEN / name, tmp_path / "copy")
    with caplog.at_level("INFO", "keras_s2s"):
        result = train_example(copy, STEPS + 2)
    assert f"resuming from step {STEPS}" in caplog.text
    assert result.steps == STEPS + 2
    assert run_folder.RunFolder(result.output).manifest.format_version == run_folder.FORMAT_VERSION
    assert Translator.load(result.output).translate(TEXTS[:4]) == recorded(name)["plain"][:4]
