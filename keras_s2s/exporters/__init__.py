"""Exporting a run folder or a model object as a SavedModel or as ONNX."""

import contextlib
import copy
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.lexicon import learn_lexicon
from keras_s2s.artifacts.publishing import check_destination, publish_in_place, publish_version, staging
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.artifacts.trained import ModelFacts, ModelInMemory, Trained
from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.direction import from_argument
from keras_s2s.corpora.memory import Pairs
from keras_s2s.errors import RunError, UserError, named
from keras_s2s.evaluation.references import read_references
from keras_s2s.exporters.fast import Allowed, measured, trial, unmeasured
from keras_s2s.exporters.parity import check_parity
from keras_s2s.exporters.text_graph.automata import Automaton, with_its_flags
from keras_s2s.keras_backend import require_tensorflow_backend
from keras_s2s.runtime import Limits, SearchOptions
from keras_s2s.runtime.options import default_length_penalty
from keras_s2s.runtime.translator import Protect, what_to_protect
from keras_s2s.text.directions import direction_into
from keras_s2s.tokenizer.pieces import Tokenizer

logger = logging.getLogger(__name__)

FORMATS = ("savedmodel", "onnx")
_LEXICON_PAIRS = 200_000


def export(
    run: str | os.PathLike[str] | Any,
    *,
    format: str,
    output: str | os.PathLike[str],
    beam_size: int | None = None,
    n_best: int | None = None,
    length_penalty: float | None = None,
    max_output_tokens: int | None = None,
    beam_margin: float | None = None,
    fast: bool = False,
    valid: Pairs | None = None,
    int8: bool = False,
    shortlist: bool = False,
    split: bool = True,
    protect: Protect = None,
    max_beam: int = Limits.max_beam,
    tokenizer: Tokenizer | None = None,
    pairs: Any = None,
    **facts: Unpack[ModelFacts],
) -> Path:
    """Write an export, check it against the Keras model, and only then put it in place. Returns its folder.

    Args:
        run: The run folder that `train` wrote, or a model object such as `Translator.from_model` takes.
        format: "savedmodel" or "onnx".
        output: A SavedModel becomes the next numbered version in this folder. An ONNX export becomes the
            folder itself, which must be new, empty or an earlier export.
        beam_size: Hypotheses that the search keeps; by default the run's `model.beam_size`, or 5.
        n_best: Hypotheses that it returns; the whole beam by default.
        length_penalty: They are ranked by `log_prob / length**length_penalty`; by default 1, or 0 for a
            word-level task.
        max_output_tokens: Where output is ended; by default this follows from the source's length.
        beam_margin: For speed, drop hypotheses whose log-probability is this far behind the best.
        fast: Choose the next two settings and `beam_margin`, for speed at little cost in quality.
        valid: Pairs on which `fast` measures its choices, in any form that `evaluate` takes.
        int8: For ONNX, store and multiply the large matrices as 8-bit integers.
        shortlist: Choose each output from the pieces that go with its source.
        split: Whether the export translates sentence by sentence.
        protect: Whether it keeps spans and layout, or further patterns, as for `Translator.translate`.
        max_beam: A wider beam is refused.
        tokenizer: For a model object, the one that it was trained with.
        pairs: For a model object, its training pairs, from which a shortlist is learned.
        facts: For a model object, `like`, `source_lang`, `target_lang`, `max_tokens` and `length_ratio`, as
            for `Translator.from_model`. For a run with several targets, `target_lang` makes an export for
            just that one.

    Example:
        >>> export("runs/a", format="onnx", output="exports/b")
        PosixPath('exports/b')
    """
    if format not in FORMATS:
        raise UserError(f"{named('format')} must be savedmodel or onnx, not {format!r}")
    if format != "onnx" and int8:
        raise UserError(f"a SavedModel cannot honour {named('int8')}; use {named('format', 'onnx')}")
    if valid is not None and not fast:
        raise UserError(f"{named('valid')} has no effect without {named('fast')}")
    slots = 1 if n_best is None else n_best
    asked = SearchOptions(
        beam_size, slots, length_penalty, max_output_tokens=max_output_tokens, beam_margin=beam_margin
    )
    if unknown := facts.keys() - ModelFacts.__annotations__:
        raise TypeError(f"export() got an unexpected keyword argument {min(unknown)!r}")
    run = RunFolder(run) if isinstance(run, str | os.PathLike) else run
    if isinstance(run, RunFolder) and (language := facts.pop("target_lang", None)):
        run = copy.copy(run)
        run.manifest = run.manifest.model_copy(update=vars(direction_into(run, language)))
    if not isinstance(run, RunFolder):
        run = ModelInMemory.of(run, cast(Tokenizer, tokenizer), **facts)
    search = asked.completed(
        run.beam_size, default_length_penalty(run.conventions), Limits(max_beam=max_beam)
    )
    assert search.beam_size is not None and search.length_penalty is not None
    settings = search.beam_size, n_best or search.beam_size, float(search.length_penalty)
    protects, patterns = what_to_protect(protect, run.conventions, run.path)
    own = tuple(map(with_its_flags, patterns))
    Automaton([*own, "."])  # This refuses a pattern that no graph can hold, before any time is spent.
    options = ExportOptions(*settings, int8, shortlist, max_output_tokens, beam_margin, split, protects, own)
    if isinstance(run, RunFolder):
        for name, value in {"tokenizer": tokenizer, "pairs": pairs, **facts}.items():
            if value is not None:
                raise UserError(f"{named(name)} is for a model object; a run folder has its own record")
        run.load_weights()
        run.load_lexicon()
    references = None if valid is None else read_references(valid, ReadOptions(), run)
    check_destination(Path(output), format)
    require_tensorflow_backend()
    if format == "onnx":
        from keras_s2s.exporters.onnx import write_onnx as write
    else:
        from keras_s2s.exporters.saved_model import write_saved_model as write
    with _exportable(run, pairs, options) if isinstance(run, ModelInMemory) else contextlib.nullcontext():
        if fast:
            is_stock = not isinstance(run, ModelInMemory) or run.load_model() is run.model
            allowed = Allowed(
                int8=is_stock and format == "onnx",
                shortlist=is_stock and run.load_lexicon() is not None,
                # A margin leaves few alternatives.
                margin=beam_margin is None and slots == 1 and options.beam_size > 1,
            )
            options = (
                measured(options, allowed, partial(trial, run, write, references))
                if references
                else unmeasured(options, allowed, run.load_tokenizer().size)
            )
        return _write_and_check(run, format, Path(output), options, write)


