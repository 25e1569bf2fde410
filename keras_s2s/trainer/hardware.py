"""What this machine can do, as far as the defaults need to know."""

import os
from dataclasses import dataclass
from pathlib import Path

# Operations a second that training sustains, roughly. The GPU's figure is a guess.
_CORE_FLOAT32 = 90e9
_CORE_BFLOAT16 = 130e9
_GPU = 3e12


@dataclass(frozen=True)
class Hardware:
    cores: int
    bfloat16: bool
    gpu: bool = False
    replicas: int = 1  # devices that train, over all workers

    @classmethod
    def detect(cls, replicas: int) -> "Hardware":
        import tensorflow as tf

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        gpus = [
            tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")
        ]
        if gpus:
            ampere = all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in gpus)
            return cls(cores, ampere, gpu=True, replicas=replicas)
        cpu_info = Path("/proc/cpuinfo")
        flags = cpu_info.read_text().split() if cpu_info.exists() else []
        return cls(cores, "avx512_bf16" in flags or "amx_bf16" in flags, replicas=replicas)

    @property
    def lanes(self) -> int:
        """How many batches a device should work on at once.

        A GRU's products are too small to share well between cores, so cores take a batch each.
        """
        return 1 if self.gpu else min(self.cores, 8)

    def operations_per_second(self, precision: str) -> float:
        if self.gpu:
            return _GPU * self.replicas
        core = _CORE_BFLOAT16 if self.bfloat16 and precision != "float32" else _CORE_FLOAT32
        return core * 2 * (self.cores / 2) ** 0.8 * self.replicas
