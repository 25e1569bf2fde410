"""The pieces that a batch's softmax is taken over: its own labels, and a weighted sample of the rest.

Scoring the whole vocabulary is the largest cost of a step, and most of it goes on pieces of next to no
probability. Priority sampling (Duffield, Lund and Thorup, 2007) draws a fixed number of distinct pieces, as
XLA needs, with weights that make a sum over them an unbiased estimate of the sum over all.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_s2s.tokens import PAD

# Between drawing evenly (0) and by frequency (1), which would leave rare pieces with huge weights.
_FREQUENCY_POWER = 0.5
_LEAST_DRAW = 1e-7
# How often a piece comes up in a batch of ordinary text, on average.
_LABELS_A_PIECE = 3


class Candidates(NamedTuple):
    ids: tf.Tensor  # [K], rising, so PAD is still at 0
    multiples: tf.Tensor  # [K], how many pieces of the vocabulary each stands for
    labels: tf.Tensor  # [N], as indices into `ids`


def draw_candidates(
    labels: tf.Tensor, counts: np.ndarray, negatives: int, seed: tf.Tensor, copyable: tf.Tensor | None = None
) -> Candidates:
    """The pieces of `labels` [N] and about `negatives` more, given each one's count [V] in the targets.

    The `copyable` source pieces are always taken too. Rare in targets, they would seldom be drawn, and
    leaving a word untranslated would then go unpunished.
    """
    vocab_size = len(counts)
    sizes = tf.constant((counts + 1.0) ** _FREQUENCY_POWER, tf.float32)
    given = labels if copyable is None else tf.concat([labels, tf.reshape(copyable, [-1])], 0)
    wanted = tf.concat([[PAD], given], 0)
    certain = tf.math.unsorted_segment_sum(tf.ones_like(wanted), wanted, vocab_size) > 0
    draws = tf.random.stateless_uniform([vocab_size], seed, _LEAST_DRAW, 1.0)
    # The added 0 is the threshold when every piece is taken.
    priorities = tf.pad(tf.where(certain, np.inf, sizes / draws), [[0, 1]])
    # Each size costs XLA a compilation, so there are only two.
    usual = tf.size(given) // _LABELS_A_PIECE + negatives
    has_room = tf.math.count_nonzero(certain, dtype=tf.int32) + negatives // 4 < usual
    size = tf.where(has_room, usual, tf.size(given) + negatives)
    highest, ids = tf.math.top_k(priorities, tf.minimum(size, vocab_size) + 1)
    ids = tf.sort(ids[:-1])
    multiples = tf.where(certain, 1.0, tf.maximum(1.0, highest[-1] / sizes))
    places = tf.math.unsorted_segment_sum(tf.range(tf.size(ids)), ids, vocab_size)
    return Candidates(ids, tf.gather(multiples, ids), tf.gather(places, labels))
