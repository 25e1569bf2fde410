"""Reads a list of operations, and prints those that are unknown or have no CPU kernel."""

import json
import sys

import tensorflow_text  # noqa: F401  (registers its operations)
from tensorflow.python.framework import kernels, op_def_registry


def runs_on_cpu(name):
    devices = {kernel.device_type for kernel in kernels.get_registered_kernels_for_op(name).kernel}
    # Many operations pair a DEFAULT kernel for other devices with one for the CPU; these have only the first.
    wanted = "DEFAULT" if name in ("Assert", "IdentityN", "NoOp") else "CPU"
    return op_def_registry.get(name) is not None and wanted in devices


if __name__ == "__main__":
    json.dump([name for name in json.load(sys.stdin) if not runs_on_cpu(name)], sys.stdout)
