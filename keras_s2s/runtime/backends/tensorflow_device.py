"""Where TensorFlow runs a model, and on how many threads."""

import contextlib
import os
from functools import cache

from keras_s2s.errors import UserError, named
from keras_s2s.limits import available_cores

_first_process = cache(os.getpid)


def refuse_after_a_fork() -> None:
    """A child would wait for ever on TensorFlow's threads, which it lacks."""
    if _first_process() != os.getpid():
        raise UserError(
            "TensorFlow cannot run in a process that was forked after a model was loaded; load it after "
            "the fork, start processes with 'spawn', or use an ONNX export"
        )


def has_gpu(device: str | None) -> bool:
    """Whether the work goes to a GPU. Asked for one that it lacks, TensorFlow would quietly use the CPU."""
    import tensorflow as tf

    visible = bool(tf.config.get_visible_devices("GPU"))
    if device == "gpu" and not visible:
        raise UserError(
            f"{named('device', 'gpu')}: TensorFlow sees no GPU; it needs one, and `pip install "
            f"'tensorflow[and-cuda]'`"
        )
    return visible and device != "cpu"


def claim(device: str | None, threads: int | None) -> tuple[str, int]:
    """TensorFlow's name for the device, and how many batches to run side by side on it."""
    import tensorflow as tf

    refuse_after_a_fork()
    on_gpu = has_gpu(device)
    # A recent GPU would round the factors of each product to 10 bits, which changes some translations.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if threads is not None:
        # Thread pools are fixed once TensorFlow has run anything; the limit on batches still holds.
        with contextlib.suppress(RuntimeError):
            tf.config.threading.set_intra_op_parallelism_threads(1)
            tf.config.threading.set_inter_op_parallelism_threads(threads)
    return ("/GPU:0", 1) if on_gpu else ("/CPU:0", threads or available_cores())
