"""Limits that several parts of the package share."""

import os
import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar

# A word of fewer different sentences may be a name or a secret. No list holds it, and no piece is all of it.
FEWEST_SENTENCES = 5
DEFAULT_BEAM_SIZE = 5
MAX_LINE_BYTES = 1_000_000
MAX_DOCUMENT_BYTES = 10_000_000
# A server sets this event when the client, for whom the thread is working, has gone.
abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """For a loop that may run for seconds, as a thread cannot be stopped from outside."""
    if (event := abandoned.get()) and event.is_set():
        raise CancelledError


def is_longer(text: str, most_bytes: int) -> bool:
    # A character has at most four bytes, so most texts need not be encoded.
    return 4 * len(text) > most_bytes and len(text.encode(errors="replace")) > most_bytes


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
