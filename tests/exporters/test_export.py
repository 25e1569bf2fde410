"""Checking and publishing, which both formats share."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_s2s.exporters.onnx
from keras_s2s import RunError, Translator, UserError, export
from keras_s2s.artifacts.publishing import check_destination, publish_in_place, publish_version, staging
from keras_s2s.artifacts.run_folder import RunFolder, build_model
from keras_s2s.artifacts.weights import named_variables
from keras_s2s.tokenizer.learning import learn_tokenizer


@pytest.mark.parametrize(("int8", "factor"), [(False, 1.01), (True, -1)])
def test_an_export_that_differs_fails_and_leaves_nothing(
    run_folder, onnx_model, tmp_path, monkeypatch, int8, factor
):
    changed = RunFolder(shutil.copytree(run_folder, tmp_path / "run"))
    weights = changed.load_weights()
    weights["decoder/norm_1/scale"] *= factor
    changed.save_weights(weights)

    def write_the_old_export(run, folder, options):
        shutil.copytree(onnx_model, folder, dirs_exist_ok=True)

    monkeypatch.setattr(keras_s2s.exporters.onnx, "write_onnx", write_the_old_export)
    with pytest.raises(RunError, match="differs from the Keras model"):
        export(changed.path, format="onnx", output=tmp_path / "new" / "onnx", int8=int8)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    "architecture",
    [
        {"model.attention": "none", "model.cell": "rnn", "model.bidirectional": False},
        {
            "model.attention": "additive",
            "model.encoder_layers": 2,
            "model.encoder_units": 5,
            "model.lexical": True,
            "model.feed_forward": True,
            "model.decoder_layers": 1,
        },
        {"model.attention": "dot", "model.decoder_layers": 3},
    ],
    ids=lambda settings: settings["model.attention"],
)
def test_other_architectures_convert(run_folder, tmp_path, architecture):
    run = RunFolder(shutil.copytree(run_folder, tmp_path / "run"))
    config = run.config.updated(architecture | {"model.width": 8, "model.max_tokens": 12})
    run.save_manifest(run.manifest.model_copy(update={"config": config}))
    random, variables = (
        np.random.default_rng(0),
        named_variables(build_model(config, run.load_tokenizer().size)),
    )
    run.save_weights(
        {name: random.normal(0, 0.5, one.shape).astype("float32") for name, one in variables.items()}
    )
    # Exporting compares the result with Keras, and raises on a difference.
    assert Translator.load(export(run.path, format="onnx", output=tmp_path / "onnx")).translate([""]) == [""]


@pytest.mark.parametrize("kind", ["onnx", "savedmodel"])
def test_a_run_without_a_checkpoint_is_an_error_and_writes_nothing(run_folder, tmp_path, kind):
    run = shutil.copytree(
        run_folder, tmp_path / "run", ignore=shutil.ignore_patterns("weights.npz", "checkpoints")
    )
    with pytest.raises(UserError, match="no checkpoint"):
        export(run, format=kind, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "names",
    [["notes.txt"], ["model.onnx"], ["manifest.json", "model.onnx"], ["model.onnx", "tokenizer.model"]],
)
def test_a_folder_of_other_files_is_never_replaced(run_folder, tmp_path, names):
    mine = '{"format_version": 1}'
    for name in names:
        (tmp_path / name).write_text(mine)
    with pytest.raises(UserError, match=f"holds {names[0]}"):
        export(run_folder, format="onnx", output=tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, mine)


@pytest.mark.parametrize("name", ["notes.txt", "model.onnx"])
def test_an_export_may_be_replaced_until_it_holds_a_file_of_the_user_s(onnx_model, tmp_path, name):
    copy = shutil.copytree(onnx_model, tmp_path / "onnx")
    check_destination(copy, "onnx")
    (copy / name).write_text("mine")
    with pytest.raises(UserError, match=f"holds {name}"):
        check_destination(copy, "onnx")


def test_a_file_that_is_saved_during_an_export_is_not_lost(run_folder, onnx_model, tmp_path, monkeypatch):
    def write_while_the_user_saves(run, folder, options):
        shutil.copytree(onnx_model, folder, dirs_exist_ok=True)
        (tmp_path / "notes.txt").write_text("mine")

    monkeypatch.setattr(keras_s2s.exporters.onnx, "write_onnx", write_while_the_user_saves)
    monkeypatch.setattr(keras_s2s.exporters, "check_parity", lambda *_: None)
    with pytest.raises(UserError, match=r"holds notes\.txt"):
        export(run_folder, format="onnx", output=tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_next_export_clears_a_killed_one_s_folder_and_no_other(tmp_path):
    program = """
import pathlib, sys
from keras_s2s.artifacts.publishing import staging
with staging(pathlib.Path(sys.argv[1])) as staged:
    (staged / "model.onnx").touch()
    print(flush=True)
    input()
"""
    mine = tmp_path / ".export-notes"
    mine.mkdir()
    (mine / "notes.txt").touch()

    def left_after_an_export():
        with staging(tmp_path):
            pass
        return list(tmp_path.iterdir())

    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(left_after_an_export()) == 2
        process.kill()
    assert left_after_an_export() == [mine]


def test_an_export_with_another_tokenizer_is_refused(onnx_model, tmp_path):
    copy = shutil.copytree(onnx_model, tmp_path / "onnx")
    (copy / "tokenizer.model").write_bytes(learn_tokenizer(["some other text"]).model_bytes)
    with pytest.raises(UserError, match="belongs to another run"):
        Translator.load(copy)


def test_a_saved_model_refuses_the_onnx_options(run_folder, tmp_path):
    with pytest.raises(UserError, match="`int8`"):
        export(run_folder, format="savedmodel", output=tmp_path, int8=True)


def test_a_version_appears_whole_under_the_next_number(tmp_path):
    (tmp_path / "9").mkdir()
    (tmp_path / "10").mkdir()
    with staging(tmp_path) as staged:
        (staged / "saved_model.pb").touch()
        assert sorted(path.name for path in tmp_path.iterdir() if path.name.isdigit()) == ["10", "9"]
        assert publish_version(staged, tmp_path) == tmp_path / "11"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "11", "9"]
    assert (tmp_path / "11").stat().st_mode == (tmp_path / "10").stat().st_mode


def test_a_new_onnx_export_replaces_the_old_one(tmp_path):
    for content in ("old", "new"):
        with staging(tmp_path) as staged:
            (staged / "model.onnx").write_text(content)
            publish_in_place(staged, tmp_path / "onnx")
    assert [path.read_text() for path in tmp_path.rglob("model.onnx")] == ["new"]


def test_the_parent_of_several_versions_opens_the_newest(tmp_path):
    (tmp_path / "9").mkdir()
    (tmp_path / "9/saved_model.pb").touch()
    (tmp_path / "10").symlink_to(Path(__file__).parents[1] / "formats/v1/savedmodel/1")  # It loads fastest.
    assert Translator.load(tmp_path).info.path.name == "10"
