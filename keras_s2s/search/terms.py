"""Beam search whose every result holds given phrases (after Post and Vilar, 2018).

Further shapes: C terms a sentence, L tokens a term, M candidate tokens a hypothesis.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Live, Selection, is_possible, take
from keras_s2s.tokens import END, PAD

# Slots added to a sentence's beam for each token of its terms, and the most that may be added.
_SLOTS_PER_TOKEN = 2
_MOST_EXTRA_SLOTS = 48


class Progress(NamedTuple):
    matched: tf.Tensor  # [B,K,C,L], 1 where the output ends with the term's tokens up to this one
    met: tf.Tensor  # [B,K,C], 1 once the term has stood as whole words


class RequireTerms:
    """Shares the beam between hypotheses by how many term tokens they still owe, so the model places them.

    A hypothesis that could not pay what it owes within its length limit is dropped, hence the guarantee.

    Args:
        size: The beam size, before slots are added for the terms.
        terms: The phrases that each output must hold, as ids [B,C,L], padded with 0.
        joins: [V], 1 for a token that would lengthen the word before it.
        limits: [B], the lengths within which the terms must come.

    Example:
        >>> from keras_s2s.search import Problem, search
        >>> from keras_s2s.search.penalties import length_normalised
        >>> odds = tf.math.log([1e-9, 1e-9, 1e-9, 0.1, 0.6, 0.3])  # 3 is END
        >>> def step(tokens, state, memory):
        ...     return tf.broadcast_to(odds, [*tokens.shape, 6]), state
        >>> problem = Problem(step, state=(), memory=(), limits=tf.constant([2]))
        >>> strategy = RequireTerms(2, tf.constant([[[5, 5]]]), tf.zeros([6], tf.int32), problem.limits)
        >>> search(problem, strategy, length_normalised(1.0)).target_ids[0, 0].numpy().tolist()
        [5, 5]
    """

    def __init__(self, size: tf.Tensor | int, terms: tf.Tensor, joins: tf.Tensor, limits: tf.Tensor) -> None:
        self.size, self.joins, self.limits = size, joins, limits
        self.terms = tf.pad(terms, [[0, 0], [0, 1], [0, 1]])  # no axis is empty
        self.lengths = tf.reduce_sum(_ones(self.terms > PAD), 2)
        extra = _SLOTS_PER_TOKEN * tf.reduce_sum(self.lengths, 1)
        self.slots = size + tf.minimum(extra, _MOST_EXTRA_SLOTS)
        count, length = tf.shape(self.terms)[1], tf.shape(self.terms)[2]
        self.wanted = _distinct(tf.reshape(self.terms, [-1, count * length]))

    def start(self) -> Progress:
        return Progress(tf.zeros_like(self.terms)[:, None], _ones(tf.equal(self.lengths, 0))[:, None])

    def select(self, live: Live, log_probs: tf.Tensor, progress: Progress) -> Selection:
        terms, lengths, wanted, slots, limits = (
            tf.gather(values, live.sentences)
            for values in (self.terms, self.lengths, self.wanted, self.slots, self.limits)
        )
        parents, tokens, sums = _candidates(live, log_probs, wanted, slots)  # [B,K*M]
        positions = tf.range(tf.shape(terms)[2]) + 1
        complete = tf.reduce_max(progress.matched * _ones(tf.equal(positions, lengths[:, None, :, None])), 3)
        may_end = tf.reduce_min(tf.maximum(progress.met, complete), 2) > 0

        matched, met, complete = take((progress.matched, progress.met, complete), parents)
        met = tf.maximum(met, complete * (1 - tf.gather(self.joins, tokens))[:, :, None])
        shifted = tf.concat([tf.ones_like(matched[..., :1]), matched[..., :-1]], 3)
        matched = shifted * _ones(tf.equal(terms[:, None], tokens[:, :, None, None]))
        begun = tf.reduce_max(tf.reduce_max(matched * positions, 3) * (1 - met), 2)
        owed = tf.reduce_sum(lengths[:, None] * (1 - met), 2) - begun

        # END competes only with continuations that owe nothing, so with no terms this is the plain search.
        ended = tf.where(may_end, live.log_probs + tf.gather(log_probs, END, axis=2), IMPOSSIBLE)
        rivals = tf.where(tf.equal(owed, 0), sums, IMPOSSIBLE)
        ends = may_end & (tf.reduce_sum(_ones(rivals[:, None] > ended[:, :, None]), 2) < self.size)

        sums = tf.where(owed < tf.maximum(limits[:, None] - live.length, 1), sums, IMPOSSIBLE)
        best, sums = _share_slots(sums, owed, slots)
        parents, tokens, matched, met = take((parents, tokens, matched, met), best)
        return Selection(parents, tokens, sums, ends, ended, Progress(matched, met))


def without_repeats(terms: tf.Tensor) -> tf.Tensor:
    """Blank each term of [B,C,L] that equals an earlier one of its sentence."""
    differences = tf.reduce_sum(_ones(tf.not_equal(terms[:, :, None], terms[:, None])), 3)
    places = tf.range(tf.shape(terms)[1])
    earlier_twins = tf.reduce_sum(_ones(tf.equal(differences, 0) & (places[:, None] > places)), 2)
    return terms * _ones(tf.equal(earlier_twins, 0))[:, :, None]


def _candidates(
    live: Live, log_probs: tf.Tensor, wanted: tf.Tensor, slots: tf.Tensor
) -> tuple[tf.Tensor, ...]:
    """For each hypothesis, its best tokens and every token of a term: parents, tokens and sums [B,K*M]."""
    batch, present, vocabulary = tf.unstack(tf.shape(log_probs))
    count = tf.minimum(tf.reduce_max(slots) + 1, vocabulary)
    best_log_probs, best = tf.math.top_k(log_probs, count)
    is_wanted = tf.reduce_max(_ones(tf.equal(best[..., None], wanted[:, None, None])), 3) > 0
    best = tf.where(is_wanted | tf.equal(best, END) | (tf.range(count) > slots[:, None, None]), PAD, best)
    wanted = tf.tile(wanted[:, None], [1, present, 1])
    rows = tf.reshape(tf.range(batch * present), [batch, present, 1])
    wanted_log_probs = tf.gather(tf.reshape(log_probs, [-1]), rows * vocabulary + wanted)
    tokens = tf.concat([best, wanted], 2)
    sums = live.log_probs[:, :, None] + tf.concat([best_log_probs, wanted_log_probs], 2)
    parents = tf.zeros_like(tokens) + tf.range(present)[:, None]
    sums = tf.where(tokens > PAD, sums, IMPOSSIBLE)
    return tuple(tf.reshape(values, [batch, -1]) for values in (parents, tokens, sums))


def _share_slots(sums: tf.Tensor, owed: tf.Tensor, slots: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Take the best candidate for each amount owed, then the second best of each, until the beam is full."""
    total = tf.shape(sums)[1]
    sums, order = tf.math.top_k(sums, total)
    owed = take(owed, order)
    amounts = tf.reduce_max(owed) + 1
    member = _ones(tf.equal(owed[:, :, None], tf.range(amounts)))
    rank = tf.reduce_sum(tf.cumsum(member, 1) * member, 2)
    turn = tf.where(is_possible(sums), tf.cast(rank * amounts + owed, tf.float32), -IMPOSSIBLE)
    count = tf.minimum(tf.reduce_max(slots), total)
    best = tf.math.top_k(-turn, count).indices
    return take(order, best), tf.where(tf.range(count) < slots[:, None], take(sums, best), IMPOSSIBLE)


def _distinct(tokens: tf.Tensor) -> tf.Tensor:
    """Each row's different tokens, right-padded."""
    ordered = tf.math.top_k(tokens, tf.shape(tokens)[1]).values
    firsts = tf.where(tf.equal(ordered, tf.pad(ordered, [[0, 0], [1, 0]])[:, :-1]), PAD, ordered)
    most = tf.reduce_max(tf.concat([tf.reduce_sum(_ones(firsts > PAD), 1), [1]], 0))
    return tf.math.top_k(firsts, most).values


def _ones(condition: tf.Tensor) -> tf.Tensor:
    # Integers, because ONNX has no reductions over booleans at the opset that tf2onnx writes.
    return tf.cast(condition, tf.int32)
