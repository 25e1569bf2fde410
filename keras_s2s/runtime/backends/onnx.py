"""An ONNX export, run by onnxruntime."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_s2s.artifacts.export_folder import (
    CHECKSUMS,
    CONSTRAINED_GRAPH,
    MANIFEST,
    SCORE_GRAPH,
    SCORE_OUTPUTS,
    SEARCH_GRAPH,
    SEARCH_OUTPUTS,
    TOKENIZER,
    read_manifest,
)
from keras_s2s.artifacts.files import HeldFile
from keras_s2s.errors import RunError, UserError, named
from keras_s2s.limits import available_cores
from keras_s2s.runtime.backends.base import (
    Backend,
    SearchInputs,
    constraint_arrays,
    refuse_controls_that_need_keras,
)
from keras_s2s.runtime.backends.onnx_session import open_session
from keras_s2s.runtime.options import SearchOptions
from keras_s2s.tokenizer.pieces import Tokenizer

logger = logging.getLogger(__name__)


class OnnxBackend(Backend):
    """The rarer graphs are opened when first used, but from the files that were there at loading."""

    def __init__(self, path: Path, device: str | None, threads: int | None) -> None:
        self.info, self.manifest = read_manifest(path / MANIFEST, "onnx", path)
        self.tokenizer = Tokenizer.load(path / TOKENIZER, self.manifest.get("tokenizer_crc32"))
        self._on_gpu = device == "gpu"
        self.workers = 1 if self._on_gpu else threads or available_cores()
        self._files = {
            name: HeldFile(path / name, self.manifest[CHECKSUMS].get(name))
            for name in (SEARCH_GRAPH, CONSTRAINED_GRAPH, SCORE_GRAPH)
            if name == SEARCH_GRAPH or (path / name).exists()  # plain translation needs no other
        }
        is_lean = bool(self.manifest.get("shortlist") or self.manifest.get("beam_margin"))
        if not (is_lean or self._on_gpu):  # Then a step's logits take most of the memory.
            self.batch_beam = 2
        self._sessions = {SEARCH_GRAPH: open_session(self._files[SEARCH_GRAPH], self._on_gpu, None, is_lean)}
        self._opening = threading.Lock()
        if not self._files[SEARCH_GRAPH].is_in_place():
            raise UserError(f"{path} was replaced while it was being loaded; load it again")
        if self._on_gpu and self.manifest.get("int8"):
            logger.warning(
                "%s is in int8, whose products run on the CPU even with %s; a GPU needs a float32 export",
                *(path, named("device", "gpu")),
            )

    def check(self, options: SearchOptions) -> None:
        refuse_controls_that_need_keras(options, self.info)

    def search(self, batch: SearchInputs, options: SearchOptions) -> Sequence[np.ndarray]:
        feed = {
            "source_ids": batch.source_ids,
            "beam_size": np.array(options.beam_size, np.int32),
            "n_best": np.array(options.beam_size, np.int32),
            "length_penalty": np.array(options.length_penalty, np.float32),
        }
        if batch.prefix_ids is None and batch.term_ids is None:
            return self._run(SEARCH_GRAPH, SEARCH_OUTPUTS, feed)
        return self._run(CONSTRAINED_GRAPH, SEARCH_OUTPUTS, feed | constraint_arrays(batch))

    def score(self, source_ids: np.ndarray, target_ids: np.ndarray) -> Sequence[np.ndarray]:
        return self._run(SCORE_GRAPH, SCORE_OUTPUTS, {"source_ids": source_ids, "target_ids": target_ids})

    def _run(self, name: str, outputs: list[str], feed: dict[str, np.ndarray]) -> Sequence[np.ndarray]:
        with self._opening:
            if name not in self._sessions:
                self._sessions[name] = self._open(name)
        try:
            return self._sessions[name].run(outputs, feed)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise RunError(f"cannot run {self.info.path / name}: {str(error).splitlines()[0]}") from error

    def _open(self, name: str) -> Any:
        graph, weights = self.info.path / name, self._files[SEARCH_GRAPH]
        if name not in self._files:
            raise UserError(f"{graph} is missing; copy the whole folder that `keras-s2s export` wrote")
        # It reads its weights from places inside model.onnx. Exports without checksums have only this check.
        if weights.size != self.manifest["model_bytes"]:
            raise UserError(
                f"{graph} needs the {SEARCH_GRAPH} that it was exported with, which has been changed"
            )
        return open_session(self._files[name], self._on_gpu, weights)
