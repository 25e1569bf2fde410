"""Standard error: our messages, and not TensorFlow's."""

import contextlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import click


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        return f"warning: {message}" if record.levelno >= logging.WARNING else message


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, as a progress bar swaps the stream to keep messages above itself.
        # Unless that is a terminal, click drops colour codes, which the errors of Keras have.
        click.echo(self.format(record), sys.stderr)


@contextlib.contextmanager
def messages(verbose: bool) -> Iterator[None]:
    """Show the package's log messages. Unless `verbose`, other libraries' go nowhere."""
    logger, handler = logging.getLogger("keras_s2s"), _Handler()
    handler.setFormatter(_Formatter())
    with contextlib.ExitStack() as undo:
        undo.callback(logger.setLevel, logger.level)
        undo.callback(setattr, logger, "propagate", logger.propagate)
        undo.callback(logger.removeHandler, handler)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        if not verbose:
            undo.enter_context(_other_libraries_silenced())
        yield


@contextlib.contextmanager
def _other_libraries_silenced() -> Iterator[None]:
    with warnings.catch_warnings(), contextlib.ExitStack() as undo:
        warnings.simplefilter("ignore")
        for name in ("tensorflow", "absl", "tf2onnx", "onnx_ir", "matplotlib", "sacrebleu"):
            drop = logging.Filter("keras_s2s")
            logging.getLogger(name).addFilter(drop)
            undo.callback(logging.getLogger(name).removeFilter, drop)
        if sys.stderr is sys.__stderr__:
            # No setting silences all of TensorFlow's C++, so its descriptor is shut and Python gets a copy.
            stderr = undo.enter_context(os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace"))
            undo.callback(os.dup2, stderr.fileno(), 2)
            undo.enter_context(contextlib.redirect_stderr(stderr))
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), 2)
        yield
