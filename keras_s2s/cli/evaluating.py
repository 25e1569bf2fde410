"""`evaluate` and `plot`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import click

import keras_s2s
from keras_s2s.cli import options
from keras_s2s.cli.output import check_files, json_line, opened
from keras_s2s.errors import UserError

if TYPE_CHECKING:
    from keras_s2s.runtime.options import SearchKeywords


@options.command()
@options.corpus_option("--test", "The test set, perhaps followed by further files of references")
@options.tfds
@click.option("--split", help="The TFDS split.  [default: test]")
@options.reading
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.path("--report", metavar="FILE.html", help="Also write a page that explains them.")
@options.path("--translations", help="Also write the translations, one a line.")
@options.path("--compare", metavar="OTHER_MODEL", help="Test whether it differs from this model.")
@click.option(
    "--tokenize",
    metavar="NAME",
    help="BLEU's tokeniser: 13a, intl, zh, char, none, ja-mecab or ko-mecab.  [default: by script]",
)
@options.beam
@options.fixed_at_export
@click.option("--coverage-penalty", default=0.0, help="Penalise source tokens that got little attention.")
@click.option("--no-repeat-ngram", default=0, help="No run of this many tokens may occur twice.")
@options.path("--glossary", help="Two columns: source phrase, required target phrase.")
@options.model
def evaluate(
    load: options.Loader,
    reading: "keras_s2s.ReadOptions",
    test: tuple[str, ...],
    tfds: str | None,
    as_json: bool,
    report: Path | None,
    translations: Path | None,
    glossary: Path | None,
    compare: Path | None,
    **arguments: Any,
) -> None:
    """Translate a test set, and print BLEU, chrF, exact match, error rates and perplexity."""
    from keras_s2s.corpora import direction
    from keras_s2s.evaluation import summary
    from keras_s2s.evaluation.references import read_references
    from keras_s2s.evaluation.report import render_report
    from keras_s2s.runtime import Glossary

    split, folders = arguments.pop("split"), {key: arguments.pop(key) for key in ("data_dir", "manual_dir")}
    if bool(test) == bool(tfds):
        raise UserError("give the test set as either --test or --tfds")
    if test and (split or any(folders.values())):
        raise UserError("--split, --data-dir and --manual-dir are only for --tfds")
    if tfds and reading.columns:
        raise UserError("--columns is only for --test; choose with --source-lang and --target-lang")
    if "-" in (str(report), str(translations)):
        raise UserError("standard output is for the metrics; give --report and --translations a file")
    check_files(inputs=[*map(Path, test), glossary], outputs=[report, translations])

    with contextlib.ExitStack() as files:
        page, lines = (path and files.enter_context(opened(path)) for path in (report, translations))
        other = load(path=compare) if compare else None
        translator = load()
        info = translator.info
        given = direction.from_tfds(tfds, split or "test", reading, info, **folders) if tfds else test
        pairs = read_references(given, reading, info)
        info = translator.for_corpus(pairs.corpus).info
        terms = glossary and Glossary.load(glossary, info.source_lang, info.target_lang, reading.encoding)
        result = keras_s2s.evaluate(translator, pairs, glossary=terms, compare=other, **arguments)
        if lines:
            lines.writelines(f"{output}\n".encode() for output in result.outputs)
        if page:
            page.write(render_report(translator, result))
    with opened(None) as out:
        out.write(json_line(result.to_json()) if as_json else f"{summary.as_text(result)}\n".encode())


@options.command()
@click.option("--text", required=True, help="What to translate.")
@options.path("--output", required=True, metavar="FILE.png", help="A PNG, SVG or PDF file.")
@options.target_lang
@options.beam
@click.option("--no-split", is_flag=True, help="Do not split the text into sentences.")
@options.model
def plot(
    load: options.Loader,
    text: str,
    output: Path,
    target_lang: str | None,
    no_split: bool,
    **search: Unpack["SearchKeywords"],
) -> None:
    """Print the translation of a text, and draw its attention as a heat map."""
    from keras_s2s.evaluation.attention_plot import format_of, render_attention

    file_format = format_of(output)
    with opened(output) as picture:
        split = False if no_split else None
        [found] = load().into(target_lang).translate_detailed([text], split=split, attention=True, **search)
        picture.write(render_attention(found.hypotheses[0].attention, file_format))
    with opened(None) as out:
        out.write(f"{found.text}\n".encode())
