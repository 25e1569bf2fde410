"""Show progress: a bar on a terminal or in a notebook, plain lines elsewhere, and curves for TensorBoard."""

import contextlib
import datetime
import logging
import statistics
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from keras_s2s.trainer.state import RunState, Validation

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_POINTS = 2.0
_SECONDS_BETWEEN_LINES = 30.0
_FEWEST_PACES, _MOST_PACES = 12, 60
_NOTEBOOK_CELLS = 20


class TimeLeft:
    """From the median of the recent pace, which the pauses to compile do not move."""

    def __init__(self, progress: float) -> None:
        self._progress = progress
        self._paces: deque[float] = deque(maxlen=_MOST_PACES)

    def after(self, seconds: float, progress: float) -> datetime.timedelta | None:
        """Count the `seconds` it took to reach `progress`. None while it is too early to tell."""
        if progress > self._progress:
            self._paces.append(seconds / (progress - self._progress))
        self._progress = progress
        if len(self._paces) < _FEWEST_PACES:
            return None
        return datetime.timedelta(seconds=round(statistics.median(self._paces) * (1 - progress)))


class NotebookBar:
    """One line of standard output that is written over, as Keras's is. rich's bar would need ipywidgets."""

    def __init__(self) -> None:
        self._width = 0

    def show(self, progress: float, text: str) -> None:
        line = f"{'━' * round(_NOTEBOOK_CELLS * progress):┄<{_NOTEBOOK_CELLS}} {progress:4.0%} {text}"
        print(f"\r{line:<{self._width}}", end="", flush=True)
        self._width = len(line)

    def end_line(self) -> None:
        if self._width:
            print(flush=True)
        self._width = 0


class Reporter:
    def __init__(self, log_folder: Path, state: RunState, corpus_tokens: float, shown: bool = True) -> None:
        self._log_folder, self._shown = log_folder, shown
        self._state, self._corpus_tokens = state, corpus_tokens
        self._writer: tf.summary.SummaryWriter | None = None
        self._curves_failed = False
        console = Console(file=sys.stderr)
        self._notebook = NotebookBar() if shown and console.is_jupyter else None
        self._terminal = shown and sys.stderr.isatty() and not self._notebook
        self._bar = Progress(
            BarColumn(bar_width=12),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=not self._terminal,
            refresh_per_second=1,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("starting", total=1.0)
        self._last_point = self._last_line = time.monotonic()
        self._time_left = TimeLeft(state.progress)
        self._loss = self._tokens = self._seconds = 0.0  # sums since the last point

    def __enter__(self) -> "Reporter":
        self._bar.start()
        if self._notebook:
            self._notebook.show(self._state.progress, "starting")
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()
        if self._writer:
            with contextlib.suppress(tf.errors.OpError):
                self._writer.close()

    def update(self, loss: float, tokens: float, seconds: float, learning_rate: float, norm: float) -> None:
        """Count one update. `loss` is the sum over its tokens."""
        self._loss += loss
        self._tokens += tokens
        self._seconds += seconds
        state, now = self._state, time.monotonic()
        if not self._shown or (now - self._last_point < _SECONDS_BETWEEN_POINTS and state.progress < 1):
            return
        loss, speed = self._loss / self._tokens, self._tokens / self._seconds
        left = self._time_left.after(now - self._last_point, state.progress)
        self._last_point, self._loss, self._tokens, self._seconds = now, 0.0, 0.0, 0.0
        self._plot(
            "train", loss=loss, tokens_per_second=speed, learning_rate=learning_rate, gradient_norm=norm
        )
        epoch = state.tokens / self._corpus_tokens
        text = f"step {state.step}, epoch {epoch:.1f}, loss {loss:.2f}, {speed:,.0f} tokens/s"
        text += f", {left} left" if left else ""
        self._bar.update(self._task, completed=state.progress, description=text)
        if self._notebook:
            self._notebook.show(state.progress, text)
        elif not self._terminal and (now - self._last_line >= _SECONDS_BETWEEN_LINES or state.progress >= 1):
            self._last_line = now
            logger.info("%3.0f%% %s", 100 * state.progress, text)

    def validated(self, result: Validation, kept: bool) -> None:
        self._plot("valid", **result.scores())
        for target, scores in (result.directions or {}).items():
            self._plot(f"valid/{target}", **scores)
        text = f"validation at step {result.step}: {result.describe()}{' (kept)' if kept else ''}"
        if self._notebook:  # where messages are not shown unless the user asks for them
            self._notebook.show(self._state.progress, text)
        with self.paused():
            logger.info("%s", text)
            for name, scores in (result.also_valid or {}).items():
                self._plot(f"also_valid/{name}", **scores)
                line = f"  on {name}: loss {scores['loss']:.3f}, greedy BLEU {scores['bleu']:.1f}"
                if (before := scores.get("parent_bleu")) is not None:
                    line += f" ({scores['bleu'] - before:+.1f} from the parent's {before:.1f})"
                logger.info("%s", line)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Take the bar off the screen, so that a message does not land in the middle of it."""
        self._clear()
        yield
        self._bar.start()

    def _clear(self) -> None:
        if self._terminal:
            self._bar.stop()
        if self._notebook:
            self._notebook.end_line()

    def _plot(self, group: str, **values: float) -> None:
        if self._curves_failed:
            return
        try:
            self._writer = self._writer or tf.summary.create_file_writer(str(self._log_folder.absolute()))
            with self._writer.as_default(self._state.step):
                for name, value in values.items():
                    tf.summary.scalar(f"{group}/{name}", value)
            self._writer.flush()
        except tf.errors.OpError:
            self._curves_failed = True
            logger.warning("cannot write TensorBoard's curves in %s; training goes on", self._log_folder)
