"""A beam of one, without the ranking and the pool that take most of a small step's time."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.batches import Sentences, as_hypotheses, padded, shrinking_loop, until_all_have_left
from keras_s2s.search.beam import top_tokens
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
    width = tf.reduce_max(tf.concat([problem.limits, [0]], 0)) + 2

    def run_until_some_end(length: tf.Tensor, rows: _Rows, batch: Sentences) -> tuple[Any, ...]:
        size = tf.size(batch.places)

        def advance(length: tf.Tensor, going: tf.Tensor, rows: _Rows) -> tuple[Any, ...]:
            log_probs, state = problem.step(rows.last, rows.state, batch.memory)
            log_probs = tf.squeeze(log_probs, 1)
            best = tf.where(batch.limits > length, top_tokens(log_probs, 1)[1], END)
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
            (length, batch.limits >= 0, rows),
            (0, 1, 2),
        )
        return length, rows, ~going, (padded(rows.tokens, width - length - 1), rows.log_probs)

    start = tf.fill([count, 1], START)
    rows = _Rows(start, start, tf.zeros([count, 1]), problem.state)
    batch = Sentences(tf.range(count), tf.expand_dims(problem.limits, 1), problem.memory)
    nothing = tf.zeros([0, width], tf.int32), tf.zeros([0, 1])
    tokens, log_probs = until_all_have_left(run_until_some_end, rows, 2, batch, nothing)
    lengths = tf.reduce_sum(tf.minimum(tokens, 1), 1, keepdims=True)  # START stands in for END
    return as_hypotheses(tf.expand_dims(tokens, 1), scorer(log_probs, lengths, ()), log_probs, problem.limits)
