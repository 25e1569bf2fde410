"""A model that is loaded stays the one that was exported, whatever happens to its files."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

from keras_s2s import Translator, UserError
from keras_s2s.artifacts.publishing import publish_in_place, staging
from keras_s2s.runtime.backends import onnx as onnx_backend

WITHOUT_CHECKSUMS = Path(__file__).parents[1] / "formats" / "v1"


def answers(translator):
    [score] = translator.score([("the cat.", "le chat.")])
    return (
        translator.translate(["the cat."]),
        translator.translate(["a dog."], prefixes=["le"]),
        pytest.approx(score.log_prob, abs=1e-5),
    )


def flip_a_byte(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size * 3 // 4)
        [byte] = file.read(1)
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def publish_over(folder, other):
    with staging(folder.parent) as staged:
        shutil.copytree(other, staged, dirs_exist_ok=True)
        publish_in_place(staged, folder)


@pytest.fixture(params=["new", "without checksums"])
def two_exports(request, onnx_model, tmp_path):
    """A copy of one model, and another model."""
    first, second = (onnx_model, WITHOUT_CHECKSUMS / "onnx")[:: 1 if request.param == "new" else -1]
    return shutil.copytree(first, tmp_path / "model"), second


def test_a_new_export_in_its_folder_does_not_change_a_loaded_model(two_exports):
    folder, other = two_exports
    expected, loaded = answers(Translator.load(folder)), Translator.load(folder)
    publish_over(folder, other)
    assert answers(loaded) == expected != answers(Translator.load(folder))


def test_files_copied_over_a_loaded_model_change_no_graph_in_use_and_are_refused_by_the_rest(two_exports):
    folder, other = two_exports
    used, unused = Translator.load(folder), Translator.load(folder)
    expected = answers(used)
    shutil.copytree(other, folder, dirs_exist_ok=True)
    assert answers(used) == expected
    assert unused.translate(["the cat."]) == expected[0]
    with pytest.raises(UserError, match="overwritten after the model was loaded"):
        unused.score([("a", "b")])


def test_an_export_that_lands_during_loading_is_not_mixed_in(two_exports, monkeypatch):
    folder, other = two_exports
    open_session = onnx_backend.open_session
    monkeypatch.setattr(
        onnx_backend, "open_session", lambda *given: publish_over(folder, other) or open_session(*given)
    )
    with pytest.raises(UserError, match="replaced while it was being loaded"):
        Translator.load(folder)


def test_a_loaded_saved_model_needs_its_files_no_more(saved_model, saved_model_translator, tmp_path):
    folder = shutil.copytree(saved_model / "1", tmp_path / "1")
    loaded = Translator.load(folder)
    shutil.copytree(WITHOUT_CHECKSUMS / "savedmodel/1", folder, dirs_exist_ok=True)
    assert answers(loaded) == answers(saved_model_translator)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("onnx_model", "model.onnx"),
        ("onnx_model", "constrained.onnx"),
        ("onnx_model", "score.onnx"),
        ("saved_model", "1/saved_model.pb"),
        ("saved_model", "1/variables/variables.data-00000-of-00001"),
    ],
)
def test_one_changed_bit_is_an_error_that_names_the_file(request, tmp_path, kind, name):
    copy = shutil.copytree(request.getfixturevalue(kind), tmp_path / "copy")
    flip_a_byte(copy / name)
    with pytest.raises(UserError, match=f"{name} is damaged"):
        Translator.load(copy)


def test_any_client_can_check_the_files_against_the_manifest(onnx_model):
    checksums = json.loads((onnx_model / "manifest.json").read_text())["crc32"]
    assert checksums == {path.name: zlib.crc32(path.read_bytes()) for path in onnx_model.glob("*.onnx")}


def test_plain_translation_needs_neither_of_the_other_graphs(onnx_model, tmp_path):
    without = shutil.ignore_patterns("score.onnx", "constrained.onnx")
    translator = Translator.load(shutil.copytree(onnx_model, tmp_path / "copy", ignore=without))
    assert translator.translate(["the cat."]) == ["le chat."]
    with pytest.raises(UserError, match=r"score\.onnx is missing"):
        translator.score([("a", "b")])
