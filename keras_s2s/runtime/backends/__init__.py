"""One backend for each runtime, and the choice between them."""

import importlib.util
import os
from pathlib import Path

from keras_s2s.artifacts.export_folder import SAVED_MODEL, SEARCH_GRAPH, version_folders
from keras_s2s.artifacts.files import RUN_MANIFEST, SHIPPED, find_model
from keras_s2s.errors import UserError, named, require_range
from keras_s2s.runtime.backends.base import Backend

DEVICES = ("cpu", "gpu")


def open_backend(
    path: str | os.PathLike[str], device: str | None = None, threads: int | None = None
) -> Backend:
    """`path` is a run folder, a SavedModel version or its parent, or an ONNX folder."""
    check_device(device)
    require_range("threads", threads, 1, 1024)
    path = find_model(path)
    if not path.exists():
        raise UserError(f"the model {path} does not exist; give a folder, or the shipped {SHIPPED.name}")
    if path.name in (SEARCH_GRAPH, SAVED_MODEL):
        path = path.parent
    if (path / SEARCH_GRAPH).exists():
        from keras_s2s.runtime.backends.onnx import OnnxBackend

        return OnnxBackend(path, device, threads)
    if (path / RUN_MANIFEST).exists():
        _require_tensorflow(path)
        from keras_s2s.runtime.backends.keras import KerasBackend

        return KerasBackend(path, device, threads)
    for folder in (path, *reversed(version_folders(path))):
        if (folder / SAVED_MODEL).exists():
            _require_tensorflow(path)
            from keras_s2s.runtime.backends.saved_model import SavedModelBackend

            return SavedModelBackend(folder, device, threads)
    raise UserError(f"{path} holds no model: expected a run folder (run.json), a SavedModel, or model.onnx")


def check_device(device: str | None) -> None:
    if device not in (None, *DEVICES):
        raise UserError(f"{named('device')} must be cpu or gpu, not {device!r}")


def _require_tensorflow(path: Path) -> None:
    if importlib.util.find_spec("tensorflow") is None:
        raise UserError(f"{path} needs TensorFlow, which is not installed; an ONNX export does not")
