"""Programs and `.keras` files of earlier releases keep working."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from keras_s2s import released_paths

SAVED = Path(__file__).parent / "formats" / "keras"
NAMES = {
    "data.corpus": "Corpus Pair ReadOptions open_corpus",
    "data.cleaning": "Cleaner",
    "data.tfds_source": "TfdsSource open_tfds",
    "data.batching": "Batch BatchStream make_dataset",
    "data.tokenizer": "Tokenizer",
    "data.tokenizer_training": "learn_tokenizer",
    "data.lines": "MAX_LINE_BYTES read_lines",
    "run_folder": "FORMAT_VERSION MANIFEST RunFolder build_model named_variables read_arrays replacing",
    "tokens": "END PAD START UNK",
    "inference": "Controls Inference",
    "trainer": "TrainingResult train",
    "trainer.loss": "TranslationLoss",
    "evaluation": "evaluate plot_attention write_report",
    "runtime": "Glossary Limits SearchOptions Translator",
    "runtime.backend": "Batch ModelInfo open_backend padded",
    "server": "ServerSettings create_app",
    "model": "Attention Decoder Encoder Memory Recurrent Seq2Seq TiedEmbedding",
    "search": "Best Glossary Problem Sample search",
    "search.penalties": "length_normalised",
    "search.stopping": "best_looks_settled pool_cannot_improve",
}


@pytest.mark.parametrize("path", sorted({*NAMES, *released_paths._MOVED}))
def test_a_released_path_imports_with_its_names(path):
    module = importlib.import_module(f"keras_s2s.{path}")
    assert [name for name in NAMES.get(path, "").split() if not hasattr(module, name)] == []


def test_a_released_path_gives_the_very_same_class():
    from keras_s2s.data.tokenizer import Tokenizer as Released

    from keras_s2s.text.tokenizer import Tokenizer

    assert Released is Tokenizer


def test_a_released_path_costs_no_tensorflow():
    program = "import sys, keras_s2s.data.corpus, keras_s2s.run_folder; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_keras_file_saved_by_the_release_gives_its_logits():
    import keras

    importlib.import_module("keras_s2s.model")
    importlib.import_module("keras_s2s.trainer.loss")
    expected = np.load(SAVED / "expected.npz")
    model = keras.models.load_model(SAVED / "model.keras")
    np.testing.assert_allclose(model((expected["source"], expected["target"])), expected["logits"], atol=1e-5)
