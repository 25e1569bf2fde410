"""The translations that are furthest from their references."""

from typing import NamedTuple

from keras_s2s.evaluation.attention_labels import LabelledMap, labelled
from keras_s2s.evaluation.evaluator import Evaluation
from keras_s2s.runtime import AttentionMap, Translation, Translator
from keras_s2s.text.padding import padded


class Example(NamedTuple):
    number: int  # of the pair, from 1
    chrf: float
    source: str
    reference: str
    output: str
    attention: LabelledMap


def worst_examples(translator: Translator, evaluation: Evaluation, count: int) -> list[Example]:
    """By chrF, which unlike BLEU can rank single sentences. A pair with a blank side teaches nothing."""
    chrf = evaluation.measures["chrf"].by_segment()
    sources, references, outputs = evaluation.sources, evaluation.references, evaluation.outputs
    wrong = [
        row for row, source in enumerate(sources) if source and references[row] not in ("", outputs[row])
    ]
    return [
        Example(
            row + 1,
            chrf[row],
            sources[row],
            references[row],
            outputs[row],
            labelled(_attention(translator, evaluation.translations[row])),
        )
        for row in sorted(wrong, key=chrf.__getitem__)[:count]
    ]


def _attention(translator: Translator, translation: Translation) -> AttentionMap:
    """Teacher forcing on the output repeats the attention of its search."""
    source = translator.tokenizer.encode([translation.source])[0][: translator.max_tokens]
    output = translation.hypotheses[0].ids
    *_, weights = translator.backend.score(padded([source]), padded([output]))
    pieces = translator.tokenizer.pieces
    return AttentionMap(pieces(source), pieces(output), weights[0, : len(output), : len(source)])
