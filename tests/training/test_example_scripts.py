import gzip
import re
import runpy
import sys
from pathlib import Path

import keras
import onnx
import pytest

from keras_s2s import RunFolder
from tests.word_tasks import pronunciations

SCRIPTS = Path(__file__).parents[2] / "training"


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("tfds")


@pytest.fixture
def script(monkeypatch, capsys, data_dir):
    def run(name, *arguments):
        monkeypatch.setattr(
            sys, "argv", [name, "number_words", *map(str, arguments), "--data-dir", str(data_dir)]
        )
        runpy.run_path(str(SCRIPTS / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_tfds_script_trains_scores_and_exports(script, tmp_path):
    printed = script("train_tfds.py", tmp_path, "--max-steps", 80, "--set", "model.width=32")
    assert float(re.search(r"chrF ([\d.]+)", printed)[1]) > 30
    assert (tmp_path / "onnx/model.onnx").is_file()


def test_the_fit_script_trains_a_model_that_loads_again_and_translates_alike_in_every_runtime(
    script, tmp_path
):
    small = "--pairs", 1000, "--width", 16, "--epochs", 2
    printed = script("fit_with_keras.py", tmp_path / "own.keras", *small, "--export", tmp_path)
    translations = re.findall(r"^(?:keras|savedmodel|onnx): (.*)$", printed, re.MULTILINE)
    assert translations == translations[:1] * 3 != []
    assert [node.op_type for node in onnx.load(tmp_path / "onnx/model.onnx").graph.node].count("GRU") == 2
    first, last = map(float, re.search(r"from ([\d.]+) to ([\d.]+)", printed).groups())
    assert last < first
    assert keras.saving.load_model(tmp_path / "own.keras").count_params() > 0


def test_the_word_level_recipe_trains_an_ensemble_and_scores_it(monkeypatch, capsys, tmp_path):
    for seed, split in enumerate(("train", "valid", "test")):
        rows = "".join(f"{word}\t{sounds}\n" for word, sounds in pronunciations(20 if seed else 300, seed))
        (tmp_path / f"toy.{split}.tsv.gz").write_bytes(gzip.compress(rows.encode()))
    arguments = tmp_path / "runs", tmp_path / "toy", "--minutes", 0.01, "--members", 2
    monkeypatch.setattr(sys, "argv", ["word_level.py", *map(str, arguments)])
    runpy.run_path(str(SCRIPTS / "word_level.py"), run_name="__main__")
    header, task, mean = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert (header[1], task[1:]) == ("word_error_rate", mean[1:])
    assert len(RunFolder(next(tmp_path.glob("runs/*-all"))).load_model().members) == 2
