"""Rules that forbid tokens. They change no allowed token's log-probability."""

import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Live, Rule
from keras_s2s.tokens import END, PAD


def force_prefix(prefixes: tf.Tensor) -> Rule:
    """Each output starts with its row of `prefixes` [B,P], right-padded."""
    padded = tf.pad(prefixes, [[0, 0], [0, 1]])

    def rule(live: Live, log_probs: tf.Tensor) -> tf.Tensor:
        due = _column(padded, live)[:, None, None]
        allowed = tf.equal(due, PAD) | tf.equal(due, tf.range(tf.shape(log_probs)[2]))
        return tf.where(allowed, log_probs, IMPOSSIBLE)

    return rule


def block_repeats(size: int, prefixes: tf.Tensor, exempt: tf.Tensor) -> Rule:
    """No run of `size` tokens occurs twice, unless a prefix [B,P] or a token in `exempt` [B,N] needs it."""
    padded = tf.pad(prefixes, [[0, 0], [0, 1]])

    def rule(live: Live, log_probs: tf.Tensor) -> tf.Tensor:
        history = tf.pad(live.tokens, [[0, 0], [0, 0], [size, 0]])
        runs = tf.signal.frame(history, size, 1)  # [B,K,N,size]
        ending = history[:, :, tf.shape(history)[2] - (size - 1) :]
        repeats = tf.reduce_all(tf.equal(runs[..., :-1], ending[:, :, None]), 3)
        followers = runs[..., -1]
        needed = tf.reduce_any(
            tf.equal(followers[..., None], tf.gather(exempt, live.sentences)[:, None, None]), 3
        )
        free = tf.equal(_column(padded, live), PAD)[:, None, None]
        places = tf.where(repeats & free & ~needed & (followers > END))
        blocked = tf.concat([places[:, :2], tf.cast(tf.gather_nd(followers, places), tf.int64)[:, None]], 1)
        return tf.tensor_scatter_nd_update(log_probs, blocked, tf.fill(tf.shape(blocked)[:1], IMPOSSIBLE))

    return rule


def _column(padded: tf.Tensor, live: Live) -> tf.Tensor:
    """The prefix token that is due now [B], or PAD."""
    position = tf.minimum(live.length, tf.shape(padded)[1] - 1)
    return tf.gather(tf.gather(padded, position, axis=1), live.sentences)
