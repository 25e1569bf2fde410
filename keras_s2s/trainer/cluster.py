"""The devices and machines that train together, through tf.distribute."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from keras_s2s.errors import RunError, UserError, named
from keras_s2s.limits import available_cores
from keras_s2s.runtime.backends import check_device
from keras_s2s.runtime.backends.tensorflow_device import has_gpu


def hide_unwanted_gpus(device: str | None) -> None:
    """This has to come before TensorFlow runs anything."""
    import tensorflow as tf

    if not has_gpu(device):
        try:
            tf.config.set_visible_devices([], "GPU")
        except RuntimeError as error:
            raise UserError(
                f"{named('device', 'cpu')}: TensorFlow already uses a GPU in this process, and cannot "
                "give it up; train in a new process"
            ) from error


class Cluster:
    """The workers that TF_CONFIG names, or else this process with all of its devices."""

    def __init__(self, device: str | None = None) -> None:
        check_device(device)
        self._device = device
        self.workers, self.is_chief = _read_tf_config()
        self.strategy: Any = None

    def join(self) -> None:
        """Start TensorFlow, and wait for the other workers."""
        import tensorflow as tf

        if self.strategy is not None:
            return
        hide_unwanted_gpus(self._device)
        if self.workers > 1:
            self.strategy = strategy = tf.distribute.MultiWorkerMirroredStrategy()
            self._gather = tf.function(
                lambda row: strategy.gather(strategy.run(lambda: tf.identity(row)), axis=0), autograph=False
            )
            return
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        if len(devices) > 1:
            self.strategy = tf.distribute.MirroredStrategy([device.name for device in devices])
        else:
            self.strategy = tf.distribute.get_strategy()

    def describe(self) -> str:
        """The devices that train, such as "2 GPUs (NVIDIA L4)"."""
        import tensorflow as tf

        cores = available_cores()
        devices = f"the CPU ({cores} core{'s' * (cores > 1)})"
        if gpus := tf.config.get_visible_devices("GPU"):
            names = {
                tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus
            }
            devices = f"{len(gpus)} GPU{'s' * (len(gpus) > 1)} ({', '.join(sorted(names))})"
        elif self._device is None:
            devices += ", as TensorFlow sees no GPU"
        return devices + (f"; this is one of {self.workers} workers" if self.workers > 1 else "")

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    def greatest(self, values: Sequence[float]) -> list[float]:
        """The greatest of each value over all workers. Clocks and signals differ, but decisions must not."""
        if self.workers == 1:
            return list(values)
        return self.together(self._gather, np.array([values], np.float64)).numpy().max(0).tolist()

    def broadcast(self, message: bytes) -> bytes:
        """The chief's message, on every worker."""
        import tensorflow as tf

        size = int(self.greatest([len(message) if self.is_chief else 0])[0])
        words = np.zeros(size // 4 + 1, np.uint32)
        if self.is_chief:
            words.view(np.uint8)[:size] = np.frombuffer(message, np.uint8)

        @tf.function(autograph=False)
        def total(values: tf.Tensor) -> tf.Tensor:
            return self.strategy.reduce("SUM", self.strategy.run(lambda: tf.identity(values)), axis=None)

        # float64 holds the sums exactly, and each of the chief's devices adds one copy.
        summed = self.together(total, words.astype(np.float64)).numpy()
        return (summed / (self.replicas // self.workers)).astype(np.uint32).tobytes()[:size]

    def together(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function in which the workers talk to each other."""
        import tensorflow as tf

        try:
            return function(*arguments)
        except tf.errors.ResourceExhaustedError as error:
            raise RunError(
                "out of memory; lower training.batch_tokens, and raise training.accumulate to make up for it"
            ) from error
        except tf.errors.OpError as error:
            if self.workers == 1:
                raise
            raise RunError(
                "lost contact with another worker; start them all again to resume from the last checkpoint"
            ) from error


def _read_tf_config() -> tuple[int, bool]:
    """The number of workers, and whether this one is the chief."""
    try:
        described = json.loads(os.environ.get("TF_CONFIG") or "{}")
        jobs = described.get("cluster", {})
        workers = len(jobs.get("chief", [])) + len(jobs.get("worker", []))
        if workers <= 1:
            return 1, True
        role, index = described["task"]["type"], int(described["task"]["index"])
        if role not in ("chief", "worker") or not 0 <= index < len(jobs[role]):
            raise ValueError(f"the cluster has no {role} {index} that trains")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"TF_CONFIG is not valid ({error}); it should read "
            '{"cluster": {"worker": ["host:port", ...]}, "task": {"type": "worker", "index": 0}}'
        ) from error
    return workers, index == 0 and (role == "chief" or "chief" not in jobs)
