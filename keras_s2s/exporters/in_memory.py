"""Getting a model object ready for an export, which a run folder always is."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from keras_s2s.artifacts.export_manifest import ExportOptions
from keras_s2s.artifacts.lexicon import learn_lexicon
from keras_s2s.artifacts.trained import ModelFacts, ModelInMemory
from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.direction import from_argument
from keras_s2s.errors import UserError, named
from keras_s2s.tokenizer.pieces import Tokenizer

_LEXICON_PAIRS = 200_000


@contextlib.contextmanager
def exportable(
    model: Any, tokenizer: Any, pairs: Any, facts: ModelFacts, options: ExportOptions
) -> Iterator[ModelInMemory]:
    """Within this, the model computes in float32, whatever precision it trains in."""
    trained = ModelInMemory(model, tokenizer, **facts)
    if (options.int8 or options.shortlist) and trained.load_model() is not model:
        raise UserError(
            f"{named('int8' if options.int8 else 'shortlist')} needs a Seq2Seq; a model with its own "
            "`encode` or `step` is exported exactly"
        )
    if options.shortlist and pairs is None:
        raise UserError(
            f"{named('shortlist')} is learned from the training pairs; give them as {named('pairs')}"
        )
    if pairs is not None:
        trained.lexicon = _lexicon(from_argument(pairs, named("pairs"), ReadOptions(), trained), tokenizer)
    if narrow := {weight.dtype for weight in model.weights if "float" in weight.dtype} - {"float32"}:
        raise UserError(f"an export needs float32 weights, as a mixed policy has, not {min(narrow)}")
    policies = [(layer, layer.dtype_policy) for layer in model._flatten_layers()]
    try:
        for layer, policy in policies:
            if policy.compute_dtype != policy.variable_dtype:
                layer.dtype_policy = "float32"
        yield trained
    finally:
        for layer, policy in policies:
            layer.dtype_policy = policy


def _lexicon(pairs: Iterable[tuple[str, str]], tokenizer: Tokenizer) -> np.ndarray:
    sample = [pair for pair in islice(pairs, _LEXICON_PAIRS) if all(pair)]
    if not sample:
        raise UserError(f"{named('pairs')} holds no pair with text on both sides")
    sources, targets = map(tokenizer.encode, zip(*sample, strict=True))
    return learn_lexicon(sources, targets, tokenizer.size)
