"""`translate` and `score`."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from keras_s2s.cli import options
from keras_s2s.cli.output import check_files, is_stream, json_line, opened
from keras_s2s.errors import UserError
from keras_s2s.limits import MAX_DOCUMENT_BYTES

if TYPE_CHECKING:
    from keras_s2s.corpora import ReadOptions
    from keras_s2s.runtime.options import SearchKeywords


@options.command()
@options.path("--input", "source", help="Lines, a document or a PO file.  [default: standard input]")
@options.path("--output", help="[default: standard output]")
@click.option(
    "--format", "form", type=click.Choice(["text", "jsonl"]), help="[default: text; jsonl where needed]"
)
@options.target_lang
@options.encoding
@options.beam
@options.fixed_at_export
@click.option("--n-best", default=1, help="How many different hypotheses to give, as JSON.")
@options.text_rules
@click.option("--coverage-penalty", default=0.0, help="Penalise source tokens that got little attention.")
@click.option("--no-repeat-ngram", default=0, help="No run of this many tokens may occur twice.")
@options.path("--prefix-file", help="How each output must start, one line for each input line.")
@options.path("--glossary", help="Two columns: source phrase, required target phrase.")
@click.option("--sample", is_flag=True, help="Draw each token at random, rather than search.")
@click.option("--temperature", default=1.0, help="Below 1 sharpens the samples' distribution.")
@click.option("--top-k", default=0, help="Sample from this many tokens.")
@click.option("--top-p", default=1.0, help="Sample from the fewest tokens that hold this probability.")
@click.option("--seed", type=int, help="Makes samples repeatable.")
@click.option("--attention", is_flag=True, help="Add attention weights and word alignments, as JSON.")
@options.count("--max-document-bytes", default=MAX_DOCUMENT_BYTES, help="A larger document is refused.")
@options.model
def translate(
    load: options.Loader,
    source: Path | None,
    output: Path | None,
    form: str | None,
    target_lang: str | None,
    encoding: str | None,
    no_split: bool,
    patterns: tuple[str, ...],
    no_protect: bool,
    prefix_file: Path | None,
    glossary: Path | None,
    attention: bool,
    max_document_bytes: int,
    **search: Unpack["SearchKeywords"],
) -> None:
    """Translate lines of text, a Markdown, HTML, SRT, WebVTT or JSON file, or a PO catalogue."""
    from keras_s2s.corpora.files.lines import read_lines, unless_unicode
    from keras_s2s.runtime import Glossary
    from keras_s2s.runtime.files import FileJob
    from keras_s2s.runtime.summary import WarningSummary

    needs_json = "--attention" if attention else "--n-best" if search["n_best"] > 1 else None
    if needs_json and form == "text":
        raise UserError(f"{needs_json} gives more than one line of text can hold; use --format jsonl")
    protect = options.protection(patterns, no_protect)
    from_stdin = source is None or str(source) == "-"
    if from_stdin and sys.stdin is None:
        raise UserError("standard input is closed; give --input")
    # Translating lines or a catalogue in place is allowed.
    check_files([None if from_stdin else source], [])
    check_files([prefix_file, glossary], [output])
    job = None
    # A pipe is lines, as looking ahead in it would wait.
    if source and not from_stdin and source.is_file() and not is_stream(source):
        job = FileJob(
            source, None if output is None or is_stream(output) else output, encoding, max_document_bytes
        )
    for_lines = {
        needs_json: True,
        "--format jsonl": form == "jsonl",
        "--prefix-file": prefix_file,
        "--no-protect": no_protect,
    }
    flag = next((flag for flag, given in for_lines.items() if flag and given), None)
    if flag and job and job.is_whole:
        raise UserError(f"{flag} is for lines of text, and {source} is translated as a whole")
    summary = WarningSummary()
    with opened(output, updates=bool(job and job.updates)) as out:
        translator = load().into(target_lang)
        read = functools.partial(read_lines, max_line_bytes=translator.limits.max_line_bytes)
        languages = translator.info.source_lang, translator.info.target_lang
        terms, split = glossary and Glossary.load(glossary, *languages, encoding), False if no_split else None
        if job and job.is_whole:
            out.write(job.run(translator, glossary=terms, split=split, protect=patterns, **search).content)
            return
        # Unbuffered: a thread that waits inside a buffered reader would hold its lock when Python exits.
        stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if from_stdin else source
        assert stream is not None
        lines = read(stream, name="standard input" if from_stdin else None, encoding=encoding)
        start = read(prefix_file, encoding=unless_unicode(prefix_file, encoding)) if prefix_file else None
        for window in translator.translate_stream(
            lines, prefixes=start, glossary=terms, split=split, protect=protect, attention=attention, **search
        ):
            as_json = needs_json or form == "jsonl"
            out.writelines(
                json_line(one.to_json()) if as_json else f"{one.text}\n".encode() for one in window
            )
            out.flush()
            summary.add(window)
    summary.log()


@options.command()
@options.corpus_option("--pairs", "The pairs to score", required=True)
@options.path("--output", help="[default: standard output]")
@options.reading
@options.model
def score(load: options.Loader, pairs: tuple[str, ...], output: Path | None, reading: "ReadOptions") -> None:
    """Print how likely the model finds each pair, one JSON object a line."""
    from keras_s2s.corpora.direction import from_pairs

    check_files([*map(Path, pairs)], [output])
    with opened(output) as out:
        translator = load()
        corpus = from_pairs(pairs, reading, translator.info)
        out.writelines(json_line(scored.to_json()) for scored in translator.score_stream(corpus))
