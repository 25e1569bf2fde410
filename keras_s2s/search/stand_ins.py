"""A guarantee for any search: each stand-in of the source comes once, and pairs enclose what they enclosed.

Further shapes: M stand-ins, of which the last 2P are the openers and then the closers of P pairs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Problem
from keras_s2s.tokens import END

# Where the model would end while it owes a stand-in, that takes END's probability, less this many nats.
# Forbidding END alone would set the model talking. Any more, and a greedy search would prefer the talk too.
_FORCING_COST = 3.0


def keeping_stand_ins(
    problem: Problem,
    source_ids: tf.Tensor,
    slots: Sequence[int],
    opening: Sequence[int],
    closing: Sequence[int],
    vocabulary: tf.Tensor | None = None,
) -> Problem:
    """The same problem, with a step that forbids whatever would break the guarantee.

    With the source `a ( x ) y`, the step at first allows `(` and `y`; after `(` only `x`; after that only
    `)`; and END once all four have come. Other tokens are free until the length limit is near.

    Args:
        problem: Its step may give more than two results. Its limits grow by one for each stand-in.
        source_ids: [B,S].
        slots: The ids of the stand-ins that may go anywhere within their pair.
        opening: The ids that open a pair.
        closing: The id that closes each.
        vocabulary: For a shortlist, the ids of the step's first tokens, among which are all the stand-ins.
    """
    wanted, words, pairs = np.array([*slots, *opening, *closing], np.int32), len(slots), len(opening)
    openers, closers = list(range(words, words + pairs)), list(range(words + pairs, words + 2 * pairs))
    places = _places(source_ids, wanted)  # [B,M]
    present = tf.cast(places > 0, tf.float32)
    tokens = wanted if vocabulary is None else _places(vocabulary[None], wanted)[0] - 1
    count = tf.reduce_sum(present, 1, keepdims=True)
    limits = problem.limits + tf.cast(count[:, 0], tf.int32)
    is_needed = tf.reduce_sum(count) > 0

    def guarded(last: tf.Tensor, log_probs: tf.Tensor, debt: tf.Tensor, places: tf.Tensor) -> Any:
        # `debt` [B,K,M+1] is 1 for each stand-in that is owed, and then how many tokens may still come.
        owed = debt[:, :, :-1] * tf.cast(tf.not_equal(last[:, :, None], tokens), tf.float32)
        room, total = debt[:, :, -1:], tf.reduce_sum(owed, 2, keepdims=True)
        starts, ends = (tf.gather(places, side, axis=1)[:, :, None] for side in (openers, closers))
        is_pair = tf.cast((starts > 0) & (starts < ends), tf.float32)  # [B,P,1]
        inside = is_pair * tf.cast((starts < places[:, None]) & (places[:, None] <= ends), tf.float32)
        inside, is_pair = inside[:, None], is_pair[:, None]  # [B,1,P,M]; a closer is inside its own pair
        is_open = tf.gather(owed, closers, axis=2) - tf.gather(owed, openers, axis=2)
        is_open = tf.expand_dims(is_open, 3) * is_pair  # tf2onnx cannot slice with `...` here
        misplaced = tf.reduce_sum(tf.square(is_open - inside), 2)  # [B,K,M]
        early = tf.reduce_sum(inside * owed[:, :, None], 3) - 1  # [B,K,P], what each closer still waits for
        faults = misplaced + tf.concat([tf.zeros_like(owed[:, :, :-pairs]), tf.maximum(early, 0.0)], 2)

        own, end = tf.gather(log_probs, tokens, axis=2), log_probs[:, :, END : END + 1]
        offered = tf.where(owed - faults > 0, tf.maximum(own, end - _FORCING_COST), IMPOSSIBLE)
        # A sentence without stand-ins is searched as it would be in a batch without any.
        offered = tf.where(tf.reduce_max(places, 1)[:, None, None] > 0, offered, own)
        log_probs += tf.where((total > 0) & (total >= room), IMPOSSIBLE, 0.0)
        changed = tf.concat([offered, tf.where(total > 0, IMPOSSIBLE, end)], 2)
        return _put(log_probs, tf.concat([tokens, [END]], 0), changed), tf.concat([owed, room - 1], 2)

    def step(last: tf.Tensor, state: Any, memory: Any) -> Any:
        log_probs, advanced, *more = problem.step(last, state[0], memory[0])
        log_probs, debt = tf.cond(
            is_needed, lambda: guarded(last, log_probs, state[1], memory[1]), lambda: (log_probs, state[1])
        )
        return log_probs, (advanced, debt), *more

    debt = tf.concat([present, tf.cast(limits[:, None], tf.float32)], 1)[:, None]
    return Problem(step, (problem.state, debt), (problem.memory, places), limits)


def _places(rows: tf.Tensor, wanted: np.ndarray) -> tf.Tensor:
    """Where in each of `rows` [B,N] each of `wanted` [M] stands, counted from 1; or 0."""
    hits = tf.cast(tf.equal(rows[:, None], wanted[:, None]), tf.int32)
    return tf.reduce_max(hits * (tf.range(tf.shape(rows)[1]) + 1), 2)


def _put(log_probs: tf.Tensor, tokens: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """`log_probs` [B,K,V], with `values` [B,K,N] for `tokens` [N]."""
    shape = tf.shape(log_probs)
    cells = tf.reshape(tf.range(shape[0] * shape[1])[:, None] * shape[2] + tokens, [-1, 1])
    flat = tf.tensor_scatter_nd_update(tf.reshape(log_probs, [-1]), cells, tf.reshape(values, [-1]))
    changed = tf.reshape(flat, shape)
    changed.set_shape(log_probs.shape)
    return changed
