"""What this machine can do, as far as the defaults need to know."""

import logging
import os
import statistics
import time
from dataclasses import dataclass, replace
from pathlib import Path

from keras_s2s.config import TrainingConfig
from keras_s2s.limits import available_cores

logger = logging.getLogger(__name__)

_FEW_CORES, _SMALL_BATCH = 4, 512
_WIDTH, _LENGTH, _CPU_ROWS, _GPU_ROWS = 256, 16, 64, 512
_SECONDS, _FEWEST_ROUNDS = 0.7, 3
# A whole run also pads its batches, attends, and updates the weights.
_SHARE_REACHED = 0.7


def _cpu_flags() -> list[str]:
    cpu_info = Path("/proc/cpuinfo")
    return cpu_info.read_text().split() if cpu_info.exists() else []


def prefer_onednn() -> None:
    """TensorFlow uses oneDNN unasked only on the newest x86 processors, but all with AVX-512 can use it.

    With AVX2 alone, TensorFlow's own kernels are faster for operations that stay on one core.
    """
    if "avx512f" in _cpu_flags():
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def keep_operations_whole(training: TrainingConfig) -> None:
    """Where each of a few cores has a batch of its own, sharing an operation between them only costs time.

    This holds for the rest of the process, and XLA would then run on one core.
    """
    flags, cores = _cpu_flags(), available_cores()
    # The defaults choose one or the other, so a resumed run decides as the new one did, and rounds alike.
    suits = (training.accumulate or 1) >= cores or (training.batch_tokens or 0) <= _SMALL_BATCH
    if suits and training.jit != "on" and cores <= _FEW_CORES and "avx2" in flags and "avx512f" not in flags:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@dataclass(frozen=True)
class Hardware:
    cores: int
    bfloat16: bool
    avx512: bool = False
    gpu: bool = False
    replicas: int = 1  # devices that train, over all workers
    # Operations a second on one device. A run of so many steps must not depend on the clock, and keeps this.
    speed: float = 200e9

    @classmethod
    def detect(cls, replicas: int) -> "Hardware":
        import tensorflow as tf

        cores = available_cores()
        if gpus := [*map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))]:
            ampere = all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in gpus)
            return cls(cores, ampere, gpu=True, replicas=replicas)
        flags = _cpu_flags()
        bfloat16 = "avx512_bf16" in flags or "amx_bf16" in flags
        return cls(cores, bfloat16, "avx512f" in flags, replicas=replicas)

    @property
    def lanes(self) -> int:
        """How many batches a device should work on at once.

        A GRU's products are too small to share well between cores, so cores take a batch each.
        """
        return 1 if self.gpu else min(self.cores, 8)

    @property
    def operations_per_second(self) -> float:
        return self.speed * self.replicas


def measured(hardware: Hardware, precision: str) -> Hardware:
    """With the speed of a GRU's gradient on one device, in every lane. Other programs' load shows in it."""
    import keras
    import tensorflow as tf

    from keras_s2s.model import Recurrent
    from keras_s2s.model.training_ops import forgetting_custom_gradients

    if precision == "auto":
        precision = "bfloat16" if hardware.bfloat16 else "float32"
    layer = Recurrent(_WIDTH, dtype=precision if precision == "float32" else f"mixed_{precision}")
    layer.build((None, None, _WIDTH))
    rows = _GPU_ROWS if hardware.gpu else _CPU_ROWS
    # Each lane has its own, or TensorFlow would do the work once.
    batches = [tf.fill([rows, _LENGTH, _WIDTH], 0.1 + lane) for lane in range(hardware.lanes)]

    def gradients(batches: list[tf.Tensor]) -> tf.Tensor:
        weights = [tf.convert_to_tensor(weight.value) for weight in layer.trainable_weights]
        with (
            keras.StatelessScope(zip(layer.trainable_weights, weights, strict=True)),
            tf.GradientTape() as tape,
        ):
            tape.watch([batches, weights])
            states = [layer(batch, training=True) for batch in batches]
        return tf.linalg.global_norm(tf.nest.flatten(tape.gradient(states, [batches, weights])))

    with forgetting_custom_gradients():
        run = tf.function(gradients, autograph=False).get_concrete_function(batches)
    run(batches)
    seconds: list[float] = []
    while sum(seconds) < _SECONDS or len(seconds) < _FEWEST_ROUNDS:
        began = time.perf_counter()
        float(run(batches))
        seconds.append(time.perf_counter() - began)
    # A weight costs two operations a token forwards, and four backwards.
    operations = 6 * layer.count_params() * rows * _LENGTH * len(batches)
    speed = _SHARE_REACHED * operations / statistics.median(seconds)
    logger.info("measured %.0f billion operations a second, and planned the run for that", speed / 1e9)
    return replace(hardware, speed=speed)
