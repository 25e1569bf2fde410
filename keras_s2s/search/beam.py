"""Plain beam search's choice: the most likely continuations."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Live, Selection, take
from keras_s2s.tokens import END

BLOCK = 64


class Best(NamedTuple):
    """Keeps `size` hypotheses. END finishes one only if it is likely enough to have been among them.

    Args:
        size: The beam size. With 1 the search is greedy.

    Example:
        >>> from keras_s2s.search.parts import Live
        >>> live = Live(sentences=[0], tokens=[[[2]]], log_probs=tf.zeros([1, 1]), length=0)
        >>> log_probs = tf.math.log([[[1e-9, 1e-9, 1e-9, 0.1, 0.3, 0.6]]])  # 3 is END
        >>> Best(2).select(live, log_probs, ()).tokens.numpy().tolist()
        [[5, 4]]
    """

    size: tf.Tensor | int

    def start(self) -> Any:
        return ()

    def select(self, live: Live, log_probs: tf.Tensor, progress: Any) -> Selection:
        sums, parents, tokens = top_continuations(live.log_probs, log_probs, self.size)
        ended = live.log_probs + tf.gather(log_probs, END, axis=2)
        return Selection(parents, tokens, sums, ended >= tf.reduce_min(sums, 1, keepdims=True), ended)


def top_continuations(
    so_far: tf.Tensor, log_probs: tf.Tensor, count: tf.Tensor | int
) -> tuple[tf.Tensor, ...]:
    """The best `count` of `so_far` [B,K] + `log_probs` [B,K,V], END apart: sums, hypotheses and tokens.

    They all lie in the blocks of the vocabulary with the best maxima. Finding those first is exact, and far
    cheaper than a top-k over everything. A vocabulary of unknown size must be a multiple of BLOCK.
    """
    block = _block_of(log_probs)
    size = log_probs.shape[-1] or tf.shape(log_probs)[2]
    blocks = reshape_tail(log_probs, 1, -1, block)  # [B,K*V/block,block]
    maxima = tf.reduce_max(reshape_tail(log_probs, 2, -1, block), 3) + tf.expand_dims(so_far, 2)
    # Twice as many, because each hypothesis has one block whose maximum may be END's.
    _, best_blocks = top(reshape_tail(maxima, 1, -1), 2 * count)
    starts = best_blocks * block  # places in K*V
    holds_end = tf.cast(tf.equal(starts % size, END - END % block), tf.int32)
    end_bans = np.outer([0, IMPOSSIBLE], np.arange(block) == END % block).astype(np.float32)
    offsets = tf.gather(end_bans, holds_end) + tf.expand_dims(take(so_far, starts // size), 2)
    sums, best = top(reshape_tail(take(blocks, best_blocks) + offsets, 1, -1), count)
    places = take(starts, best // block) + best % block
    return sums, places // size, places % size


def top_tokens(log_probs: tf.Tensor, count: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
    """`top` of [N,V] by way of its best blocks, which pays for its operators from a few rows on."""
    block = _block_of(log_probs)
    blocks = reshape_tail(log_probs, 1, -1, block)
    _, best_blocks = top(tf.reduce_max(blocks, 2), count)
    values, best = top(reshape_tail(take(blocks, best_blocks), 1, -1), count)
    return values, take(best_blocks, best // block) * block + best % block


def _block_of(log_probs: tf.Tensor) -> int:
    size = log_probs.shape[-1]
    return BLOCK if size is None else max(n for n in range(1, BLOCK + 1) if size % n == 0)


def reshape_tail(values: tf.Tensor, axes: int, *tail: int) -> tf.Tensor:
    """Reshape all but the first `axes` axes."""
    reshaped = tf.reshape(values, tf.concat([tf.shape(values)[:axes], tail], 0))
    reshaped.set_shape([None] * (axes + len(tail)))
    return reshaped


def top(values: tf.Tensor, count: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
    # A small vocabulary may offer fewer candidates than a wide beam asks for.
    is_greedy = not tf.is_tensor(count) and count == 1
    return tf.math.top_k(values, count if is_greedy else tf.minimum(count, tf.shape(values)[-1]))
