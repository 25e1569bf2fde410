"""The functions inside a SavedModel: text in, text out. No row can fail its batch."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.trained import Trained
from keras_s2s.exporters.text_graph.directions import GraphDirections
from keras_s2s.exporters.text_graph.graph import Tensor
from keras_s2s.exporters.text_graph.in_tensorflow import TEXT_DEVICE, TfGraph, TfPieces
from keras_s2s.inference import IDS, TERMS, Controls, Inference, shortlist_of
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.runtime.options import Limits
from keras_s2s.search.parts import is_possible
from keras_s2s.text.characters import UNSPACED
from keras_s2s.text.directions import Directions
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from keras_s2s.tokenizer.pieces import DROP_PATTERN, SPACE_PATTERN
from keras_s2s.tokenizer.terms import GLUE

_DETAILED = ("translation", "warnings", "confidence")


def _function(*specs: tf.TensorSpec) -> Callable[[Callable[..., Any]], Any]:
    return tf.function(input_signature=specs, autograph=False)


def _text_function(*names: str) -> Callable[[Callable[..., Any]], Any]:
    """Of vectors of strings. It runs on the CPU, but for what it calls through `_on_any_device`."""

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def pinned(*texts: tf.Tensor) -> Any:
            with tf.device(TEXT_DEVICE):
                return function(*texts)

        return _function(*(tf.TensorSpec([None], tf.string, name) for name in names))(pinned)

    return decorate


def _on_any_device(function: Any, *arguments: tf.Tensor) -> Any:
    with tf.device(None):
        return function.get_concrete_function()(*arguments)


def answers(
    graph: TfGraph,
    translator: GraphDirections,
    slots: int,
    search: Callable[[tf.Tensor], Any],
    text: tf.Tensor,
) -> dict[str, tf.Tensor]:
    """All that any signature says of strings [B]."""
    too_long = tf.strings.length(text) > MAX_LINE_BYTES
    answer = translator(
        graph.characters(tf.where(too_long, "", text)),
        Tensor(graph, too_long),
        lambda ids: [Tensor(graph, found) for found in search(ids.value)],
    )
    translations, scores, log_probs, truncated = (
        tf.reshape(values, [-1, slots])
        for values in (graph.strings(answer.translations), *(one.value for one in answer[1:4]))
    )
    codes = [
        tf.where(answer.warnings.value // bit % 2 > 0, f",{code}", "") for code, bit in WARNING_BITS.items()
    ]
    return {
        "translation": translations[:, 0],
        "warnings": tf.strings.regex_replace(tf.strings.join(codes), "^,", ""),
        "confidence": answer.confidence.value,
        "translations": translations,
        "scores": scores,
        "log_probs": log_probs,
        "truncated": truncated,
        "count": tf.reduce_sum(tf.cast(is_possible(scores), tf.int32), 1),
        "source_truncated": answer.source_truncated.value,
    }


def serving_module(run: Trained, options: ExportOptions, draft: bool) -> tuple[tf.Module, dict[str, Any]]:
    """The object to save, and its signatures. It holds the weights and nothing else of Keras."""
    with tf.device("/CPU:0"):
        inference = Inference.from_run(run, **options.built_in)
    module, settings = tf.Module(), (options.beam_size, options.length_penalty)
    module.weights = [weight.value for weight in inference.model.weights]
    listed = shortlist_of(run, inference.model) if options.shortlist else {}

    @_function(IDS)
    def search_ids(source_ids: tf.Tensor) -> tuple[tf.Tensor, ...]:
        if tables := {name: tf.constant(table) for name, table in listed.items()}:
            return tuple(inference.shortlisted_search(source_ids, *settings, **tables))
        return tuple(inference.plain_search(source_ids, *settings))

    module.search_ids = search_ids
    if draft:
        return module, {}
    tokenizer, graph = run.load_tokenizer(), TfGraph()
    module.tokenizer = pieces = TfTokenizer(tokenizer.model_bytes)
    limit, glue = inference.max_tokens, len(tokenizer.encode([GLUE])[0])
    directions = Directions(run, tokenizer.all_pieces, tokenizer.stand_ins, limit)
    translator = GraphDirections(graph, directions, tokenizer, TfPieces(graph, pieces), options)

    @_function(IDS, IDS, TERMS)
    def constrained_ids(
        source_ids: tf.Tensor, prefix_ids: tf.Tensor, term_ids: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        return tuple(inference.steered_search(source_ids, *settings, Controls(prefix_ids, term_ids)))

    @_function(IDS, IDS)
    def score_ids(source_ids: tf.Tensor, target_ids: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tuple(inference.teacher_forced(source_ids, target_ids))

    def encode(text: tf.Tensor) -> tf.Tensor:
        return pieces.encode(text)[:, :limit].to_tensor()

    def encode_terms(terms: tf.Tensor) -> tf.Tensor:
        """[B] tab-separated phrases to [B,C,L]. Those past the limits are left out, as no row may fail."""
        rows = tf.strings.split(tf.strings.unicode_transcode(terms, "UTF-8", "UTF-8", errors="ignore"), "\t")
        cleaned = tf.strings.regex_replace(rows.values, DROP_PATTERN, "")
        rows = rows.with_values(tf.strings.strip(tf.strings.regex_replace(cleaned, SPACE_PATTERN, " ")))
        rows = tf.ragged.boolean_mask(rows, tf.not_equal(rows, ""))[:, : Limits.max_terms]
        glued = tf.strings.regex_full_match(rows.values, f"(?s)[{UNSPACED}].*")
        ids = pieces.encode(tf.where(glued, tf.strings.join([GLUE, rows.values]), rows.values))
        skipped = glue * tf.cast(glued, tf.int64)
        sizes = rows.with_values(ids.row_lengths() - skipped)
        fits = tf.RaggedTensor.from_tensor(
            tf.cumsum(sizes.to_tensor(), 1) <= limit, sizes.row_lengths()
        ).values
        starts = ids.row_starts() + skipped
        kept = tf.gather(ids.values, tf.ragged.range(starts, tf.where(fits, ids.row_limits(), starts)))
        return rows.with_values(kept).to_tensor()

    @_text_function("text")
    def translate(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return answers(graph, translator, options.n_best, functools.partial(_on_any_device, search_ids), text)

    @_text_function("text")
    def serving_default(text: tf.Tensor) -> dict[str, tf.Tensor]:
        # A second output would change the shape of the REST reply.
        return {"translation": _on_any_device(translate, text)["translation"]}

    @_text_function("text")
    def detailed(text: tf.Tensor) -> dict[str, tf.Tensor]:
        found = _on_any_device(translate, text)
        return {name: values for name, values in found.items() if name in _DETAILED}

    @_text_function("text")
    def n_best(text: tf.Tensor) -> dict[str, tf.Tensor]:
        found = _on_any_device(translate, text)
        return {name: values for name, values in found.items() if name not in _DETAILED}

    @_text_function("text", "prefix", "terms")
    def constrained(text: tf.Tensor, prefix: tf.Tensor, terms: tf.Tensor) -> dict[str, tf.Tensor]:
        """Of one sentence, with nothing protected."""
        read, numbers, capitals = translator.as_it_stands(graph.characters(text))
        prefix_ids, term_ids = encode(prefix), encode_terms(terms)
        # A prefix and terms come out as they were written.
        is_free = tf.equal(tf.reduce_sum(prefix_ids, 1) + tf.reduce_sum(term_ids, [1, 2]), 0)
        ids = _on_any_device(constrained_ids, encode(graph.strings(read)), prefix_ids, term_ids)[0]
        outputs = graph.characters(pieces.decode(ids[:, 0]))
        capitals &= Tensor(graph, tf.concat([is_free, [False]], 0))
        return {"translation": graph.strings(translator.as_it_comes(outputs, numbers, capitals))}

    @_text_function("text", "target")
    def score(text: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        if translator.has_tags:
            text = graph.strings(translator.with_its_tag(graph.characters(text)))
        return {"log_prob": tf.reduce_sum(_on_any_device(score_ids, encode(text), encode(target))[0], 1)}

    module.constrained_ids, module.score_ids = constrained_ids, score_ids
    return module, {one.__name__: one for one in (serving_default, detailed, n_best, constrained, score)}
