"""`demo`, `corpus`, `train`, `teach`, `ensemble`, `distill` and `export`."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import keras_s2s
from keras_s2s.cli import options
from keras_s2s.cli.output import check_files, json_line, opened

if TYPE_CHECKING:
    from keras_s2s.corpora import ReadOptions

# --max-minutes counts from here, before TensorFlow is imported.
_STARTED_AT = time.monotonic()


@options.command()
@options.path("--output", default="demo", show_default=True)
@options.device(help="Where to train and to run all three.  [default: as for train and translate]")
def demo(output: Path, device: str | None) -> None:
    """Train on English-to-French number words, export both formats, and compare and time them."""
    from keras_s2s.demo import run_demo

    for line in run_demo(output, device):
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
@options.corpus_option("--train", "Training pairs", several=True)
@options.corpus_option("--valid", "Validation pairs, held out from training if not given", several=True)
@click.option("--both-ways", is_flag=True, help="Also learn to translate the targets into the sources.")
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
def train(output: Path, **arguments: Any) -> int:
    """Train a model. The same command resumes an interrupted run."""
    _set_threads(output, arguments)
    for name in ("train", "valid"):
        arguments[name] = [[*map(Path, files)] for files in arguments[name]]
    result = keras_s2s.train(output, started_at=_STARTED_AT, **arguments)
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


@options.command()
@click.argument("model", type=options.PATH, required=False)
@click.option("--command", help="In place of MODEL, a shell command that reads lines and writes as many.")
@options.path("--input", "source", required=True, help="Plain text, one sentence a line.")
@options.path("--output", required=True, metavar="PAIRS.tsv", help="The table to make or go on with.")
@click.option("--backward", is_flag=True, help="Make the translations the sources, for back-translation.")
@click.option("--source-lang", help="The input's language, for the header.  [default: the model's]")
@click.option("--target-lang", help="The language that the teacher translates into.")
@options.encoding
@click.option("--max-minutes", type=float, help="Stop after this long; the same command goes on.")
@click.option(
    "--keep", multiple=True, metavar="FAULT", help="Keep the pairs with this fault, such as number."
)
@click.option("--beam-size", type=int, help="1 is greedy decoding.  [default: the model's own]")
@options.device(help="[default: TensorFlow's choice; cpu for ONNX]")
def teach(
    model: Path | None, command: str | None, source: Path, encoding: str | None, **arguments: Any
) -> None:
    """Turn plain text into pairs, with the translations of MODEL or of a command."""
    from keras_s2s.corpora.files.lines import read_lines
    from keras_s2s.teaching import Command

    if bool(model) == bool(command):
        raise keras_s2s.UserError("give the teacher as either MODEL or --command")
    check_files([source], [arguments["output"]])
    keras_s2s.teach(model or Command(command or ""), read_lines(source, encoding=encoding), **arguments)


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
@options.target_lang
@options.beam
@options.fixed_at_export
@click.option("--n-best", type=int, help="How many hypotheses it returns.  [default: the whole beam]")
@click.option("--fast", is_flag=True, help="Choose --int8, --shortlist and --beam-margin for speed.")
@options.corpus_option("--valid", "Pairs on which --fast measures speed and score")
@click.option("--int8", is_flag=True, help="ONNX only: smaller and faster, and not exactly Keras's output.")
@click.option("--shortlist", is_flag=True, help="Faster, from a vocabulary cut for each sentence.")
@options.text_rules
@options.max_beam
def export(run: Path, no_split: bool, patterns: tuple[str, ...], no_protect: bool, **arguments: Any) -> None:
    """Export a run folder, check the export against it, and print where it is."""
    protect, arguments["valid"] = options.protection(patterns, no_protect), arguments["valid"] or None
    click.echo(keras_s2s.export(run, split=not no_split, protect=protect, **arguments))
