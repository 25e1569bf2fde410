"""Translate a test set and score the result."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.direction import from_argument
from keras_s2s.corpora.memory import MemoryCorpus, Pairs
from keras_s2s.errors import UserError, named
from keras_s2s.evaluation import metrics
from keras_s2s.evaluation.bleu_tokenizers import bleu_with, choose_tokenizer
from keras_s2s.evaluation.metrics import Measure
from keras_s2s.runtime import Score, Translation, Translator
from keras_s2s.runtime.translator import GlossaryLike
from keras_s2s.text.normalisation import normalise

logger = logging.getLogger(__name__)

_BLEU_ORDER = 4


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns.

    BLEU and chrF run from 0 to 100. Exact match and character error rate are fractions.

    Args:
        name: The test set's, if it has one.
        references: The correct translations, normalised.
        translations: The model's, in the same order.
        scores: How likely the model finds each reference.
        search: The keywords that `translations` were made with.
        tokenize: The name of BLEU's tokeniser.
        measures: Each metric by name, with its `value` and its 95% `interval`.

    Example:
        >>> from keras_s2s import Translator
        >>> result = evaluate(Translator.load("exports/a"), [("the big red cat.", "le grand rouge chat.")])
        >>> result.sources, result.to_json()["pairs"]
        (['the big red cat.'], 1)
        >>> low, high = result.measures["bleu"].interval
    """

    name: str | None
    references: list[str]
    translations: list[Translation]
    scores: list[Score]
    search: dict[str, Any]
    tokenize: str
    measures: Mapping[str, Measure] = field(repr=False)

    @property
    def bleu(self) -> float:
        return self.measures["bleu"].value

    @property
    def chrf(self) -> float:
        return self.measures["chrf"].value

    @property
    def exact_match(self) -> float:
        return self.measures["exact_match"].value

    @property
    def character_error_rate(self) -> float:
        return self.measures["character_error_rate"].value

    @property
    def perplexity(self) -> float:
        return self.measures["perplexity"].value

    @property
    def sources(self) -> list[str]:
        return [translation.source for translation in self.translations]

    @property
    def outputs(self) -> list[str]:
        return [translation.text for translation in self.translations]

    @property
    def truncated_pairs(self) -> int:
        """How many had a side past the token limit."""
        return sum(score.truncated for score in self.scores)

    @property
    def truncated_outputs(self) -> int:
        return sum(translation.hypotheses[0].truncated for translation in self.translations)

    def to_json(self) -> dict[str, Any]:
        measures = self.measures.items()
        return {
            **{name: measure.value for name, measure in measures},
            **{f"{name}_signature": measure.signature for name, measure in measures if measure.signature},
            "intervals": {name: list(measure.interval) for name, measure in measures},
            "pairs": len(self.references),
            "truncated_pairs": self.truncated_pairs,
            "truncated_outputs": self.truncated_outputs,
            "beam_size": self.search["beam_size"],
            "length_penalty": self.search["length_penalty"],
        }

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={measure.value:.4g}" for name, measure in self.measures.items())
        return f"Evaluation(pairs={len(self.references)}, {values})"


def evaluate(
    translator: Translator,
    pairs: Pairs,
    *,
    beam_size: int | None = None,
    length_penalty: float | None = None,
    glossary: GlossaryLike | None = None,
    coverage_penalty: float = 0.0,
    no_repeat_ngram: int = 0,
    tokenize: str | None = None,
) -> Evaluation:
    """Translate a test set and score the output. Each source is translated whole, as one segment.

    Args:
        translator: The model to measure.
        pairs: (source, reference) texts, in any form that `open_corpus` takes. Blank ones count too.
        beam_size: How many hypotheses the search keeps; by default the model's own setting.
        length_penalty: Higher favours longer output; by default the model's own setting.
        glossary: Source phrases and the target phrases that they require.
        coverage_penalty: Higher discourages skipping source tokens. It needs a run folder.
        no_repeat_ngram: No run of this many tokens occurs twice; 0 for no rule. It needs a run folder.
        tokenize: sacreBLEU's tokeniser for BLEU; by default it follows the script of the references.

    Example:
        >>> from keras_s2s import Translator
        >>> translator = Translator.load("exports/a")
        >>> result = evaluate(translator, [("the cat sees a dog.", "le chat voit un chien.")], beam_size=2)
        >>> print(f"BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}")
        BLEU ..., chrF ...
    """
    reading = ReadOptions(max_line_bytes=translator.limits.max_line_bytes)
    corpus = from_argument(pairs, "the test set", reading, translator.info)
    name, rows = None if isinstance(corpus, MemoryCorpus) else corpus.name, list(corpus)
    sources, references = [source for source, _ in rows], [reference for _, reference in rows]
    if not any(references):
        problem = "has only blank references" if rows else "has no pairs"
        raise UserError(f"{corpus.name} {problem}, so there is nothing to evaluate")
    tokenize = tokenize or choose_tokenizer(references)
    _check_bleu_applies(references, tokenize)

    search: dict[str, Any] = {
        "beam_size": translator.info.beam_size if beam_size is None else beam_size,
        "length_penalty": translator.info.length_penalty if length_penalty is None else length_penalty,
        "glossary": glossary,
        "coverage_penalty": coverage_penalty,
        "no_repeat_ngram": no_repeat_ngram,
    }
    translations = translator.translate_detailed(sources, split=False, **search)
    scores = translator.score(rows)
    measures = text_measures(translations, references, tokenize) | {"perplexity": metrics.perplexity(scores)}
    return Evaluation(name, references, translations, scores, search, tokenize, measures)


def text_measures(
    translations: list[Translation], references: list[str], tokenize: str
) -> dict[str, Measure]:
    # A model writes no-break spaces where its corpus had them, but the references have lost theirs.
    outputs = [normalise(translation.text) for translation in translations]
    return {
        "bleu": metrics.bleu(outputs, references, tokenize),
        "chrf": metrics.chrf(outputs, references),
        "exact_match": metrics.exact_match(outputs, references),
        "character_error_rate": metrics.character_error_rate(outputs, references),
    }


def _check_bleu_applies(references: list[str], tokenize: str) -> None:
    words = bleu_with(tokenize).tokenizer
    if all(len(words(reference).split()) < _BLEU_ORDER for reference in references):
        logger.warning(
            "no reference has %d words, so BLEU is 0 even for perfect output; "
            f"read the other metrics, or use {named('tokenize', 'char')}",
            _BLEU_ORDER,
        )
