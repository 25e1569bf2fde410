"""Translate a test set and score the result."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.memory import MemoryCorpus, Pairs
from keras_s2s.errors import UserError, named
from keras_s2s.evaluation import metrics
from keras_s2s.evaluation.metrics import Alternatives, Difference, Measure, bleu_with, choose_tokenizer
from keras_s2s.evaluation.references import read_references
from keras_s2s.evaluation.word_errors import Confusion, WordErrors
from keras_s2s.runtime import Score, Translation, Translator
from keras_s2s.runtime.translator import GlossaryLike
from keras_s2s.text.languages import disagree
from keras_s2s.text.sides import SENTENCES, side_of
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

_BLEU_ORDER = 4


def _value_of(metric: str) -> property:
    return property(lambda evaluation: evaluation.measures[metric].value)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns.

    BLEU and chrF run from 0 to 100. Exact match and the error rates are fractions.
    `word_error_rate` is the share of distinct sources whose output equals none of their references, and
    `symbol_error_rate` is edits over reference symbols, against each distinct source's nearest reference.

    Args:
        name: The test set's, if it has one.
        all_references: The correct translations of each source, normalised. `references` has the first.
        translations: The model's, in the same order.
        scores: How likely the model finds each first reference.
        search: The keywords that `translations` were made with.
        tokenize: The name of BLEU's tokeniser.
        measures: Each metric by name, with its `value` and its 95% `interval`.
        model: The model's `info`.
        other: The evaluation of the model that was given as `compare`. See `comparison`.
        side: What the references are: "sentences", "letters" or "symbols". `symbol_error_rate` counts the
            letters of the second kind, and what stands between spaces in the others.

    Example:
        >>> from keras_s2s import Translator
        >>> result = evaluate(Translator.load("exports/a"), [("the big red cat.", "le grand rouge chat.")])
        >>> result.sources, result.to_json()["pairs"]
        (['the big red cat.'], 1)
        >>> low, high = result.measures["bleu"].interval
    """

    name: str | None
    all_references: list[list[str]]
    translations: list[Translation]
    scores: list[Score]
    search: dict[str, Any]
    tokenize: str
    measures: Mapping[str, Measure] = field(repr=False)
    model: ModelInfo | None = None
    other: "Evaluation | None" = None
    side: str = SENTENCES

    bleu = _value_of("bleu")
    chrf = _value_of("chrf")
    exact_match = _value_of("exact_match")
    character_error_rate = _value_of("character_error_rate")
    perplexity = _value_of("perplexity")
    word_error_rate = _value_of("word_error_rate")
    symbol_error_rate = _value_of("symbol_error_rate")

    @cached_property
    def comparison(self) -> dict[str, Difference]:
        """For each metric, this model's value less the other's: `difference`, `interval` and `p_value`."""
        if not self.other:
            return {}
        theirs = self.other.measures
        # Perplexity is for each token, so it means the same only where the tokens are the same.
        same_tokens = [score.ids for score in self.scores] == [score.ids for score in self.other.scores]
        names = (name for name in self.measures if same_tokens or name != "perplexity")
        return {name: self.measures[name].less(theirs[name]) for name in names}

    def confusions(self, count: int = 20) -> list[Confusion]:
        """The commonest edits, each with its `reference` and `output` symbols and its `times`."""
        return self.word_errors.confusions(count)

    @cached_property
    def word_errors(self) -> WordErrors:
        return WordErrors(self.sources, self.outputs, self.all_references, self.side)

    @cached_property
    def references(self) -> list[str]:
        return [own[0] for own in self.all_references]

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
        record = {
            **{name: measure.value for name, measure in measures},
            **{f"{name}_signature": measure.signature for name, measure in measures if measure.signature},
            "intervals": {name: list(measure.interval) for name, measure in measures},
            "pairs": len(self.references),
            "truncated_pairs": self.truncated_pairs,
            "truncated_outputs": self.truncated_outputs,
            "beam_size": self.search["beam_size"],
            "length_penalty": self.search["length_penalty"],
        }
        if self.other:
            record["other"] = self.other.to_json()
            record["comparison"] = {
                name: found._asdict() | {"interval": list(found.interval)}
                for name, found in self.comparison.items()
            }
        return record

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={measure.value:.4g}" for name, measure in self.measures.items())
        return f"Evaluation(pairs={len(self.references)}, {values})"


