"""`export --fast`: which of the inexact settings an export gets."""

import logging
import random
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.trained import Trained
from keras_s2s.errors import UserError, named
from keras_s2s.evaluation import metrics
from keras_s2s.evaluation.references import References
from keras_s2s.evaluation.word_errors import WordErrors
from keras_s2s.runtime import Translator
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

# In points of BLEU, or of the percentage of words that a word-level model gets right.
MOST_LOSS = 0.3
MARGINS = (3.0, 2.0, 1.5, 1.0)
_MOST_PAIRS = 2000
# A shortlist misses too much of a larger vocabulary: on short sentences it can cost most of a point of BLEU.
_MOST_PIECES = 16384


class Trial(NamedTuple):
    options: ExportOptions
    score: float
    speed: float  # sentences a second


class Allowed(NamedTuple):
    """What the model, the format and the caller leave open."""

    int8: bool
    shortlist: bool
    margin: bool


def unmeasured(asked: ExportOptions, allowed: Allowed, pieces: int) -> ExportOptions:
    """Not both int8 and a shortlist, whose losses add up to more than `MOST_LOSS`."""
    if allowed.int8:
        margin = max(MARGINS) if allowed.margin else asked.beam_margin
        chosen = replace(asked, int8=True, beam_margin=margin)
    else:  # A margin can make a SavedModel slower.
        chosen = replace(asked, shortlist=asked.shortlist or (allowed.shortlist and pieces <= _MOST_PIECES))
    logger.info("chose %s. Nothing was measured on this model; %s does that", _flags(chosen), named("valid"))
    return chosen


def measured(
    asked: ExportOptions, allowed: Allowed, attempt: Callable[[ExportOptions], Trial]
) -> ExportOptions:
    """The fastest that scores within `MOST_LOSS` of the exact export. What was `asked` for stays."""
    exact = replace(asked, int8=False, shortlist=False, beam_margin=None)
    trials = {options: attempt(options) for options in dict.fromkeys([exact, asked])}
    if trials[exact].score <= MOST_LOSS:
        raise UserError(
            f"the model scores nothing on {named('valid')}, so no loss would show; give other pairs"
        )

    def is_good(options: ExportOptions) -> bool:
        if options not in trials:
            trials[options] = attempt(options)
        return trials[options].score >= trials[exact].score - MOST_LOSS

    good = [asked]
    for shortlist in dict.fromkeys([allowed.shortlist, asked.shortlist]):
        for int8 in dict.fromkeys([allowed.int8, asked.int8]):
            base = replace(asked, int8=int8, shortlist=shortlist)
            if len(good) == 1 and is_good(base):
                narrower = (replace(base, beam_margin=margin) for margin in MARGINS if allowed.margin)
                good += [base, *filter(is_good, narrower)]
    best = max(map(trials.__getitem__, good), key=lambda trial: trial.speed)
    logger.info(
        "chose %s: %.1f times as fast as the exact export, and its score differs by %+.2f",
        *(_flags(best.options), best.speed / trials[exact].speed, best.score - trials[exact].score),
    )
    return best.options


def trial(run: Trained, write: Callable[..., None], valid: References, options: ExportOptions) -> Trial:
    """Translate with a draft of that export."""
    rows = random.Random(0).sample(range(len(valid.sources)), min(len(valid.sources), _MOST_PAIRS))
    sources, references = [valid.sources[row] for row in rows], [valid.texts[row] for row in rows]
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        write(run, Path(folder), options, draft=True)
        translator = Translator.load(folder, device="cpu").for_corpus(valid.corpus)
        for _ in range(2):  # The first also warms the runtime up.
            start = time.perf_counter()
            found = translator.translate_detailed(sources, split=False)
            seconds.append(time.perf_counter() - start)
    outputs, conventions = [normalise(one.text) for one in found], translator.info.conventions
    if conventions and conventions.task.measure == "word_error_rate":
        errors = WordErrors(sources, outputs, references, conventions.target).measures()["word_error_rate"]
        name, score = "% of words right", 100 * (1 - errors.value)
    else:
        firsts = [own[0] for own in references]
        # BLEU over words is 0 for any output of fewer than four.
        tokenize = metrics.choose_tokenizer(firsts) if max(len(one.split()) for one in firsts) > 3 else "char"
        name, score = " BLEU", metrics.bleu(outputs, references, tokenize).value
    speed = len(sources) / min(seconds)
    logger.info("%s: %.2f%s, %.0f sentences a second", _flags(options), score, name, speed)
    return Trial(options, score, speed)


def _flags(options: ExportOptions) -> str:
    flags = [named(name) for name in ("int8", "shortlist") if getattr(options, name)]
    flags += [named("beam_margin", options.beam_margin)] if options.beam_margin else []
    return " ".join(flags) or "the exact search"
