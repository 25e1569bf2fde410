"""What `keras-s2s export` is told reaches the graphs and the manifest."""

import json

import pytest

from keras_s2s import Translator, UserError, export
from keras_s2s.cli.main import run
from tests.exporters.text_graph.harness import from_text_graph
from tests.server.cases import run_signature

FLAGS = {"savedmodel": ["--no-protect"], "onnx": ["--protect", r"red \w+ summer day"]}
TEXTS = [
    "the cat sees a dog. A bird. The summer.",
    "a dog likes red bird summer day.",
    "  - a <b>cat</b> sees %s.",
]


@pytest.fixture(scope="module", params=FLAGS)
def exported(request, run_folder, tmp_path_factory):
    output = tmp_path_factory.mktemp("flags")
    arguments = ["--format", request.param, "--output", str(output), "--beam-margin", "1.5", "--no-split"]
    assert run(["export", str(run_folder), *arguments, *FLAGS[request.param]]) == 0
    return Translator.load(output)


def test_the_graph_and_the_manifest_have_the_rules_of_text_that_were_asked_for(exported, keras_translator):
    if exported.info.kind == "onnx":
        found, patterns = from_text_graph(exported.info.path, TEXTS)["translation"], FLAGS["onnx"][1:]
        assert "red bird summer day" in found[1]
        assert exported.translate(TEXTS, split=False) == found
    else:
        found, patterns = run_signature(exported, "serving_default", {"text": TEXTS})["translation"], []
    asked = {"split": False, "protect": patterns or False}
    assert found == keras_translator.translate(TEXTS, beam_margin=1.5, **asked)
    for name in asked:
        assert found != keras_translator.translate(TEXTS, beam_margin=1.5, **asked | {name: None})
    manifest = json.loads(next(exported.info.path.rglob("manifest.json")).read_text())
    assert (manifest["split"], manifest["protect"]) == (False, bool(patterns))
    assert manifest["protect_patterns"] == patterns


def test_an_export_keeps_its_margin_and_agrees_with_keras(exported, keras_translator, unseen_pairs):
    sources = ["chat zzz 12", *(source for source, _ in unseen_pairs)]

    def lists(translator, **options):
        found = translator.translate_detailed(sources, n_best=5, **options)
        return [[one.text for one in row.hypotheses] for row in found]

    narrow = lists(exported)
    assert narrow == lists(keras_translator, beam_margin=1.5)
    assert sum(map(len, narrow)) < sum(map(len, lists(keras_translator))) / 2
    assert lists(exported, prefixes=["un"] * len(sources)) == lists(
        keras_translator, prefixes=["un"] * len(sources), beam_margin=1.5
    )
    with pytest.raises(UserError, match="cannot honour `beam_margin"):
        exported.translate(sources, beam_margin=3)


def test_rules_that_no_graph_can_have_are_refused_and_nothing_is_written(run_folder, tmp_path, capsys):
    with pytest.raises(UserError, match="cannot go into a graph"):
        export(run_folder, format="onnx", output=tmp_path / "out", protect=r"(a)\1")
    arguments = ["--format", "onnx", "--output", str(tmp_path / "out"), "--protect", "a", "--no-protect"]
    assert run(["export", str(run_folder), *arguments]) == 2
    assert "cannot go with --no-protect" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