def evaluate(
    translator: Translator,
    pairs: Pairs,
    *,
    target_lang: str | None = None,
    beam_size: int | None = None,
    length_penalty: float | None = None,
    glossary: GlossaryLike | None = None,
    coverage_penalty: float = 0.0,
    no_repeat_ngram: int = 0,
    max_output_tokens: int | None = None,
    beam_margin: float | None = None,
    tokenize: str | None = None,
    compare: Translator | None = None,
) -> Evaluation:
    """Translate a test set and score the output. Each source is translated whole, as one segment.

    Args:
        translator: The model to measure.
        pairs: (source, reference) texts, in any form that `open_corpus` takes. Blank ones count too.
            For several references, give (source, [references]), or the source file and then theirs.
        target_lang: For a model with several, which one; by default that of the pairs, or each source's tag.
        beam_size: How many hypotheses the search keeps; by default the model's own setting.
        length_penalty: Higher favours longer output; by default the model's own setting.
        glossary: Source phrases and the target phrases that they require.
        coverage_penalty: Higher discourages skipping source tokens. It needs a run folder.
        no_repeat_ngram: No run of this many tokens occurs twice; 0 for no rule. It needs a run folder.
        max_output_tokens: Where output is ended; by default this follows from the source's length.
        beam_margin: Hypotheses this far behind the best are dropped; by default the model's own setting.
        tokenize: sacreBLEU's tokeniser for BLEU; by default it follows the script of the references.
        compare: A second model, to run on the same pairs with the same options. The result then has its
            evaluation as `other`, and a paired bootstrap of each metric as `comparison`.

    Example:
        >>> from keras_s2s import Translator
        >>> translator = Translator.load("exports/a")
        >>> result = evaluate(translator, [("the cat sees a dog.", "le chat voit un chien.")], beam_size=2)
        >>> print(f"BLEU {result.bleu:.1f}, chrF {result.chrf:.1f}")
        BLEU ..., chrF ...
        >>> both = evaluate(translator, [("a cat.", "un chat.")], compare=Translator.load("runs/a"))
        >>> difference, (low, high), p_value = both.comparison["chrf"]
    """
    for model in (translator, compare or translator):
        if not isinstance(model, Translator):
            way = "from_model(model, tokenizer)" if callable(model) else f"load({model!r})"
            raise UserError(f"`evaluate` takes each model as a Translator; give Translator.{way}")
    translator, compare = translator.into(target_lang), compare and compare.into(target_lang)
    reading = ReadOptions(max_line_bytes=translator.limits.max_line_bytes)
    corpus, sources, all_references = read_references(pairs, reading, translator.info)
    translator, compare = translator.for_corpus(corpus), compare and compare.for_corpus(corpus)
    name = None if isinstance(corpus, MemoryCorpus) else corpus.name
    conventions, references = translator.info.conventions, [own[0] for own in all_references]
    side = conventions.target if conventions else side_of([*filter(None, references)])
    tokenize = tokenize or choose_tokenizer(references)
    if not conventions or conventions.task.measure == "bleu":
        _check_bleu_applies(references, tokenize)

    if isinstance(glossary, Iterator):  # It is read for each search.
        glossary = list(glossary)

    def search_of(model: Translator) -> dict[str, Any]:
        return {
            "beam_size": model.info.beam_size if beam_size is None else beam_size,
            "length_penalty": model.info.length_penalty if length_penalty is None else length_penalty,
            "glossary": glossary,
            "coverage_penalty": coverage_penalty,
            "no_repeat_ngram": no_repeat_ngram,
            "max_output_tokens": max_output_tokens,
            "beam_margin": model.info.beam_margin if beam_margin is None else beam_margin,
        }

    def evaluation_of(model: Translator) -> Evaluation:
        search, scores = search_of(model), model.score(zip(sources, references, strict=True))
        translations = model.translate_detailed(sources, split=False, **search)
        measures = text_measures(translations, all_references, tokenize)
        measures["perplexity"] = metrics.perplexity(scores)
        measures |= WordErrors(sources, [one.text for one in translations], all_references, side).measures()
        return Evaluation(
            name, all_references, translations, scores, search, tokenize, measures, model.info, side=side
        )

    _check_direction(translator.info, (compare or translator).info)
    # An option that either cannot honour is refused before the work.
    for model in (translator, compare or translator):
        model.prepare([], **search_of(model))
    return replace(evaluation_of(translator), other=evaluation_of(compare) if compare else None)


def text_measures(
    translations: list[Translation], references: Alternatives, tokenize: str
) -> dict[str, Measure]:
    # A model writes no-break spaces where its corpus had them, but the references have lost theirs.
    outputs = [normalise(translation.text) for translation in translations]
    return {
        "bleu": metrics.bleu(outputs, references, tokenize),
        "chrf": metrics.chrf(outputs, references),
        "exact_match": metrics.exact_match(outputs, references),
        "character_error_rate": metrics.character_error_rate(outputs, references),
    }


def _check_direction(model: ModelInfo, other: ModelInfo) -> None:
    ours, theirs = ((one.source_lang, one.target_lang) for one in (model, other))
    if disagree(ours, theirs):
        message = "%s translates %s to %s, but %s translates %s to %s"
        logger.warning(message, model.path, *ours, other.path, *theirs)


def _check_bleu_applies(references: list[str], tokenize: str) -> None:
    words = bleu_with(tokenize).tokenizer
    if all(len(words(reference).split()) < _BLEU_ORDER for reference in references):
        logger.warning(
            "no reference has %d words, so BLEU is 0 even for perfect output; "
            f"read the other metrics, or use {named('tokenize', 'char')}",
            _BLEU_ORDER,
        )
