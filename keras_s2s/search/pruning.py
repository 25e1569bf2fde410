"""A beam that narrows where the model is sure, and a step that spends nothing on its empty slots."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.beam import top_continuations
from keras_s2s.search.parts import IMPOSSIBLE, Live, Selection
from keras_s2s.search.stopping import LiveScores
from keras_s2s.tokens import END, PAD

# With none, longer hypotheses are given up too soon, which costs a point of BLEU.
_FREE_TOKENS = 3

Step = Callable[[tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]


class WithinMargin(NamedTuple):
    """As `Best`, less the hypotheses that are unlikely to win. A dropped one's token is PAD.

    One is dropped if its log-probability is over `margin` behind the best (Freitag and Al-Onaizan, 2017), or
    if a better one ends in the same token: those two would go on alike, and it would never catch up.
    """

    size: tf.Tensor | int
    margin: tf.Tensor | float

    def start(self) -> Any:
        return ()

    def select(self, live: Live, log_probs: tf.Tensor, progress: Any) -> Selection:
        sums, parents, tokens = top_continuations(live.log_probs, log_probs, self.size)
        ended = live.log_probs + tf.gather(log_probs, END, axis=2)
        floor = tf.reduce_max(sums, 1, keepdims=True) - self.margin
        alike = tf.equal(tf.expand_dims(tokens, 2), tf.expand_dims(tokens, 1))  # [B,K,K]
        best_alike = tf.reduce_max(tf.where(alike, tf.expand_dims(sums, 1), IMPOSSIBLE), 2)
        kept = sums >= tf.maximum(best_alike, floor)
        ends = ended >= tf.maximum(floor, tf.reduce_min(sums, 1, keepdims=True))
        return Selection(parents, tf.where(kept, tokens, PAD), tf.where(kept, sums, IMPOSSIBLE), ends)


def none_is_ahead(finished: tf.Tensor, live: LiveScores, length: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
    """`best_looks_settled`, with a few free tokens in place of a pool that a narrow beam would never fill."""
    return tf.reduce_max(live(length + _FREE_TOKENS), 1, keepdims=True) <= tf.reduce_max(finished, 1, keepdims=True)


def skipping_dropped(step: Step) -> Step:
    """`step`, run on the N hypotheses that are left as if each were a sentence. Others get their results."""

    def packed(tokens: tf.Tensor, state: Any, memory: Any) -> tuple[tf.Tensor, Any]:
        is_live = tokens > PAD
        places = tf.where(is_live)  # [N,2]
        rows = tf.reshape(tf.cumsum(tf.reshape(tf.cast(is_live, tf.int32), [-1])) - 1, tf.shape(tokens))
        sentences, places = tf.gather(places, 0, axis=1), tf.expand_dims(places, 1)
        stepped = step(
            *tf.nest.map_structure(lambda part: tf.gather_nd(part, places), (tokens, state)),
            tf.nest.map_structure(lambda part: tf.gather(part, sentences), memory),
        )
        return tf.nest.map_structure(lambda part: tf.gather(tf.squeeze(part, 1), rows), stepped)

    return packed
