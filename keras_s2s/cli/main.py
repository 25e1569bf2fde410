"""The `keras-s2s` command."""

import os
import signal
import sys
from collections.abc import Sequence

import click

from keras_s2s.cli.building import corpus, demo, distill, ensemble, export, teach, train
from keras_s2s.cli.evaluating import evaluate, plot
from keras_s2s.cli.serving import serve
from keras_s2s.cli.translating import score, translate
from keras_s2s.errors import RunError, UserError, needs_full_install
from keras_s2s.version import __version__


@click.group(
    commands=[demo, corpus, train, teach, ensemble, distill, translate, score, evaluate, plot, export, serve]
)
@click.version_option(__version__, prog_name="keras-s2s")
def cli() -> None:
    """From parallel text to a deployed sequence-to-sequence model.

    MODEL is a run folder, an ensemble, a SavedModel or an ONNX folder. Or it is en-fr, the English-to-French
    model that comes with the package, which also serves as a RUN.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Its exit status is 2 for a user's mistake, and 1 for work that could not be finished."""
    try:
        return (
            cli.main(arguments, "keras-s2s", standalone_mode=False, help_option_names=["-h", "--help"]) or 0
        )
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), 2)
    except UserError as error:
        return _fail(str(error), 2)
    except (RunError, OSError) as error:
        return _fail(str(error), 1)
    except ModuleNotFoundError as error:
        return _fail(needs_full_install(error), 2)
    except click.Abort:
        return 128 + signal.SIGINT


def main() -> None:
    # Leave by an exception, so that half-written files are cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # NumPy does no heavy work here, and its idle threads would only take memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.exit(run())


def _fail(message: str, status: int) -> int:
    print(f"error: {' '.join(message.split())}", file=sys.stderr)
    return status
