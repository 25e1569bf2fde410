"""The tokens that a sentence's translation is likely to need."""

import tensorflow as tf

from keras_s2s.search.beam import BLOCK
from keras_s2s.tokens import PAD

# Added to the logits of tokens off a sentence's list. e**-40 vanishes in a float32 sum, whereas IMPOSSIBLE
# underflows in the softmax, which then takes onnxruntime five times as long on Intel processors.
OFF_LIST = -40.0


def shortlist(
    source_ids: tf.Tensor, lexicon: tf.Tensor, always: tf.Tensor, vocab_size: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """The ids [U] that some sentence may use, in order, and which of them each one may [B,U].

    `lexicon` [V,N] lists the tokens that each source token allows, and `always` [F] those allowed anywhere.
    The batch shares one matrix product over the union, and the mask keeps its sentences independent.
    `always` must hold the reserved ids, so that they keep their numbers.
    """
    batch, length = tf.shape(source_ids)[0], tf.shape(source_ids)[1]
    listed = tf.reshape(tf.cast(tf.gather(lexicon, source_ids), tf.int32), [batch, length * lexicon.shape[1]])
    # A source token may always be copied: names and numbers mostly are.
    listed = tf.concat([tf.tile(always[None], [batch, 1]), source_ids, listed], 1)
    cells = tf.reshape(listed + tf.range(batch)[:, None] * vocab_size, [-1, 1])
    marks = tf.tensor_scatter_nd_update(
        tf.zeros([batch * vocab_size], tf.int32), cells, tf.ones_like(cells[:, 0])
    )
    marks = tf.reshape(marks, [-1, vocab_size])
    ids = tf.cast(tf.where(tf.reduce_sum(marks, 0) > 0)[:, 0], tf.int32)
    # Whole blocks, for the two-stage top-k. PAD is never chosen.
    ids = tf.concat([ids, tf.fill([BLOCK - 1 - (tf.size(ids) + BLOCK - 1) % BLOCK], PAD)], 0)
    return ids, tf.gather(marks, ids, axis=1) > 0
