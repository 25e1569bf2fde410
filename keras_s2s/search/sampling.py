"""Drawing each token at random."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_s2s.search.parts import IMPOSSIBLE, Live, Selection, is_possible, take
from keras_s2s.tokens import END


class Sample(NamedTuple):
    """Draws independent samples. The caller supplies the randomness, so batching cannot change a draw.

    Args:
        uniform: Random numbers in [0,1), one for each step of each sample: [B,samples,1+limit].
        temperature: Below 1 favours the likely tokens more, and above 1 less.
        top_k: Draw only from this many likeliest tokens; 0 for all.
        top_p: Draw only from the fewest likeliest tokens that have this much probability between them.

    Example:
        >>> from keras_s2s.search.parts import Live
        >>> live = Live(sentences=[0], tokens=[[[2]]], log_probs=tf.zeros([1, 1]), length=0)
        >>> log_probs = tf.math.log([[[1e-9, 1e-9, 1e-9, 0.1, 0.3, 0.6]]])  # 3 is END
        >>> two_samples = Sample(uniform=tf.constant([[[0.2], [0.9]]]))
        >>> two_samples.select(live, log_probs, ()).tokens.numpy().tolist()
        [[4, 5]]
    """

    uniform: tf.Tensor
    temperature: tf.Tensor | float = 1.0
    top_k: tf.Tensor | int = 0
    top_p: tf.Tensor | float = 1.0

    @property
    def size(self) -> tf.Tensor:
        return tf.shape(self.uniform)[1]

    def start(self) -> Any:
        return ()

    def select(self, live: Live, log_probs: tf.Tensor, progress: Any) -> Selection:
        batch, present, vocabulary = tf.unstack(tf.shape(log_probs))
        # At the first step every sample descends from the one empty hypothesis.
        parents = tf.tile(tf.minimum(tf.range(self.size), present - 1)[None], [batch, 1])
        count = tf.where(self.top_k > 0, tf.minimum(self.top_k, vocabulary), vocabulary)
        ranked, ids = take(tuple(tf.math.top_k(log_probs, count)), parents)  # [B,K,count]
        shares = tf.nn.softmax((ranked - ranked[..., :1]) / self.temperature) * tf.cast(
            is_possible(ranked), tf.float32
        )
        # The nucleus is the fewest tokens that hold top_p between them (Holtzman et al., 2020).
        shares = tf.where(tf.cumsum(shares, 2, exclusive=True) < self.top_p, shares, 0.0)
        # In order of id: rounding, which differs with the batch's shape, reorders the ranks of near ties.
        by_id = tf.argsort(ids, 2)
        cumulative = tf.cumsum(tf.gather(shares, by_id, batch_dims=2), 2)
        total = cumulative[..., -1:]
        draws = tf.gather(self.uniform[:, :, live.length], live.sentences)[..., None] * total
        passed = tf.reduce_sum(tf.cast((cumulative <= draws) & (cumulative < total), tf.int32), 2)
        picked = tf.gather(by_id, passed, batch_dims=2)
        tokens = tf.gather(ids, picked, batch_dims=2)
        sums = take(live.log_probs, parents) + tf.gather(ranked, picked, batch_dims=2)
        ended = tf.equal(tokens, END)
        ends = tf.cond(present < self.size, lambda: tf.reduce_any(ended, 1, keepdims=True), lambda: ended)
        with_end = live.log_probs + tf.gather(log_probs, END, axis=2)
        return Selection(parents, tokens, tf.where(ended, IMPOSSIBLE, sums), ends, with_end)
