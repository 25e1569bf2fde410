"""Limits that several parts of the package share."""

import os

DEFAULT_BEAM_SIZE = 5
MAX_LINE_BYTES = 1_000_000


def is_longer(text: str, most_bytes: int) -> bool:
    # A character has at most four bytes, so most texts need not be encoded.
    return 4 * len(text) > most_bytes and len(text.encode(errors="replace")) > most_bytes


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
