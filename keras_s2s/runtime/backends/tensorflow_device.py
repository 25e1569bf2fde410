"""Where TensorFlow runs a model, and on how many threads."""

import contextlib

from keras_s2s.errors import UserError, named
from keras_s2s.limits import available_cores


def claim(device: str | None, threads: int | None) -> tuple[str, int]:
    """TensorFlow's name for the device, and how many batches to run side by side on it."""
    import tensorflow as tf

    has_gpu = bool(tf.config.list_physical_devices("GPU"))
    if device == "gpu" and not has_gpu:
        raise UserError(
            f"{named('device', 'gpu')}: TensorFlow sees no GPU; it needs one, and `pip install "
            f"'tensorflow[and-cuda]'`"
        )
    if threads is not None:
        # Thread pools are fixed once TensorFlow has run anything; the limit on batches still holds.
        with contextlib.suppress(RuntimeError):
            tf.config.threading.set_intra_op_parallelism_threads(1)
            tf.config.threading.set_inter_op_parallelism_threads(threads)
    return ("/GPU:0", 1) if has_gpu and device != "cpu" else ("/CPU:0", threads or available_cores())
