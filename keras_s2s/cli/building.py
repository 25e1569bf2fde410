"""`demo`, `corpus`, `train`, `ensemble`, `distill` and `export`."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import keras_s2s
from keras_s2s.cli import options
from keras_s2s.cli.output import json_line, opened

if TYPE_CHECKING:
    from keras_s2s.corpora import ReadOptions

# --max-minutes counts from here, before TensorFlow is imported.
_STARTED_AT = time.monotonic()


@options.command()
@options.path("--output", default="demo", show_default=True)
def demo(output: Path) -> None:
    """Train on English-to-French number words, export both formats, and compare them."""
    from keras_s2s.demo import run_demo

    for line in run_demo(output):
        click.echo(line)


@options.command()
@click.argument("files", metavar="CORPUS", nargs=-1, required=True)
@click.option("--dump", is_flag=True, help="Print the pairs that training would use, one JSON pair a line.")
@click.option("--set", "settings", multiple=True, metavar="data.KEY=VALUE", help="Change a cleaning limit.")
@options.reading
@options.max_line_bytes
def corpus(
    files: tuple[str, ...], dump: bool, settings: tuple[str, ...], reading: "ReadOptions", max_line_bytes: int
) -> None:
    """Report what is read from a corpus, what training would drop, and why."""
    from keras_s2s.config import load_config
    from keras_s2s.corpora.cleaning import Cleaner, describe

    data = load_config(None, settings).data
    if "max_line_bytes" in data.model_fields_set:
        max_line_bytes = data.max_line_bytes
    cleaner = Cleaner(data.max_characters, data.max_length_ratio)
    pairs = keras_s2s.open_corpus(files, replace(reading, max_line_bytes=max_line_bytes))
    with opened(None) as out:
        if dump:
            out.writelines(map(json_line, cleaner.clean(pairs, pairs.name)))
        else:
            out.write(f"{describe(pairs, cleaner).rstrip()}\n".encode())


@options.command()
@options.path("--output", required=True, metavar="RUN", help="The run folder to make or resume.")
@options.corpus_option("--train", "Training pairs")
@options.corpus_option("--valid", "Validation pairs, held out from training if not given")
@click.option(
    "--mix",
    type=(float, options.Files()),
    multiple=True,
    metavar="SHARE CORPUS",
    help="Draw this share of the training tokens, such as 0.5, from another corpus; may be repeated.",
)
@click.option(
    "--also-valid", type=options.Files(), multiple=True, help="Report scores on this too; may be repeated."
)
@options.tfds
@options.reading_options
@options.training
@options.path("--init-from", metavar="RUN", help="Start from this run's tokenizer and weights.")
def train(output: Path, train: tuple[str, ...], valid: tuple[str, ...], **arguments: Any) -> int:
    """Train a model. The same command resumes an interrupted run."""
    _set_threads(output, arguments)
    result = keras_s2s.train(
        output, train=train or None, valid=valid or None, started_at=_STARTED_AT, **arguments
    )
    return _status(result.stopped_by)


@options.command()
@click.argument("run", type=options.PATH)
@options.path("--output", required=True, metavar="RUN2", help="The student's run folder.")
@options.corpus_option("--train", "The pairs whose sources the teacher translates", required=True)
@options.corpus_option("--valid", "Validation pairs, held out from those if not given")
@options.reading
@options.training
def distill(run: Path, output: Path, valid: tuple[str, ...], **arguments: Any) -> int:
    """Train a smaller model for greedy search, on the translations of the teacher RUN."""
    _set_threads(output, arguments)
    result = keras_s2s.distill(run, output=output, valid=valid or None, **arguments)
    return _status(result.stopped_by)


def _set_threads(output: Path, arguments: dict[str, Any]) -> None:
    """Only a command may: a Python caller's process has other work to do."""
    from keras_s2s.config import load_config
    from keras_s2s.trainer.planning.hardware import keep_operations_whole

    if "tensorflow" in sys.modules:  # The command is running inside such a caller.
        return
    config = load_config(arguments["config"], arguments["set"])
    # The file may be a pipe, which can be read only once.
    arguments["config"], training = config.settings(only_given=True), config.training
    if keras_s2s.RunFolder.is_run(output):
        stored = keras_s2s.RunFolder(output).config.training
        training = stored.model_copy(update=training.model_dump(exclude_unset=True))
    keep_operations_whole(training)


def _status(signal: int | None) -> int:
    """The shell's convention for a signal, so that `train && export` does not export half a run."""
    return 128 + signal if signal else 0


@options.command()
@click.argument("runs", metavar="RUN RUN...", type=options.PATH, nargs=-1, required=True)
@options.path("--output", required=True, metavar="DIR")
def ensemble(runs: tuple[Path, ...], output: Path) -> None:
    """Join runs that share a tokenizer into one model, and print where it is."""
    click.echo(keras_s2s.ensemble(runs, output=output))


@options.command()
@click.argument("run", type=options.PATH)
@click.option("--format", type=click.Choice(["savedmodel", "onnx"]), required=True)
@options.path("--output", required=True, metavar="DIR")
@options.beam
@options.fixed_at_export
@click.option("--n-best", type=int, help="How many hypotheses it returns.  [default: the whole beam]")
@click.option("--int8", is_flag=True, help="ONNX only: smaller and faster, and not exactly Keras's output.")
@click.option(
    "--shortlist", is_flag=True, help="ONNX only: faster still, from a vocabulary cut for each sentence."
)
@options.text_rules
@options.max_beam
def export(run: Path, no_split: bool, patterns: tuple[str, ...], no_protect: bool, **arguments: Any) -> None:
    """Export a run folder, check the export against it, and print where it is."""
    protect = options.protection(patterns, no_protect)
    click.echo(keras_s2s.export(run, split=not no_split, protect=protect, **arguments))
