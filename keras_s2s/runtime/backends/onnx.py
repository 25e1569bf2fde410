"""An ONNX export, run by onnxruntime."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_s2s.artifacts.export_folder import (
    CONSTRAINED_GRAPH,
    MANIFEST,
    SCORE_GRAPH,
    SCORE_OUTPUTS,
    SEARCH_GRAPH,
    SEARCH_OUTPUTS,
    TOKENIZER,
    read_manifest,
)
from keras_s2s.errors import UserError, named
from keras_s2s.limits import available_cores
from keras_s2s.runtime.backends.base import SearchInputs, constraint_arrays, refuse_controls_that_need_keras
from keras_s2s.runtime.options import SearchOptions
from keras_s2s.text.tokenizer import Tokenizer


class OnnxBackend:
    def __init__(self, path: Path, device: str | None, threads: int | None) -> None:
        self.info, self.manifest = read_manifest(path / MANIFEST, "onnx", path)
        self.tokenizer = Tokenizer.load(path / TOKENIZER, self.manifest.get("tokenizer_crc32"))
        self._providers = ["CPUExecutionProvider"]
        if device == "gpu":
            self._providers.insert(0, "CUDAExecutionProvider")
        self.workers = 1 if device == "gpu" else threads or available_cores()
        self._sessions: dict[str, Any] = {}
        self._opening = threading.Lock()
        self._session(SEARCH_GRAPH)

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
            return self._session(SEARCH_GRAPH).run(SEARCH_OUTPUTS, feed)
        return self._session(CONSTRAINED_GRAPH).run(SEARCH_OUTPUTS, feed | constraint_arrays(batch))

    def score(self, source_ids: np.ndarray, target_ids: np.ndarray) -> Sequence[np.ndarray]:
        return self._session(SCORE_GRAPH).run(
            SCORE_OUTPUTS, {"source_ids": source_ids, "target_ids": target_ids}
        )

    def _session(self, name: str) -> Any:
        with self._opening:
            if name not in self._sessions:
                self._sessions[name] = self._open(self.info.path / name)
            return self._sessions[name]

    def _open(self, graph: Path) -> Any:
        import onnxruntime

        no_gpu = (
            f"{named('device', 'gpu')}: onnxruntime has no GPU to use; it needs one, and the "
            f"onnxruntime-gpu package"
        )
        if self._providers[0] not in onnxruntime.get_available_providers():
            raise UserError(no_gpu)
        # The other graphs read their weights from places inside model.onnx.
        if (
            graph.name != SEARCH_GRAPH
            and (graph.parent / SEARCH_GRAPH).stat().st_size != self.manifest["model_bytes"]
        ):
            raise UserError(
                f"{graph} needs the {SEARCH_GRAPH} that it was exported with, which has been changed"
            )
        options = onnxruntime.SessionOptions()
        # A step is too small to share between cores; whole batches run side by side instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(graph, options, self._providers)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise UserError(f"{graph} is missing or damaged: {str(error).splitlines()[0]}") from error
        if session.get_providers()[0] != self._providers[0]:
            raise UserError(no_gpu)
        return session
