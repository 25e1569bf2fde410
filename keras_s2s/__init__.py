"""From parallel text to a deployed GRU-attention sequence-to-sequence model.

Names are imported when first used, so that translating with ONNX never loads TensorFlow.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from keras_s2s import errors, keras_backend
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
    "errors": ["RunError", "UserError"],
    "evaluation": ["evaluate", "plot_attention", "write_report"],
    "exporters": ["export"],
    "model": ["Attention", "Decoder", "Encoder", "Seq2Seq"],
    "runtime": ["Glossary", "Limits", "Translator", "translate_file"],
    "teaching": ["teach"],
    "teaching.distilling": ["distill"],
    "tokenizer.pieces": ["Tokenizer"],
    "tokenizer.learning": ["learn_tokenizer"],
    "trainer": ["train"],
    "trainer.data.batching": ["make_dataset"],
    "trainer.loss": ["TranslationLoss"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

if TYPE_CHECKING:  # To a type checker, `as` marks a name as public.
    from keras_s2s.artifacts.ensembling import ensemble as ensemble
    from keras_s2s.artifacts.run_folder import RunFolder as RunFolder
    from keras_s2s.corpora import ReadOptions as ReadOptions
    from keras_s2s.corpora import open_corpus as open_corpus
    from keras_s2s.corpora.tfds import open_tfds as open_tfds
    from keras_s2s.errors import RunError as RunError
    from keras_s2s.errors import UserError as UserError
    from keras_s2s.evaluation import evaluate as evaluate
    from keras_s2s.evaluation import plot_attention as plot_attention
    from keras_s2s.evaluation import write_report as write_report
    from keras_s2s.exporters import export as export
    from keras_s2s.model import Attention as Attention
    from keras_s2s.model import Decoder as Decoder
    from keras_s2s.model import Encoder as Encoder
    from keras_s2s.model import Seq2Seq as Seq2Seq
    from keras_s2s.runtime import Glossary as Glossary
    from keras_s2s.runtime import Limits as Limits
    from keras_s2s.runtime import Translator as Translator
    from keras_s2s.runtime import translate_file as translate_file
    from keras_s2s.teaching import teach as teach
    from keras_s2s.teaching.distilling import distill as distill
    from keras_s2s.tokenizer.learning import learn_tokenizer as learn_tokenizer
    from keras_s2s.tokenizer.pieces import Tokenizer as Tokenizer
    from keras_s2s.trainer import train as train
    from keras_s2s.trainer.data.batching import make_dataset as make_dataset
    from keras_s2s.trainer.loss import TranslationLoss as TranslationLoss

if sys.modules.get("keras") and keras_backend.chosen_backend() == "tensorflow":
    # Keras can load a saved model only once its layers are registered, and now that costs no time.
    importlib.import_module("keras_s2s.model")


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            try:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
            except ModuleNotFoundError as error:
                raise ModuleNotFoundError(errors.needs_full_install(error), name=error.name) from None
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
