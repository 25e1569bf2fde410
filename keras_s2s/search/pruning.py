"""A beam that narrows where the model is sure, and spends nothing on its empty slots."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.beam import reshape_tail, top, top_tokens
from keras_s2s.search.loop import search
from keras_s2s.search.parts import IMPOSSIBLE, Hypotheses, Live, Problem, Scorer, Selection, is_possible, take
from keras_s2s.search.stopping import LiveScores
from keras_s2s.tokens import END, PAD

# With none, longer hypotheses are given up too soon, which costs a point of BLEU.
_FREE_TOKENS = 3


class _Likeliest(NamedTuple):
    """Each hypothesis's M best next tokens, in place of the whole vocabulary."""

    tokens: tf.Tensor  # [B,K,M]
    log_probs: tf.Tensor  # [B,K,M], IMPOSSIBLE for END
    end: tf.Tensor  # [B,K], END's log-probability


class _Choice(NamedTuple):
    """A strategy that is only a function."""

    size: tf.Tensor | int
    select: Callable[[Live, Any, Any], Selection]

    def start(self) -> Any:
        return ()


def search_within_margin(
    problem: Problem, size: tf.Tensor | int, margin: tf.Tensor | float, scorer: Scorer
) -> Hypotheses:
    """Beam search, less the hypotheses that are unlikely to win. It may find fewer than `size`.

    One is dropped if its log-probability is over `margin` behind the best (Freitag and Al-Onaizan, 2017).
    """

    def step(tokens: tf.Tensor, state: Any, memory: Any) -> tuple[Any, Any]:
        # The model takes each of the N hypotheses that are left for a sentence of its own.
        is_left = tokens > PAD
        places = tf.where(is_left)  # [N,2]
        sentences, places = tf.gather(places, 0, axis=1), tf.expand_dims(places, 1)
        last, state = tf.nest.map_structure(lambda part: tf.gather_nd(part, places), (tokens, state))
        memory = tf.nest.map_structure(lambda part: tf.gather(part, sentences), memory)
        stepped = problem.step(last, state, memory)
        log_probs, state = tf.nest.map_structure(lambda part: tf.squeeze(part, 1), stepped)
        values, ids = top_tokens(log_probs, size + 1)
        offered = _Likeliest(
            ids, tf.where(tf.equal(ids, END), IMPOSSIBLE, values), tf.gather(log_probs, END, axis=1)
        )
        # [B,K]. An empty slot gets a neighbour's results, which its own IMPOSSIBLE outweighs.
        rows = tf.reshape(tf.cumsum(tf.reshape(tf.cast(is_left, tf.int32), [-1])) - 1, tf.shape(tokens))
        return tf.nest.map_structure(lambda part: tf.gather(part, rows), (offered, state))

    def select(live: Live, offered: _Likeliest, _: Any) -> Selection:
        sums, best = top(reshape_tail(offered.log_probs + tf.expand_dims(live.log_probs, 2), 1, -1), size)
        parents, tokens = best // tf.shape(offered.tokens)[2], take(reshape_tail(offered.tokens, 1, -1), best)
        chosen = _pruned(parents, tokens, sums, live.log_probs + offered.end, margin)
        return chosen._replace(tokens=tokens * tf.cast(is_possible(chosen.log_probs), tf.int32))  # or PAD

    return search(problem._replace(step=step), _Choice(size, select), scorer, stop=_none_is_ahead)


def search_few_within_margin(
    problem: Problem, size: tf.Tensor | int, margin: tf.Tensor | float, scorer: Scorer, vocab_size: Any
) -> Hypotheses:
    """The same result by the fewest operators, which is faster for a sentence or two.

    The model runs on the empty slots too. The step must score `vocab_size` tokens, which is at least `size`.
    """
    without_end = IMPOSSIBLE * tf.cast(tf.equal(tf.range(vocab_size), END), tf.float32)

    def select(live: Live, log_probs: tf.Tensor, _: Any) -> Selection:
        totals = log_probs + tf.expand_dims(live.log_probs, 2)
        sums, best = tf.math.top_k(reshape_tail(totals + without_end, 1, -1), size)
        return _pruned(best // vocab_size, best % vocab_size, sums, tf.gather(totals, END, axis=2), margin)

    return search(problem, _Choice(size, select), scorer, stop=_none_is_ahead)


def _pruned(
    parents: tf.Tensor, tokens: tf.Tensor, sums: tf.Tensor, ended: tf.Tensor, margin: Any
) -> Selection:
    floor = tf.reduce_max(sums, 1, keepdims=True) - margin
    kept = tf.where(sums >= floor, sums, IMPOSSIBLE)
    ends = ended >= tf.maximum(floor, tf.reduce_min(sums, 1, keepdims=True))
    return Selection(parents, tokens, kept, ends, ended)


def _none_is_ahead(finished: tf.Tensor, live: LiveScores, length: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
    """`best_looks_settled`, with a few free tokens in place of a pool that a narrow beam would never fill."""
    best_live = tf.reduce_max(live(length + _FREE_TOKENS), 1, keepdims=True)
    return best_live <= tf.reduce_max(finished, 1, keepdims=True)