def _write_and_check(
    run: Trained, format: str, output: Path, options: ExportOptions, write: Callable[..., None]
) -> Path:
    import tensorflow as tf

    with staging(output.resolve().parent if format == "onnx" else output) as staged:
        try:
            write(run, staged, options)
            logger.info("comparing the export with the Keras model")
            check_parity(run, staged, options)
            if format == "savedmodel":
                return publish_version(staged, output)
            check_destination(output, format)  # Files may have been put there meanwhile.
            publish_in_place(staged, output.resolve())
            return output
        except (OSError, tf.errors.ResourceExhaustedError) as error:
            raise RunError(f"cannot write the export to {output}: {error}") from error


@contextlib.contextmanager
def _exportable(trained: ModelInMemory, pairs: Any, options: ExportOptions) -> Iterator[None]:
    """Within this, the model computes in float32, whatever precision it trains in."""
    model = trained.model
    if (options.int8 or options.shortlist) and trained.load_model() is not model:
        raise UserError(
            f"{named('int8' if options.int8 else 'shortlist')} needs a Seq2Seq; a model with its own "
            "`encode` or `step` is exported exactly"
        )
    if pairs is not None:
        corpus = from_argument(pairs, named("pairs"), ReadOptions(), trained)
        lexicon = _lexicon(corpus, trained.tokenizer)
        trained.load_lexicon = lambda: lexicon
    if options.shortlist and trained.load_lexicon() is None:
        raise UserError(
            f"{named('shortlist')} is learned from the training pairs; give them as {named('pairs')}"
        )
    if narrow := {weight.dtype for weight in model.weights if "float" in weight.dtype} - {"float32"}:
        raise UserError(f"an export needs float32 weights, as a mixed policy has, not {min(narrow)}")
    policies = [(layer, layer.dtype_policy) for layer in model._flatten_layers()]
    try:
        for layer, policy in policies:
            if policy.compute_dtype != policy.variable_dtype:
                layer.dtype_policy = "float32"
        yield
    finally:
        for layer, policy in policies:
            layer.dtype_policy = policy


def _lexicon(pairs: Iterable[tuple[str, str]], tokenizer: Tokenizer) -> np.ndarray:
    sample = [pair for pair in islice(pairs, _LEXICON_PAIRS) if all(pair)]
    if not sample:
        raise UserError(f"{named('pairs')} holds no pair with text on both sides")
    sources, targets = map(tokenizer.encode, zip(*sample, strict=True))
    return learn_lexicon(sources, targets, tokenizer.size)
