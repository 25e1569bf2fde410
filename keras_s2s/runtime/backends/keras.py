"""A run folder or a model object, run by Keras. It honours every option."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.artifacts.trained import Trained
from keras_s2s.keras_backend import require_tensorflow_backend
from keras_s2s.runtime.backends.base import Backend, SearchInputs
from keras_s2s.runtime.backends.tensorflow_device import claim, refuse_after_a_fork
from keras_s2s.runtime.options import SearchOptions, default_length_penalty


class KerasBackend(Backend):
    def __init__(self, path: Path | Trained, device: str | None, threads: int | None) -> None:
        require_tensorflow_backend()
        run = RunFolder(path) if isinstance(path, str | os.PathLike) else path
        self.tokenizer = run.load_tokenizer()
        self.info = ModelInfo(
            "keras",
            run.path,
            run.source_lang,
            run.target_lang,
            run.max_tokens,
            run.beam_size,
            run.beam_size,
            default_length_penalty(run.conventions),
            run.conventions,
        )
        self._device, self.workers = claim(device, threads)
        from keras_s2s.inference import Inference

        self.inference = self._on_device(Inference.from_run, run)
        # Called as tf.functions, those of a few models would be taken for one that keeps retracing.
        self._compiled = cache(self.inference.compile_steered_search)
        self._scorer = cache(self.inference.score.get_concrete_function)

    def check(self, options: SearchOptions) -> None:
        pass

    def search(self, batch: SearchInputs, options: SearchOptions) -> Sequence[np.ndarray]:
        given = {name: values for name, values in batch._asdict().items() if values is not None}
        given |= {
            "beam_size": np.int32(options.beam_size or 1),
            "length_penalty": np.float32(options.length_penalty),
        }
        for name in ("coverage_penalty", "beam_margin"):
            if value := getattr(options, name):
                given[name] = np.float32(value)
        if options.max_output_tokens:
            given["max_output_tokens"] = np.int32(options.max_output_tokens)
        if options.sample:
            given |= {name: np.float32(getattr(options, name)) for name in ("temperature", "top_p")}
            given["top_k"] = np.int32(options.top_k)
        search = self._compiled(frozenset(given), options.no_repeat_ngram)
        return [values.numpy() for values in self._on_device(search, given)]

    def score(self, source_ids: np.ndarray, target_ids: np.ndarray) -> Sequence[np.ndarray]:
        return [values.numpy() for values in self._on_device(self._scorer(), source_ids, target_ids)]

    def _on_device(self, function: Callable[..., Any], *arguments: Any) -> Any:
        import tensorflow as tf

        refuse_after_a_fork()
        with tf.device(self._device):
            return function(*arguments)
