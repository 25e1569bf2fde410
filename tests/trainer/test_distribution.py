import json

import numpy as np
import pytest

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.errors import UserError
from keras_s2s.trainer import train
from keras_s2s.trainer.checkpoints import load_checkpoint
from keras_s2s.trainer.cluster import Cluster
from training.launch_workers import local_addresses, tf_config

STEPS = 60
# The low limit makes every update clip, which has to happen after the all-reduce to match.
SETTINGS = {
    "model.width": 16,
    "model.decoder_layers": 1,
    "model.dropout": 0.1,
    "training.batch_tokens": 100,
    "training.accumulate": 1,
    "training.clip_norm": 0.2,
    "training.subword_sampling": 0.1,
    "training.word_dropout": 0.1,
    "training.negatives": 8,
    "training.weight_decay": 0.1,
    "training.checkpoint_seconds": 0,
}


@pytest.fixture(scope="module")
def keywords(word_corpus):
    return {"train": word_corpus, "set": SETTINGS, "max_steps": STEPS}


@pytest.fixture(scope="module")
def one_process(keywords, tmp_path_factory):
    """A run that takes, in each update, both of the batches that two devices share out."""
    settings = {**SETTINGS, "training.accumulate": 2, "training.checkpoint_seconds": 60}
    return train(tmp_path_factory.mktemp("alone"), **{**keywords, "set": settings}).output


def assert_same_weights(output, expected_output):
    weights = RunFolder(output).load_weights()
    for name, expected in RunFolder(expected_output).load_weights().items():
        np.testing.assert_allclose(weights[name], expected, rtol=0, atol=1e-5, err_msg=name)


def test_two_workers_equal_one_process_even_when_one_is_killed_and_both_restart(
    keywords, one_process, tmp_path, start_trainer, wait_for_step
):
    outputs = [tmp_path / "chief", tmp_path / "other"]

    def start_both():
        addresses = local_addresses(2)
        return [
            start_trainer({**keywords, "output": output}, TF_CONFIG=tf_config(addresses, index))
            for index, output in enumerate(outputs)
        ]

    chief, other = start_both()
    wait_for_step(chief, outputs[0], 5)
    other.kill()
    assert chief.wait(200) != 0
    step = load_checkpoint(outputs[0]).state.step
    assert step < STEPS

    chief, other = start_both()
    assert (chief.wait(200), other.wait(200)) == (0, 0), chief.log.read_text() + other.log.read_text()
    assert f"resuming from step {step}\n" in chief.log.read_text()
    assert not outputs[1].exists()
    assert_same_weights(outputs[0], one_process)


def test_two_devices_of_one_process_equal_one_device(keywords, one_process, tmp_path, start_trainer):
    process = start_trainer({**keywords, "output": tmp_path / "run"}, "2")
    assert process.wait(200) == 0, process.log.read_text()
    assert_same_weights(tmp_path / "run", one_process)


def test_the_chief_is_the_named_one_or_else_worker_0(monkeypatch):
    def is_chief(jobs, role, index):
        monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": jobs, "task": {"type": role, "index": index}}))
        return Cluster().is_chief

    workers, with_chief = {"worker": ["a:1", "b:1"]}, {"chief": ["a:1"], "worker": ["b:1"]}
    assert [is_chief(workers, "worker", index) for index in (0, 1)] == [True, False]
    assert [is_chief(with_chief, role, 0) for role in ("chief", "worker")] == [True, False]
    with pytest.raises(UserError, match="no worker 2"):
        is_chief(workers, "worker", 2)
