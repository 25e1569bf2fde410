"""Opening a graph in onnxruntime, on the device that was asked for and no other."""

import contextlib
import sys
from pathlib import Path
from typing import Any

from keras_s2s.artifacts.files import HeldFile
from keras_s2s.errors import UserError, named

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def open_session(
    graph: HeldFile, on_gpu: bool, weights: HeldFile | None = None, is_lean: bool = False
) -> Any:
    """`weights` is the file that the graph names as its external data. A lean graph scores few tokens."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # A step is too small to share between cores; whole batches run side by side instead.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Batches wait for an arena's one lock at every operator, so it pays only where a step's logits are large.
    # The rarer graphs give their memory back, where an arena would keep their greatest need for good.
    options.enable_cpu_mem_arena = not (is_lean or weights)
    options.enable_mem_pattern = False
    # A session keeps the bytes that it was made from, so the graph that holds the weights goes by path.
    source: Path | bytes = graph.path
    if weights:
        source, stored = graph.read(), weights.read()
        options.add_external_initializers_from_files_in_memory([weights.path.name], [stored], [len(stored)])
    providers = [_cuda_provider(), _CPU] if on_gpu else [_CPU]
    try:
        session = onnxruntime.InferenceSession(source, options, providers, enable_fallback=False)
    except Exception as error:  # onnxruntime's errors share no narrower base
        problem = f"cannot be run with {named('device', 'gpu')}" if on_gpu else "is damaged"
        raise UserError(f"{graph.path} {problem}: {str(error).splitlines()[0]}") from error
    session.disable_fallback()
    if on_gpu and session.get_providers()[0] != _CUDA:
        raise _no_gpu()
    return session


def _cuda_provider() -> tuple[str, dict[str, str]]:
    import onnxruntime

    if _CUDA not in onnxruntime.get_available_providers():
        raise _no_gpu()
    # This finds the CUDA libraries that pip installed. It prints its complaints, and they are not results.
    with contextlib.redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    # TF32 rounds the factors of each product to 10 bits, which changes some translations.
    return _CUDA, {"use_tf32": "0"}


def _no_gpu() -> UserError:
    return UserError(
        f"{named('device', 'gpu')}: onnxruntime has no GPU to use; it needs one, and "
        "`pip install 'onnxruntime-gpu[cuda,cudnn]'` in place of onnxruntime"
    )
