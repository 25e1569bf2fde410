"""The translations that are furthest from their references."""

from typing import NamedTuple

import numpy as np

from keras_s2s.evaluation.attention_labels import LabelledMap, labelled
from keras_s2s.evaluation.evaluator import Evaluation
from keras_s2s.runtime import AttentionMap, Translator

_NO_MAP = AttentionMap([], [], np.zeros((0, 0)))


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
    wrong = sorted(row for row in evaluation.word_errors.wrong_rows if sources[row] and references[row])
    rows = sorted(wrong, key=chrf.__getitem__)[:count]
    # Translated again, as the model may have read a text in another case, or with stand-ins for its spans.
    texts = [sources[row] for row in rows]
    again = translator.translate_detailed(texts, split=False, attention=True, **evaluation.search)
    maps = (labelled(found.hypotheses[0].attention or _NO_MAP) for found in again)
    return [
        Example(row + 1, chrf[row], sources[row], references[row], outputs[row], attention)
        for row, attention in zip(rows, maps, strict=True)
    ]
