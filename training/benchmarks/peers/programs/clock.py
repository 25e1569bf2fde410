"""A training budget in wall time, and the learning rate that follows it."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path

_WARM_UP_STEPS = 300
_REPORT_SECONDS = 30
_CURVE_POINTS = 4


class TrainingClock:
    """Counts from the end of the first step, so a peer pays nothing for loading data or tracing graphs.

    For the learning curve it stops now and then, and has `save_weights` fill a folder of `snapshots`.
    """

    def __init__(
        self, minutes: float, run: Path, save_weights: Callable[[Path], object] | None = None
    ) -> None:
        self.snapshots: dict[Path, float] = {}  # with the minutes trained
        self._run = run
        self._save_weights = save_weights
        self._budget = 60 * minutes
        self._start = 0.0
        self._seconds = 0.0
        self._warm_at = 0.0
        self._steps = 0
        self._tokens = 0

    @property
    def expired(self) -> bool:
        return self._seconds >= self._budget

    def learning_rate(self, peak: float) -> float:
        """Rise linearly to `peak`, then fall along a cosine that ends with the budget on any machine."""
        if self._steps < _WARM_UP_STEPS:
            self._warm_at = self._seconds
            return peak * self._steps / _WARM_UP_STEPS
        decay = (self._seconds - self._warm_at) / (self._budget - self._warm_at)
        return peak * (1 + math.cos(math.pi * decay)) / 2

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
        is_due = _CURVE_POINTS * self._seconds / self._budget >= len(self.snapshots) + 1
        if is_due and self._save_weights and not self.expired:
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        folder = self._run / f"snapshot-{len(self.snapshots) + 1}"
        folder.mkdir(exist_ok=True)
        self._save_weights(folder)
        self.snapshots[folder] = round(self._seconds / 60, 2)
        self._start = time.perf_counter() - self._seconds

    def save(self, weights: int) -> None:
        """Write the figures of the run. Call it last: the file marks the training as complete."""
        figures = {
            "weights": weights,
            "seconds": round(self._seconds, 1),
            "steps": self._steps,
            "target_tokens_per_second": round(self._tokens / self._seconds),
            "snapshots": {folder.name: minutes for folder, minutes in self.snapshots.items()},
        }
        (self._run / "training.json").write_text(json.dumps(figures, indent=2) + "\n")
