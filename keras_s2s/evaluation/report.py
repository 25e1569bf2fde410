"""One HTML page that needs no other file, no network and no script."""

import base64
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_s2s.artifacts.files import replacing
from keras_s2s.evaluation import analysis, summary
from keras_s2s.evaluation.analysis import Comparison, Example
from keras_s2s.evaluation.attention_plot import LabelledMap
from keras_s2s.evaluation.evaluator import Evaluation
from keras_s2s.evaluation.metrics import RESAMPLES, SEED
from keras_s2s.runtime import Translation, Translator
from keras_s2s.text.sides import SENTENCES
from keras_s2s.version import __version__

WORST_EXAMPLES = 10
LEADS_OF_EACH_MODEL = 5
# Fainter cells cannot be seen, and leaving them out keeps a long sentence's map small.
_FAINTEST_WEIGHT = 0.02
# Every system has fonts for the alphabets before this point: Latin, Greek and Cyrillic.
_FIRST_UNCOMMON_LETTER = "\u0530"


def write_report(translator: Translator, evaluation: Evaluation, path: str | os.PathLike[str]) -> None:
    """Write an HTML page of the metrics, their charts and the worst translations.

    Args:
        translator: The model that was evaluated. It is run again, for greedy output and attention.
        evaluation: From `evaluate`, with that translator. If it compared two models, so does the page.
        path: The file to write.

    Example:
        >>> from keras_s2s import Translator
        >>> from keras_s2s.evaluation import evaluate
        >>> translator = Translator.load("exports/a")
        >>> result = evaluate(translator, [("the cat sees a dog.", "le chat voit un chien.")])
        >>> write_report(translator, result, "report.html")
    """
    with replacing(Path(path)) as file:
        file.write(render_report(translator, evaluation))


def render_report(translator: Translator, evaluation: Evaluation) -> bytes:
    import jinja2

    from keras_s2s.evaluation import charts, drawing

    bands = analysis.quality_by_length(
        evaluation, list(map(len, translator.tokenizer.encode(evaluation.sources)))
    )
    comparison = analysis.compare_searches(translator, evaluation)
    free_running = _free_running(translator, evaluation, comparison)
    accuracy = analysis.accuracy_by_position(
        evaluation.scores, [_ids(translator, one) for one in free_running]
    )
    examples = analysis.worst_examples(translator, evaluation, WORST_EXAMPLES)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": format, "svg_address": _svg_address, "cells": _cells}
    page = environment.get_template("report.html").render(
        version=__version__,
        model=translator.info,
        evaluation=evaluation,
        conditions=summary.conditions(evaluation),
        figures=summary.figures(evaluation),
        resamples=RESAMPLES,
        seed=SEED,
        bands=bands,
        length_chart=charts.length_chart(bands),
        comparison=comparison,
        accuracy=accuracy,
        exposure_chart=charts.exposure_chart(accuracy),
        least_share=charts.LEAST_SHARE,
        examples=examples,
        fonts=drawing.fonts_to_install(_uncommon_letters(examples)),
        confusions=evaluation.confusions() if evaluation.side != SENTENCES else [],
        rivalry=_rivalry(evaluation),
    )
    # A file name may hold bytes that are not text.
    return page.encode(errors="replace")


def _rivalry(evaluation: Evaluation) -> dict[str, Any] | None:
    if not (other := evaluation.other):
        return None
    return {
        "conditions": summary.conditions(other),
        "verdict": summary.verdict(evaluation),
        "figures": summary.compared(evaluation),
        "differing": sum(map(str.__ne__, evaluation.outputs, other.outputs)),
        "leads": analysis.greatest_leads(evaluation, other, LEADS_OF_EACH_MODEL),
        "lags": analysis.greatest_leads(other, evaluation, LEADS_OF_EACH_MODEL),
    }


def _free_running(
    translator: Translator, evaluation: Evaluation, comparison: Comparison | None
) -> list[Translation]:
    """Plain greedy output makes the same choice as teacher forcing, so only the history differs."""
    steered = any(evaluation.search[name] for name in ("glossary", "no_repeat_ngram"))
    if not steered:
        return comparison.greedy.translations if comparison else evaluation.translations
    beam_size = None if analysis.has_fixed_beam(translator) else 1
    return translator.translate_detailed(evaluation.sources, split=False, beam_size=beam_size)


def _ids(translator: Translator, translation: Translation) -> list[int]:
    """As the references have them: with their spans and their case, which the search may not have seen."""
    ids, tokenizer = translation.hypotheses[0].ids, translator.tokenizer
    return ids if tokenizer.decode([ids]) == [translation.text] else tokenizer.encode([translation.text])[0]


def _svg_address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _cells(attention: LabelledMap) -> Iterator[tuple[int, int, float]]:
    for row, column in np.argwhere(attention.weights >= _FAINTEST_WEIGHT).tolist():
        yield row, column, attention.weights[row, column]


def _uncommon_letters(examples: list[Example]) -> list[str]:
    """A reader may lack their fonts. The page is drawn on the reader's machine, which we cannot check."""
    text = set("".join(one.source + "".join(one.references) + one.output for one in examples))
    return [sign for sign in text if sign.isalpha() and sign >= _FIRST_UNCOMMON_LETTER]
