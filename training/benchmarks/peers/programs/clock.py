"""A training budget in wall time."""

import json
import math
import time
from pathlib import Path

_REPORT_SECONDS = 30


class TrainingClock:
    """Counts from the end of the first step, so a peer pays nothing for loading data or tracing graphs."""

    def __init__(self, minutes: float, run: Path) -> None:
        self._run = run
        self._budget = 60 * minutes
        self._start = 0.0
        self._seconds = 0.0
        self._steps = 0
        self._tokens = 0

    @property
    def expired(self) -> bool:
        return self._seconds >= self._budget

    def record_step(self, target_tokens: int, loss: float) -> None:
        """Count one update. `target_tokens` includes the end markers but no padding."""
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss} at step {self._steps + 1}; lower the learning rate")
        self._steps += 1
        if self._steps == 1:
            self._start = time.perf_counter()
            return
        before, self._seconds = self._seconds, time.perf_counter() - self._start
        self._tokens += target_tokens
        if self._seconds // _REPORT_SECONDS > before // _REPORT_SECONDS:
            rate = self._tokens / self._seconds
            print(
                f"{self._seconds:.0f} s, step {self._steps}, loss {loss:.3f}, {rate:.0f} tokens/s", flush=True
            )

    def save(self, weights: int) -> None:
        """Write the figures of the run. Call it last: the file marks the training as complete."""
        figures = {
            "weights": weights,
            "seconds": round(self._seconds, 1),
            "steps": self._steps,
            "target_tokens_per_second": round(self._tokens / self._seconds),
        }
        (self._run / "training.json").write_text(json.dumps(figures, indent=2) + "\n")
