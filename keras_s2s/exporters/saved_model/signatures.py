"""The functions inside a SavedModel: text in, text out. No row can fail its batch."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.artifacts.trained import Trained
from keras_s2s.exporters.text_graph.casing import GraphCasing
from keras_s2s.exporters.text_graph.in_tensorflow import TfGraph
from keras_s2s.inference import IDS, TERMS, Controls, Inference
from keras_s2s.runtime.options import Limits
from keras_s2s.search.parts import IMPOSSIBLE, is_possible, take
from keras_s2s.text.casing import Casing
from keras_s2s.text.characters import UNSPACED
from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from keras_s2s.tokenizer.pieces import DROP_PATTERN, SPACE_PATTERN
from keras_s2s.tokenizer.terms import GLUE


def _function(*specs: tf.TensorSpec | str) -> Callable[[Callable[..., Any]], Any]:
    """A name stands for a vector of strings."""
    inputs = [tf.TensorSpec([None], tf.string, spec) if isinstance(spec, str) else spec for spec in specs]
    return tf.function(input_signature=inputs, autograph=False)


def serving_module(run: Trained, options: ExportOptions) -> tuple[tf.Module, dict[str, Any]]:
    """The object to save, and its signatures. It holds the weights and nothing else of Keras."""
    with tf.device("/CPU:0"):
        inference = Inference.from_run(run, **options.built_in)
    tokenizer, spellings = run.load_tokenizer(), run.conventions.spellings if run.conventions else ""
    module = tf.Module()
    module.weights = [weight.value for weight in inference.model.weights]
    module.tokenizer = pieces = TfTokenizer(tokenizer.model_bytes)
    settings = options.beam_size, options.length_penalty
    limit, glue = inference.max_tokens, len(tokenizer.encode([GLUE])[0])

    @_function(IDS)
    def search_ids(source_ids: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tuple(inference.plain_search(source_ids, *settings))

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

    @_function("text")
    def in_ordinary_case(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The texts [B] that the model should read, and which of them were all capitals."""
        if not spellings:
            return text, tf.zeros(tf.shape(text), tf.bool)
        normal = tf.strings.regex_replace(pieces.spelt(pieces.encode(text)), SPACE_PATTERN, " ")
        graph = TfGraph()
        characters, capitals = GraphCasing(graph, Casing(spellings)).ordinary(graph.characters(normal))
        ordinary = graph.strings(characters)
        return tf.where(tf.equal(ordinary, normal), text, ordinary), capitals.part(0, -1).value

    def decode(ids: tf.Tensor, capitals: tf.Tensor) -> tf.Tensor:
        texts = pieces.decode(ids)
        return tf.where(capitals, tf.strings.upper(texts, "utf-8"), texts)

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

    @_function("text")
    def serving_default(text: tf.Tensor) -> dict[str, tf.Tensor]:
        text, capitals = in_ordinary_case(text)
        return {"translation": decode(search_ids(encode(text))[0][:, 0], capitals)}

    @_function("text")
    def n_best(text: tf.Tensor) -> dict[str, tf.Tensor]:
        text, capitals = in_ordinary_case(text)
        source = pieces.encode(text)
        ids, scores, log_probs, truncated = search_ids(source[:, :limit].to_tensor())
        capitals = tf.reshape(tf.tile(capitals[:, None], [1, options.beam_size]), [-1])
        texts = tf.reshape(decode(tf.reshape(ids, [-1, tf.shape(ids)[2]]), capitals), [-1, options.beam_size])
        # Two spellings in pieces can give one text; the later one goes.
        slots = tf.range(options.beam_size)
        repeated = tf.reduce_any(tf.equal(texts[:, :, None], texts[:, None]) & (slots[:, None] > slots), 2)
        scores, best = tf.math.top_k(tf.where(repeated, IMPOSSIBLE, scores), options.n_best)
        texts, log_probs, truncated = take((texts, log_probs, truncated), best)
        real = is_possible(scores)
        # Nothing translates to nothing, with certainty.
        certain = real & tf.equal(source.row_lengths(), 0)[:, None]
        scores, log_probs = tf.where(certain, 0.0, scores), tf.where(certain, 0.0, log_probs)
        return {
            "translations": tf.where(real, texts, ""),
            "scores": scores,
            "log_probs": tf.where(real, log_probs, IMPOSSIBLE),
            "truncated": real & truncated,
            "count": tf.reduce_sum(tf.cast(real, tf.int32), 1),
            "source_truncated": source.row_lengths() > limit,
        }

    @_function("text", "prefix", "terms")
    def constrained(text: tf.Tensor, prefix: tf.Tensor, terms: tf.Tensor) -> dict[str, tf.Tensor]:
        text, capitals = in_ordinary_case(text)
        prefix_ids, term_ids = encode(prefix), encode_terms(terms)
        # A prefix and terms come out as they were written.
        is_free = tf.equal(tf.reduce_sum(prefix_ids, 1) + tf.reduce_sum(term_ids, [1, 2]), 0)
        ids = constrained_ids(encode(text), prefix_ids, term_ids)[0]
        return {"translation": decode(ids[:, 0], capitals & is_free)}

    @_function("text", "target")
    def score(text: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"log_prob": tf.reduce_sum(score_ids(encode(text), encode(target))[0], 1)}

    module.search_ids, module.constrained_ids, module.score_ids = search_ids, constrained_ids, score_ids
    return module, {one.__name__: one for one in (serving_default, n_best, constrained, score)}
