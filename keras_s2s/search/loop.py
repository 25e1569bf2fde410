"""The search loop: step, select, pool what finishes, and let finished sentences leave the batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.batches import Sentences, as_hypotheses, padded, shrinking_loop, until_all_have_left
from keras_s2s.search.parts import (
    IMPOSSIBLE,
    Hypotheses,
    Live,
    Problem,
    Rule,
    Scorer,
    Strategy,
    is_possible,
    take,
)
from keras_s2s.search.stopping import StoppingRule, best_looks_settled
from keras_s2s.tokens import END, PAD, START


class _Pool(NamedTuple):
    """The best finished hypotheses of each sentence."""

    tokens: tf.Tensor  # [B,K,1+T], START first
    scores: tf.Tensor  # [B,K]
    log_probs: tf.Tensor  # [B,K]


class _Beam(NamedTuple):
    """All that a step changes."""

    tokens: tf.Tensor  # [B,K,1+length]
    last: tf.Tensor  # [B,K]
    log_probs: tf.Tensor  # [B,K]
    state: Any
    progress: Any
    pool: _Pool


# How many leading axes of each part of a beam change in size from step to step.
_FREE_AXES = _Beam(tokens=3, last=2, log_probs=2, state=2, progress=2, pool=3)  # type: ignore[arg-type]


def search(
    problem: Problem,
    strategy: Strategy,
    scorer: Scorer,
    rules: Sequence[Rule] = (),
    stop: StoppingRule = best_looks_settled,
) -> Hypotheses:
    """Decode a batch. No sentence's result depends on another's.

    Args:
        problem: The model's step, its first state and each sentence's length limit.
        strategy: Chooses which hypotheses go on and which end: `Best`, `RequireTerms` or `Sample`.
        scorer: Ranks the finished hypotheses; see `penalties`.
        rules: Each may forbid tokens before the strategy chooses; see `rules`.
        stop: Says when a sentence is done; see `stopping`.

    Example:
        >>> from keras_s2s.search import Best
        >>> from keras_s2s.search.penalties import length_normalised
        >>> odds = tf.math.log([1e-9, 1e-9, 1e-9, 0.1, 0.6, 0.3])  # 3 is END
        >>> def step(tokens, state, memory):
        ...     return tf.broadcast_to(odds, [*tokens.shape, 6]), state
        >>> problem = Problem(step, state=(), memory=(), limits=tf.constant([2]))
        >>> search(problem, Best(2), length_normalised(1.0)).target_ids[0, 0].numpy().tolist()
        [4, 4]
    """
    count = tf.size(problem.limits)
    width = tf.reduce_max(tf.concat([problem.limits, [0]], 0)) + 2

    def advance(length: tf.Tensor, beam: _Beam, batch: Sentences) -> tuple[tf.Tensor, _Beam, tf.Tensor]:
        longer = length + 1
        live = Live(batch.places, beam.tokens, beam.log_probs, length)
        log_probs, state = problem.step(beam.last, beam.state, batch.memory)
        for rule in rules:
            log_probs = rule(live, log_probs)
        chosen = strategy.select(live, log_probs, beam.progress)

        # At the limit END is forced, at its true cost.
        at_limit = tf.expand_dims(batch.limits, 1) <= length
        forced = at_limit if chosen.may_end is None else at_limit & chosen.may_end
        ended = beam.log_probs + tf.gather(log_probs, END, axis=2) if chosen.ended is None else chosen.ended
        scores = tf.where(
            (chosen.ends | forced) & is_possible(ended), scorer(ended, longer, state), IMPOSSIBLE
        )
        pool = _best_of(beam.pool, _Pool(beam.tokens, scores, ended), strategy.size)

        tokens, state = take((beam.tokens, state), chosen.parents)
        tokens = tf.concat([tokens, tf.expand_dims(chosen.tokens, 2)], 2)
        settled = stop(pool.scores, lambda at: scorer(chosen.log_probs, at, state), longer, batch.limits)
        done = at_limit | settled
        return longer, _Beam(tokens, chosen.tokens, chosen.log_probs, state, chosen.progress, pool), done

    def run_until_some_end(length: tf.Tensor, beam: _Beam, batch: Sentences) -> tuple[Any, ...]:
        # The inner loop leaves the memory alone: copying it at every step would cost more than attention.
        length, beam, done = shrinking_loop(
            lambda _length, _beam, done: tf.reduce_max(tf.cast(done, tf.int32)) < 1,
            lambda length, beam, _: advance(length, beam, batch),
            (length, beam, tf.expand_dims(batch.limits, 1) < 0),
            (0, _FREE_AXES, 2),
        )
        return length, beam, done, beam.pool

    start = tf.fill([count, 1], START)
    beam = _Beam(
        tokens=tf.expand_dims(start, 2),
        last=start,
        log_probs=tf.zeros([count, 1]),
        state=problem.state,
        progress=strategy.start(),
        pool=_empty_pool(count, strategy.size, 1),
    )
    batch = Sentences(tf.range(count), problem.limits, problem.memory)
    nothing = _empty_pool(0, strategy.size, width)
    tokens, scores, log_probs = until_all_have_left(run_until_some_end, beam, _FREE_AXES, batch, nothing)
    return as_hypotheses(tokens, scores, log_probs, problem.limits)


def _best_of(pool: _Pool, new: _Pool, size: tf.Tensor | int) -> _Pool:
    both = tf.nest.map_structure(lambda old, new: tf.concat([old, new], 1), pool, new)
    scores, best = tf.math.top_k(both.scores, size)
    tokens, log_probs = take((both.tokens, both.log_probs), best)
    return _Pool(padded(tokens, 1), scores, log_probs)


def _empty_pool(count: tf.Tensor | int, size: tf.Tensor | int, width: tf.Tensor | int) -> _Pool:
    nothing = tf.fill([count, size], IMPOSSIBLE)
    return _Pool(tf.fill([count, size, width], PAD), nothing, nothing)
