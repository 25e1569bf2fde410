import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

WORDS = {"one": "un", "two": "deux", "red": "rouge", "cat": "chat", "dog": "chien", "sun": "soleil"}

# Trains with the keywords given as JSON. A second argument splits the CPU into that many devices.
PROGRAM = """
import json, logging, sys
logging.basicConfig(level=logging.INFO, format="%(message)s")
if len(sys.argv) > 2:
    import tensorflow as tf
    devices = [tf.config.LogicalDeviceConfiguration()] * int(sys.argv[2])
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], devices)
from keras_s2s.trainer import train
sys.exit(train(**json.loads(sys.argv[1])).stopped_by)
"""


@pytest.fixture(scope="session")
def word_corpus(tmp_path_factory):
    """A TSV file whose sentences translate word for word."""
    chooser = random.Random(0)
    sentences = [chooser.choices(list(WORDS), k=chooser.randint(2, 6)) for _ in range(600)]
    path = tmp_path_factory.mktemp("corpus") / "words.tsv"
    path.write_text("".join(f"{' '.join(words)}\t{' '.join(map(WORDS.get, words))}\n" for words in sentences))
    return str(path)


@pytest.fixture
def start_trainer(tmp_path):
    """Starts `train` in a process of its own, whose messages go to the file `process.log`."""
    processes = []

    def start(keywords, *arguments, **environment):
        log = tmp_path / f"{len(processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, json.dumps(keywords, default=str), *arguments],
                stderr=file,
                cwd=Path(__file__).parents[2],
                env={**os.environ, "CUDA_VISIBLE_DEVICES": "", **environment},
            )
        process.log = log
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def wait_for_step():
    """Waits until a running trainer has saved a checkpoint at `step` or later."""

    def wait(process, output, step):
        while not any(int(path.stem[5:]) >= step for path in output.glob("checkpoints/step-*.npz")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.01)
                pytest.fail(process.log.read_text())

    return wait
