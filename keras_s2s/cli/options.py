"""Arguments that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

import click

import keras_s2s
from keras_s2s.artifacts.files import find_model
from keras_s2s.cli.output import messages
from keras_s2s.errors import UserError, naming_flags
from keras_s2s.limits import MAX_LINE_BYTES

Loader: TypeAlias = "functools.partial[keras_s2s.Translator]"  # `Translator.load`, with the `model` options
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path)
_BETWEEN_FILES = "\0"  # which no argument can hold


class Files(click.ParamType):
    """The one or two files of a corpus, for an option that may be repeated."""

    name = "corpus"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        return value.split(_BETWEEN_FILES) if isinstance(value, str) else value


class Command(click.Command):
    """Honours --verbose, and lets a CORPUS option take one file or two."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        corpora = {one.opts[0] for one in options if one.metavar == "CORPUS"}
        # How far before its first file each option stands that may name several corpora.
        repeated = {
            one.opts[0]: one.nargs
            for one in options
            if isinstance(getattr(one.type, "types", [one.type])[-1], Files)
        }
        spread: list[str] = []
        for word in args:
            is_file = not word.startswith("-") and not find_model(word).is_dir()
            # click has no option of varying length, so `--train a b` becomes `--train a --train b`.
            if is_file and len(spread) > 1 and spread[-2] in corpora:
                spread.append(spread[-2])
            elif is_file and any(spread[-1 - nargs : -nargs] == [name] for name, nargs in repeated.items()):
                word = spread.pop() + _BETWEEN_FILES + word
            spread.append(word)
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: click.Context) -> Any:
        flags = {
            flag[2:].replace("-", "_"): flag for param in self.params for flag in param.opts if "--" in flag
        }
        if "set" in flags:  # `train` has this limit only as a setting.
            flags.setdefault("max_line_bytes", "--set data.max_line_bytes")
        with messages(ctx.params.pop("verbose")), naming_flags(flags):
            return super().invoke(ctx)


def command(show_default: bool = False) -> Callable[[Callable[..., Any]], click.Command]:
    verbose = click.option("--verbose", is_flag=True, help="Show TensorFlow's own messages.")
    make = click.command(cls=Command, context_settings={"show_default": show_default or None})
    return lambda function: verbose(make(function))


path = functools.partial(click.option, type=PATH)
count = functools.partial(click.option, type=click.IntRange(1), show_default=True)
device = functools.partial(click.option, "--device", type=click.Choice(["cpu", "gpu"]))


def group(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda done, wrap: wrap(done), reversed(decorators), function)


def gathered(name: str, gather: Callable[[dict[str, Any]], object], options: Decorator) -> Decorator:
    """The command gets the one argument `name`, into which `gather` moves the values of `options`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        return functools.wraps(function)(lambda **values: function(**{name: gather(values)}, **values))

    return group(options, decorate)


def corpus_option(name: str, purpose: str, required: bool = False, several: bool = False) -> Decorator:
    text = f"{purpose}: two aligned files, or one table, JSON Lines, Parquet, TMX, XLIFF, PO or MO file."
    if several:
        return click.option(name, type=Files(), multiple=True, help=f"{text} It may be repeated.")
    return click.option(name, metavar="CORPUS", multiple=True, required=required, help=text)


encoding = click.option("--encoding", help="The files' encoding, if not UTF-8 or UTF-16.")
target_lang = click.option("--target-lang", help="For a model with several target languages, which one.")
max_line_bytes = count("--max-line-bytes", default=MAX_LINE_BYTES, help="Longer lines are refused.")
reading_options = group(
    click.option("--source-lang", help="Language code of the source; it picks the column or side."),
    click.option("--target-lang", help="Language code of the target."),
    encoding,
    click.option("--columns", help="The source and target columns, by number or name: 2,3 or en,fr."),
    click.option("--sheet", help="The sheet to read, in a workbook that has several."),
    click.option(
        "--keep-tags", is_flag=True, help="Keep the inline codes of XLIFF and TMX, as <1> and the like."
    ),
)
tfds = group(
    click.option("--tfds", metavar="NAME", help="A TFDS translation data set, such as multi30k/en-de."),
    path("--data-dir", help="Where TFDS keeps prepared data."),
    path("--manual-dir", help="A folder with the files that TFDS would download."),
)
training = group(
    path("--config", help="A TOML file of settings."),
    click.option(
        "--set", multiple=True, metavar="SECTION.KEY=VALUE", help="Change one setting; may be repeated."
    ),
    click.option("--max-minutes", type=float, help="Wall time for the whole command, added up over resumes."),
    click.option("--max-steps", type=int, help="Stop after this many updates."),
    click.option("--seed", type=int),
    device(help="[default: every GPU that is visible, or else the CPU]"),
)
beam = group(
    click.option(
        "--beam-size", type=int, help="1 is greedy decoding.  [default: the model's own, usually 5]"
    ),
    click.option(
        "--length-penalty",
        type=float,
        help="Rank by log_prob / length**A.  [default: 1; 0 for word-level tasks; an export's own]",
    ),
)
fixed_at_export = group(
    click.option(
        "--max-output-tokens",
        type=int,
        help="Output ends here.  [default: by the source's length, or an export's own]",
    ),
    click.option(
        "--beam-margin",
        type=float,
        help="For speed, drop hypotheses this far behind in log_prob.  [default: none, or an export's own]",
    ),
)
protect = click.option(
    "--protect", "patterns", multiple=True, metavar="REGEX", help="Keep its matches unchanged too."
)
text_rules = group(
    click.option("--no-split", is_flag=True, help="Do not split text into sentences."),
    protect,
    click.option(
        "--no-protect", is_flag=True, help="Give the model placeholders, tags and layout as they are."
    ),
)
max_beam = click.option("--max-beam", default=64, show_default=True, help="A wider beam is refused.")
_model = group(
    click.argument("model", type=PATH),
    click.option("--batch-size", default=32, show_default=True, help="Segments in one batch."),
    click.option("--threads", type=int, help="Batches run side by side.  [default: one a core]"),
    device(help="[default: TensorFlow's choice; cpu for ONNX]"),
    click.option("--max-tokens", type=int, help="A longer segment is cut.  [default: the model's, 256]"),
    max_line_bytes,
    max_beam,
    click.option("--max-terms", default=32, show_default=True, help="Most glossary phrases in one segment."),
)


def _loader(values: dict[str, Any]) -> Loader:
    from keras_s2s.runtime import Limits, Translator

    limits = Limits(**{field.name: values.pop(field.name) for field in fields(Limits)})
    settings = {name: values.pop(name) for name in ("device", "threads", "batch_size")}
    return functools.partial(Translator.load, path=values.pop("model"), limits=limits, **settings)


def _read_options(values: dict[str, Any]) -> "keras_s2s.ReadOptions":
    names = "source_lang", "target_lang", "encoding", "columns", "sheet", "keep_tags"
    chosen = {name: values.pop(name) for name in names}
    return keras_s2s.ReadOptions(**chosen, max_line_bytes=values.get("max_line_bytes", MAX_LINE_BYTES))


# `reading` goes above `model`, as both want --max-line-bytes.
reading = gathered("reading", _read_options, reading_options)
model = gathered("load", _loader, _model)


def protection(patterns: tuple[str, ...], no_protect: bool) -> tuple[str, ...] | bool | None:
    """The value of `protect` that the flags of `text_rules` stand for."""
    if patterns and no_protect:
        raise UserError("--protect cannot go with --no-protect")
    return False if no_protect else patterns or None
