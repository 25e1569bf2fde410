"""From parallel text to a deployed GRU-attention sequence-to-sequence model.

Names are imported when first used, so that translating with ONNX never loads TensorFlow.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from keras_s2s import keras_backend
from keras_s2s.version import __version__ as __version__

# The layers are written in TensorFlow ops, whatever backend the user's keras.json names.
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
# Otherwise TensorFlow takes all of a GPU's memory as it starts, even only to read a data set.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# Recent onnxruntime builds report usage over the network unless told not to.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "artifacts.ensembling": ["ensemble"],
    "artifacts.run_folder": ["RunFolder"],
    "corpora": ["ReadOptions", "open_corpus"],
    "corpora.tfds": ["open_tfds"],
    "distilling": ["distill"],
    "errors": ["RunError", "UserError"],
    "evaluation": ["evaluate", "plot_attention", "write_report"],
    "exporters": ["export"],
    "model": ["Attention", "Decoder", "Encoder", "Seq2Seq"],
    "runtime": ["Glossary", "Limits", "Translator"],
    "tokenizer.pieces": ["Tokenizer"],
    "tokenizer.learning": ["learn_tokenizer"],
    "trainer": ["train"],
    "trainer.data.batching": ["make_dataset"],
    "trainer.loss": ["TranslationLoss"],
}
__all__ = [
    "Attention",
    "Decoder",
    "Encoder",
    "Glossary",
    "Limits",
    "ReadOptions",
    "RunError",
    "RunFolder",
    "Seq2Seq",
    "Tokenizer",
    "TranslationLoss",
    "Translator",
    "UserError",
    "distill",
    "ensemble",
    "evaluate",
    "export",
    "learn_tokenizer",
    "make_dataset",
    "open_corpus",
    "open_tfds",
    "plot_attention",
    "train",
    "write_report",
]

if TYPE_CHECKING:
    from keras_s2s.artifacts.ensembling import ensemble
    from keras_s2s.artifacts.run_folder import RunFolder
    from keras_s2s.corpora import ReadOptions, open_corpus
    from keras_s2s.corpora.tfds import open_tfds
    from keras_s2s.distilling import distill
    from keras_s2s.errors import RunError, UserError
    from keras_s2s.evaluation import evaluate, plot_attention, write_report
    from keras_s2s.exporters import export
    from keras_s2s.model import Attention, Decoder, Encoder, Seq2Seq
    from keras_s2s.runtime import Glossary, Limits, Translator
    from keras_s2s.tokenizer.learning import learn_tokenizer
    from keras_s2s.tokenizer.pieces import Tokenizer
    from keras_s2s.trainer import train
    from keras_s2s.trainer.data.batching import make_dataset
    from keras_s2s.trainer.loss import TranslationLoss

if sys.modules.get("keras") and keras_backend.chosen_backend() == "tensorflow":
    # Keras can load a saved model only once its layers are registered, and now that costs no time.
    importlib.import_module("keras_s2s.model")


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
