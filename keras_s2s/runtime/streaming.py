"""Grouping a stream into windows without ever waiting for more of it."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")

WINDOW_ITEMS = 2048
WINDOW_CHARACTERS = 1_000_000
# How long a window stays open for an item that the reader is still decoding.
_GRACE_SECONDS = 0.002
_FINISHED = object()


def windows(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Full windows from a file, and each line at once from a person or a program that waits for its answer.

    A thread reads at most one window ahead. If reading fails, all that came before is still given first.
    """
    arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
    room = threading.Semaphore(0)
    closed = threading.Event()

    def read() -> None:
        try:
            count = characters = 0
            for item in items:
                count, characters = count + 1, characters + size(item)
                full = count >= WINDOW_ITEMS or characters >= WINDOW_CHARACTERS
                arrived.put((item, full))
                if full:
                    room.acquire()
                    count = characters = 0
                if closed.is_set():
                    return
            arrived.put(_FINISHED)
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    window: list[Item] = []
    try:
        while True:
            try:
                entry = arrived.get(timeout=_GRACE_SECONDS if window else None)
            except queue.Empty:
                yield window
                window = []
                continue
            if not isinstance(entry, tuple):
                break
            window.append(entry[0])
            if entry[1]:
                room.release()
                yield window
                window = []
        if window:
            yield window
        if entry is not _FINISHED:
            raise entry
    finally:
        closed.set()
        room.release()
