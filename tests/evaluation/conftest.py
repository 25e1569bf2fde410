import string
from pathlib import Path

import numpy as np
import pytest

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.cli.main import run
from keras_s2s.runtime import Translator
from keras_s2s.text.conventions import Conventions
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END


class Echo:
    """A backend whose output is its input, so that a test can choose what gets scored.

    Greedy search drops the last token. Every token has a probability of 1/4, and attends to its own place.
    """

    workers, batch_beam = 1, 10
    # It reads both cases, and leaves the notation of numbers alone.
    conventions = Conventions(prose=True, rewritten=("number",), alphabet=f"{string.ascii_letters}é .,'!")
    info = ModelInfo("onnx", Path("echo"), "en", "fr", 256, 5, 5, 1.0, conventions)

    def __init__(self, tokenizer):
        self.tokenizer, self.attention = tokenizer, 1.0

    def check(self, options):
        pass

    def search(self, batch, options):
        ids = batch.source_ids.copy()
        if options.beam_size == 1:
            ids[np.arange(len(ids)), (ids > 0).sum(1) - 1] = 0
        zeros = np.zeros((len(ids), 1))
        return ids[:, None], zeros, zeros, zeros.astype(bool)

    def score(self, source_ids, target_ids):
        (count, width), steps = source_ids.shape, target_ids.shape[1] + 1
        echoed = np.pad(source_ids, [(0, 0), (0, steps)])[:, :steps]
        weights = np.tile(self.attention * np.eye(steps, width), (count, 1, 1))
        return np.full((count, steps), np.log(0.25)), np.where(echoed > 0, echoed, END), weights


@pytest.fixture
def echo(run_folder):
    return Translator(Echo(Tokenizer.load(run_folder / "tokenizer.model")))


@pytest.fixture
def command(capsys):
    """Runs keras-s2s, and returns its status, output and messages."""
    return lambda *arguments: (run(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def table(tmp_path, unseen_pairs):
    path = tmp_path / "test.tsv"
    path.write_text("".join(f"{source}\t{target}\n" for source, target in unseen_pairs), encoding="utf-8")
    return path
