"""A beam of one, without the ranking and the pool that take most of a small step's time."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.batches import as_hypotheses, rows_of, shrinking_loop
from keras_s2s.search.parts import Hypotheses, Problem, Scorer
from keras_s2s.tokens import END, START

# Finished sentences idle until they are one in so many: leaving copies the memory of all the others.
_IDLE = 4


class _Rows(NamedTuple):
    last: tf.Tensor  # [B,1]; PAD once a sentence has ended
    tokens: tf.Tensor  # [B,1+length], START first
    log_probs: tf.Tensor  # [B,1]
    state: Any


def search_greedily(problem: Problem, scorer: Scorer) -> Hypotheses:
    """The result of `search` with `Best(1)`. The scorer gets no state."""
    count = tf.size(problem.limits)
    limits = tf.expand_dims(problem.limits, 1)
    width = tf.reduce_max(tf.concat([problem.limits, [0]], 0)) + 2

    def run_until_some_leave(length: tf.Tensor, rows: _Rows, batch: Any, results: Any) -> tuple[Any, ...]:
        sentences, limits, memory = batch
        size = tf.size(sentences)

        def advance(length: tf.Tensor, going: tf.Tensor, rows: _Rows) -> tuple[Any, ...]:
            log_probs, state = problem.step(rows.last, rows.state, memory)
            log_probs = tf.squeeze(log_probs, 1)
            best = tf.where(limits > length, tf.math.top_k(log_probs, 1).indices, END)
            gain = tf.where(going, tf.gather(log_probs, best, axis=1, batch_dims=1), 0.0)
            going &= tf.not_equal(best, END)
            last = best * tf.cast(going, tf.int32)
            tokens = tf.concat([rows.tokens, last], 1)
            return length + 1, going, _Rows(last, tokens, rows.log_probs + gain, state)

        length, going, rows = shrinking_loop(
            lambda _length, going, _rows: (
                tf.reduce_sum(tf.cast(going, tf.int32)) > size * (_IDLE - 1) // _IDLE
            ),
            advance,
            (length, limits >= 0, rows),
            (0, 1, 2),
        )
        leaving, staying = (tf.where(tf.squeeze(mask, 1))[:, 0] for mask in (~going, going))
        sentences, tokens, log_probs = rows_of((sentences, rows.tokens, rows.log_probs), leaving)
        ended = sentences, tf.pad(tokens, [[0, 0], [0, width - length - 1]]), log_probs
        results = tf.nest.map_structure(lambda old, new: tf.concat([old, new], 0), results, ended)
        return length, *rows_of((rows, batch), staying), results

    start = tf.fill([count, 1], START)
    *_, (sentences, *found) = shrinking_loop(
        lambda _length, _rows, batch, _results: tf.size(batch[0]) > 0,
        run_until_some_leave,
        (
            tf.constant(0),
            _Rows(start, start, tf.zeros([count, 1]), problem.state),
            (tf.range(count), limits, problem.memory),
            (tf.zeros([0], tf.int32), tf.zeros([0, width], tf.int32), tf.zeros([0, 1])),
        ),
        (0, 2, 1, 2),
    )
    tokens, log_probs = rows_of(found, tf.math.top_k(-sentences, count).indices)
    lengths = tf.reduce_sum(tf.minimum(tokens, 1), 1, keepdims=True)  # START stands in for END
    return as_hypotheses(tf.expand_dims(tokens, 1), scorer(log_probs, lengths, ()), log_probs, problem.limits)
