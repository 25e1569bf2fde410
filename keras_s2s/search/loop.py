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
from keras_s2s.tokens import PAD, START


class _Pool(NamedTuple):
    """The best finished hypotheses of each sentence."""

    tokens: tf.Tensor  # [B,K,1+T], START first, right-padded
    scores: tf.Tensor  # [B,K]
    log_probs: tf.Tensor  # [B,K]


class _Beam(NamedTuple):
    """The hypotheses that go on."""

    tokens: tf.Tensor  # [B,K,1+length]
    last: tf.Tensor  # [B,K]
    log_probs: tf.Tensor  # [B,K]
    state: Any
    progress: Any


class _Ending(NamedTuple):
    """The hypotheses of the step before, as they would be with END."""

    tokens: tf.Tensor  # [B,K,length]
    log_probs: tf.Tensor  # [B,K]
    state: Any
    chosen: tf.Tensor  # [B,K], true for those that the strategy ends


# How many leading axes of each part change in size from step to step.
_BEAM_AXES = _Beam(tokens=3, last=2, log_probs=2, state=2, progress=2)
_ENDING_AXES = _Ending(tokens=3, log_probs=2, state=2, chosen=2)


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
        stop: Says when a sentence is done, once one of its hypotheses has finished; see `stopping`.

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

    def advance(length: tf.Tensor, beam: _Beam, batch: Sentences) -> tuple[tf.Tensor, _Beam, _Ending]:
        live = Live(batch.places, beam.tokens, beam.log_probs, length)
        log_probs, state = problem.step(beam.last, beam.state, batch.memory)
        for rule in rules:
            log_probs = rule(live, log_probs)
        chosen = strategy.select(live, log_probs, beam.progress)
        tokens, kept = take((beam.tokens, state), chosen.parents)
        tokens = tf.concat([tokens, tf.expand_dims(chosen.tokens, 2)], 2)
        longer = _Beam(tokens, chosen.tokens, chosen.log_probs, kept, chosen.progress)
        return length + 1, longer, _Ending(beam.tokens, chosen.ended, state, chosen.ends)

    def run_until_some_end(length: tf.Tensor, rows: tuple[_Beam, _Pool], batch: Sentences) -> tuple[Any, ...]:
        # Most steps end nothing, so the inner loop has no pool and no stopping rule. It also leaves the
        # memory alone: copying that at every step would cost more than attention.
        beam, pool = rows
        last_length = tf.where(is_possible(tf.reduce_max(pool.scores)), length, tf.reduce_min(batch.limits))

        def step(_: tf.Tensor, length: tf.Tensor, beam: _Beam, __: _Ending) -> tuple[Any, ...]:
            length, beam, ending = advance(length, beam, batch)
            some_end = tf.reduce_max(tf.cast(ending.chosen, tf.int32))
            return length + some_end * width <= last_length, length, beam, ending

        # The first condition is a constant, as OpenVINO may read it before it has been computed.
        _, length, beam, ending = shrinking_loop(
            lambda goes_on, *_: goes_on,
            step,
            (
                tf.constant(True),
                length,
                beam,
                _Ending(beam.tokens, beam.log_probs, beam.state, beam.last < 0),
            ),
            (0, 0, _BEAM_AXES, _ENDING_AXES),
        )
        # At the limit END is forced, at its true cost.
        at_limit = tf.expand_dims(batch.limits, 1) < length
        finishes = (ending.chosen | at_limit) & is_possible(ending.log_probs)
        scores = tf.where(finishes, scorer(ending.log_probs, length, ending.state), IMPOSSIBLE)
        pool = _best_of(
            pool, _Pool(padded(ending.tokens, width - length), scores, ending.log_probs), strategy.size
        )
        settled = stop(pool.scores, lambda at: scorer(beam.log_probs, at, beam.state), length, batch.limits)
        return (
            length,
            (beam, pool),
            at_limit | (settled & is_possible(tf.reduce_max(pool.scores, 1, True))),
            pool,
        )

    start = tf.fill([count, 1], START)
    beam = _Beam(
        tokens=tf.expand_dims(start, 2),
        last=start,
        log_probs=tf.zeros([count, 1]),
        state=problem.state,
        progress=strategy.start(),
    )
    batch = Sentences(tf.range(count), problem.limits, problem.memory)
    pool, nothing = (_empty_pool(rows, strategy.size, width) for rows in (count, 0))
    tokens, scores, log_probs = until_all_have_left(
        run_until_some_end, (beam, pool), (_BEAM_AXES, 3), batch, nothing
    )
    return as_hypotheses(tokens, scores, log_probs, problem.limits)


def _best_of(pool: _Pool, new: _Pool, size: tf.Tensor | int) -> _Pool:
    both = tf.nest.map_structure(lambda old, new: tf.concat([old, new], 1), pool, new)
    scores, best = tf.math.top_k(both.scores, size)
    tokens, log_probs = take((both.tokens, both.log_probs), best)
    return _Pool(tokens, scores, log_probs)


def _empty_pool(count: tf.Tensor | int, size: tf.Tensor | int, width: tf.Tensor | int) -> _Pool:
    nothing = tf.fill([count, size], IMPOSSIBLE)
    return _Pool(tf.fill([count, size, width], PAD), nothing, nothing)
