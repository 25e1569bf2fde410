"""A SavedModel, run through the id-level functions that its signatures call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_s2s.artifacts.export_folder import CHECKSUMS, EXTRA_ASSETS, MANIFEST, TOKENIZER, read_manifest
from keras_s2s.artifacts.files import HeldFile
from keras_s2s.errors import UserError, named
from keras_s2s.runtime.backends.base import (
    Backend,
    SearchInputs,
    constraint_arrays,
    refuse_controls_that_need_keras,
)
from keras_s2s.runtime.backends.tensorflow_device import claim, refuse_after_a_fork
from keras_s2s.runtime.options import SearchOptions
from keras_s2s.tokenizer.pieces import Tokenizer


class SavedModelBackend(Backend):
    def __init__(self, path: Path, device: str | None, threads: int | None) -> None:
        self.info, manifest = read_manifest(path / EXTRA_ASSETS / MANIFEST, "savedmodel", path)
        self.tokenizer = Tokenizer.load(path / EXTRA_ASSETS / TOKENIZER, manifest.get("tokenizer_crc32"))
        for name, crc32 in manifest[CHECKSUMS].items():
            if (path / name).exists():  # TensorFlow knows which of them it cannot do without
                HeldFile(path / name, crc32)
        self._device, self.workers = claim(device, threads)
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  (registers the tokenizer's ops)
        from google.protobuf.message import DecodeError

        try:
            with tf.device(self._device):
                self.loaded = tf.saved_model.load(str(path))
        except (OSError, ValueError, IndexError, RuntimeError, DecodeError, tf.errors.OpError) as error:
            raise UserError(f"the SavedModel {path} is damaged: {str(error).splitlines()[0]}") from error

    def check(self, options: SearchOptions) -> None:
        refuse_controls_that_need_keras(options, self.info)
        for name in ("n_best", "beam_size", "length_penalty"):
            asked, fixed = getattr(options, name), getattr(self.info, name)
            if asked > fixed if name == "n_best" else asked != fixed:
                raise UserError(
                    f"the SavedModel {self.info.path} was exported with {named(name)} {fixed:g} and cannot "
                    f"honour {asked:g}; export it again, or use the run folder or an ONNX export"
                )

    def search(self, batch: SearchInputs, options: SearchOptions) -> Sequence[np.ndarray]:
        if batch.prefix_ids is None and batch.term_ids is None:
            return self._call(self.loaded.search_ids, batch.source_ids)
        return self._call(self.loaded.constrained_ids, batch.source_ids, *constraint_arrays(batch).values())

    def score(self, source_ids: np.ndarray, target_ids: np.ndarray) -> Sequence[np.ndarray]:
        return self._call(self.loaded.score_ids, source_ids, target_ids)

    def _call(self, function: Any, *arguments: np.ndarray) -> list[np.ndarray]:
        import tensorflow as tf

        refuse_after_a_fork()
        with tf.device(self._device):
            return [values.numpy() for values in function(*arguments)]
