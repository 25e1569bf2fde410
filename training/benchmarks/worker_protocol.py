"""Time a translator that lives in another process, and so in any Python environment.

Each message is one line of JSON. The worker holds the stopwatch, so start-up and the pipe are never timed.
This module needs the standard library only, because the peers' environments import it too.
"""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

Translate = Callable[[list[str]], list[str]]

# Start-up output may come before `serve` takes over stdout, so replies begin only after this line.
_READY = b"worker-protocol: ready\n"
_EXIT_SECONDS = 10


class WorkerError(RuntimeError):
    """A worker stopped, or its translator failed."""


def serve(translate: Translate) -> None:
    """Answer a `Worker` on stdin and stdout until stdin closes."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb") as replies:
        # Native libraries write to the descriptor itself, so swapping sys.stdout would not be enough.
        os.dup2(2, 1)
        replies.write(_READY)
        replies.flush()
        for line in sys.stdin.buffer:
            replies.write(_encode(_answer(translate, json.loads(line))))
            replies.flush()


def _answer(translate: Translate, batches: list[list[str]]) -> dict[str, Any]:
    outputs: list[str] = []
    seconds: list[float] = []
    for texts in batches:
        start = time.perf_counter()
        translations = list(translate(texts))
        seconds.append(time.perf_counter() - start)
        if len(translations) != len(texts):
            return {"error": f"returned {len(translations)} translations for {len(texts)} sentences"}
        outputs += translations
    return {"outputs": outputs, "seconds": seconds}


def _encode(message: object) -> bytes:
    return json.dumps(message).encode("ascii") + b"\n"


class Worker:
    """A process that runs `serve`. Entering the context starts it and waits until it is ready."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = list(command)

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        try:
            while not self._read_line().endswith(_READY):
                pass
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def translate(self, texts: Sequence[str]) -> tuple[list[str], float]:
        """Translate all the texts in one call. Return the translations and the seconds it took."""
        reply = self._request([list(texts)])
        return reply["outputs"], reply["seconds"][0]

    def latencies(self, texts: Sequence[str]) -> list[float]:
        """Translate one text a call. Return the seconds each call took."""
        return self._request([[text] for text in texts])["seconds"]

    def _request(self, batches: list[list[str]]) -> dict[str, Any]:
        # A dead worker is reported by the read below, with its exit status.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(_encode(batches))
            self._process.stdin.flush()
        reply = json.loads(self._read_line())
        if "error" in reply:
            raise self._error(reply["error"])
        return reply

    def _read_line(self) -> bytes:
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise self._error(f"exited with status {self._process.wait()}; see its messages above")
        return line

    def _error(self, what: str) -> WorkerError:
        return WorkerError(f"the worker `{shlex.join(self.command)}` {what}")

    def _close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        self._process.stdout.close()
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
