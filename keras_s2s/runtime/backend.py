"""What the Translator needs of a runtime. All ids are int32 arrays, right-padded with 0."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from keras_s2s.data.tokenizer import Tokenizer
from keras_s2s.errors import UserError
from keras_s2s.runtime.options import SearchOptions, flag, require_range

DEVICES = ("cpu", "gpu")


class ModelInfo(NamedTuple):
    kind: str  # keras, savedmodel or onnx
    path: Path
    source_lang: str | None
    target_lang: str | None
    max_tokens: int
    beam_size: int
    n_best: int
    length_penalty: float


class Batch(NamedTuple):
    source_ids: np.ndarray  # [B,S]
    prefix_ids: np.ndarray | None = None  # [B,P]
    term_ids: np.ndarray | None = None  # [B,C,L]
    uniform: np.ndarray | None = None  # [B,samples,T], the randomness of sampling


class Backend(Protocol):
    info: ModelInfo
    tokenizer: Tokenizer
    workers: int  # how many batches are best run side by side

    def check(self, options: SearchOptions) -> None:
        """Refuse, by name, an option that this runtime cannot honour."""

    def search(self, batch: Batch, options: SearchOptions) -> Sequence[np.ndarray]:
        """target_ids [B,K,T], then scores, log_probs and truncated [B,K]."""

    def score(self, source_ids: np.ndarray, target_ids: np.ndarray) -> Sequence[np.ndarray]:
        """log_probs and predictions [B,T+1], then attention [B,T+1,S]."""


def open_backend(
    path: str | os.PathLike[str], device: str | None = None, threads: int | None = None
) -> Backend:
    """`path` is a run folder, a SavedModel version or its parent, or an ONNX folder."""
    if device not in (None, *DEVICES):
        raise UserError(f"--device must be cpu or gpu, not {device!r}")
    require_range("threads", threads, 1, 1024)
    path = Path(path)
    if not path.exists():
        raise UserError(f"the model {path} does not exist")
    if path.name in ("model.onnx", "saved_model.pb"):
        path = path.parent
    if (path / "model.onnx").exists():
        from keras_s2s.runtime.onnx_backend import OnnxBackend

        return OnnxBackend(path, device, threads)
    if (path / "run.json").exists():
        _require_tensorflow(path)
        from keras_s2s.runtime.keras_backend import KerasBackend

        return KerasBackend(path, device, threads)
    for folder in (path, *reversed(version_folders(path))):
        if (folder / "saved_model.pb").exists():
            _require_tensorflow(path)
            from keras_s2s.runtime.saved_model_backend import SavedModelBackend

            return SavedModelBackend(folder, device, threads)
    raise UserError(f"{path} holds no model: expected a run folder (run.json), a SavedModel, or model.onnx")


def _require_tensorflow(path: Path) -> None:
    if importlib.util.find_spec("tensorflow") is None:
        raise UserError(f"{path} needs TensorFlow, which is not installed; an ONNX export does not")


def version_folders(parent: Path) -> list[Path]:
    """The children that TF Serving takes for versions, oldest first."""
    children = [child for child in parent.glob("*") if child.name.isascii() and child.name.isdigit()]
    return sorted(children, key=lambda child: int(child.name))


def refuse_controls_that_need_keras(options: SearchOptions, info: ModelInfo) -> None:
    if asked := options.changed("sample", "coverage_penalty", "no_repeat_ngram"):
        raise UserError(f"the export {info.path} cannot honour {flag(asked[0])}; use the run folder for that")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """[rows, longest], with at least one column."""
    ids = np.zeros((len(rows), max([1, *map(len, rows)])), np.int32)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
    return ids


def padded_terms(rows: Sequence[Sequence[Sequence[int]]]) -> np.ndarray:
    """[rows, most terms, longest term]."""
    count = max([1, *map(len, rows)])
    return padded([term for row in rows for term in [*row, *[[]] * (count - len(row))]]).reshape(
        len(rows), count, -1
    )


def constraint_arrays(batch: Batch) -> dict[str, Any]:
    """The inputs of an export's constrained search, with nothing in place of what is not asked."""
    nothing = np.zeros((len(batch.source_ids), 1), np.int32)
    return {
        "prefix_ids": nothing if batch.prefix_ids is None else batch.prefix_ids,
        "term_ids": nothing[:, None] if batch.term_ids is None else batch.term_ids,
    }
