"""Plain beam search's choice: the most likely continuations."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Live, Selection, take
from keras_s2s.tokens import END

BLOCK = 64


class Best(NamedTuple):
    """Keeps `size` hypotheses. END finishes one only from among the `size` best candidates."""

    size: tf.Tensor | int

    def start(self) -> Any:
        return ()

    def select(self, live: Live, log_probs: tf.Tensor, progress: Any) -> Selection:
        # At most half of 2K candidates are END, so K others remain.
        sums, parents, tokens = top_candidates(live.log_probs, log_probs, 2 * self.size)
        kept = tf.minimum(self.size, tf.shape(sums)[1])
        ends = live.log_probs + tf.gather(log_probs, END, axis=2) >= tf.gather(sums, [kept - 1], axis=1)
        sums, best = tf.math.top_k(tf.where(tf.equal(tokens, END), IMPOSSIBLE, sums), kept)
        return Selection(take(parents, best), take(tokens, best), sums, ends)


def top_candidates(so_far: tf.Tensor, log_probs: tf.Tensor, count: tf.Tensor | int) -> tuple[tf.Tensor, ...]:
    """The best `count` of `so_far` [B,K] + `log_probs` [B,K,V], as sums, hypotheses and tokens [B,count].

    The best candidates all lie in the blocks of the vocabulary with the best maxima. Finding those first is
    exact, and far cheaper than a top-k over everything.
    """
    size = log_probs.shape[-1]
    block = BLOCK if size is None else max(n for n in range(1, BLOCK + 1) if size % n == 0)
    per_hypothesis = tf.shape(log_probs)[2] // block if size is None else size // block
    blocks = _per_sentence(log_probs, -1, block)  # [B,K*V/block,block]
    maxima = _per_sentence(tf.reduce_max(blocks, 2), -1, per_hypothesis) + tf.expand_dims(so_far, 2)
    _, best_blocks = _top(_per_sentence(maxima, -1), count)
    owners = best_blocks // per_hypothesis
    sums = take(blocks, best_blocks) + tf.expand_dims(take(so_far, owners), 2)
    sums, best = _top(_per_sentence(sums, -1), count)
    in_block = best // block
    first_tokens = (best_blocks - owners * per_hypothesis) * block
    return sums, take(owners, in_block), take(first_tokens, in_block) + best - in_block * block


def _per_sentence(values: tf.Tensor, *tail: tf.Tensor | int) -> tf.Tensor:
    return tf.reshape(values, tf.concat([tf.shape(values)[:1], tail], 0))


def _top(values: tf.Tensor, count: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
    # A tiny vocabulary may offer fewer candidates than a wide beam asks for.
    return tf.math.top_k(values, tf.minimum(count, tf.shape(values)[1]))
