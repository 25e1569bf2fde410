import json
import shutil
import zlib

import numpy as np
import pytest

from keras_s2s.artifacts.files import replacing
from keras_s2s.artifacts.run_folder import Manifest, RunFolder, build_model
from keras_s2s.artifacts.weights import named_variables
from keras_s2s.config import load_config
from keras_s2s.errors import RunError, UserError
from keras_s2s.tokenizer.learning import learn_tokenizer

INPUTS = (np.array([[5, 6, 7]]), np.array([[2, 8]]))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    run = RunFolder(tmp_path_factory.mktemp("run"))
    tokenizer = learn_tokenizer(["a cat", "un chat"])
    config = load_config(None, ["model.width=8"])
    model = build_model(config, tokenizer.size)
    run.save_tokenizer(tokenizer)
    run.save_weights({name: weight.numpy() for name, weight in named_variables(model).items()})
    run.save_manifest(
        Manifest(config=config, source_lang="en", tokenizer_crc32=zlib.crc32(tokenizer.model_bytes))
    )
    return run.path, model


@pytest.fixture
def path(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "run")


def test_the_loaded_model_is_the_saved_one(original, path):
    run = RunFolder(path)
    np.testing.assert_array_equal(run.load_model()(INPUTS), original[1](INPUTS))
    assert (run.source_lang, run.config.model.width) == ("en", 8)


@pytest.mark.parametrize("attention", ["dot", "scaled", "additive", "none"])
def test_every_weight_has_a_name_of_its_own(attention):
    settings = {"width": 8, "attention": attention, "encoder_layers": 2, "decoder_layers": 3}
    model = build_model(load_config({"model": settings}), 20)
    assert len(named_variables(model)) == len(model.weights)


def test_a_copy_for_sharing_holds_float16_and_loads_as_float32(original, path, tmp_path):
    copy = RunFolder(path).copy_for_sharing(tmp_path / "copy")
    assert {values.dtype.name for values in copy.load_weights().values()} == {"float16"}
    model = copy.load_model()
    assert {weight.dtype for weight in model.weights} == {"float32"}
    np.testing.assert_allclose(model(INPUTS), original[1](INPUTS), atol=0.02)


def edit_manifest(path, change):
    manifest = json.loads((path / "run.json").read_text())
    change(manifest)
    (path / "run.json").write_text(json.dumps(manifest))


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0x10
    file.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda path: (path / "run.json").unlink(), "not a run folder"),
        (lambda path: (path / "run.json").write_text("{"), "run.json is damaged"),
        (lambda path: (path / "weights.npz").unlink(), "no checkpoint"),
        (lambda path: (path / "weights.npz").write_bytes(b""), "weights.npz is damaged"),
        (lambda path: flip_a_byte(path / "weights.npz"), "weights.npz is damaged"),
        (lambda path: flip_a_byte(path / "tokenizer.model"), "tokenizer.model is damaged"),
        (lambda path: edit_manifest(path, lambda m: m.update(format_version=9)), "upgrade keras-s2s"),
        (lambda path: edit_manifest(path, lambda m: m["config"]["model"].update(width=16)), "does not fit"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(path, harm, message):
    harm(path)
    with pytest.raises(UserError, match=message):
        RunFolder(path).load_model()


def test_pickled_objects_in_the_weights_are_refused(path):
    np.savez(path / "weights.npz", table=np.array([{"a": 1}], object))
    with pytest.raises(UserError, match="allow_pickle"):
        RunFolder(path).load_weights()


def test_a_write_that_fails_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(RunError, match="No space left"), replacing(tmp_path / "a") as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(entry.name, entry.read_bytes()) for entry in tmp_path.iterdir()] == [("a", b"old")]
