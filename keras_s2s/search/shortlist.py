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
    """The ids [U] that some sentence may use, `always` first, and which of them each one may [B,U].

    `lexicon` [V,N] lists the tokens that each source token allows, and `always` [F] those allowed anywhere.
    The batch shares one matrix product over the union, and the mask keeps its sentences independent.
    `always` must start with the reserved ids, so that they keep their numbers.
    """
    batch, length = tf.shape(source_ids)[0], tf.shape(source_ids)[1]
    listed = tf.reshape(tf.cast(tf.gather(lexicon, source_ids), tf.int32), [batch, length * lexicon.shape[1]])
    # A source token may always be copied: names and numbers mostly are.
    cells = tf.concat([source_ids, listed], 1) * batch + tf.expand_dims(tf.range(batch), 1)
    # [V,B] floats, which onnxruntime sums and gathers fastest.
    marks = tf.reshape(_marked(cells, vocab_size * batch), [vocab_size, batch])
    is_always = _marked(always, vocab_size)
    others = tf.cast(tf.reshape(tf.where(tf.reduce_sum(marks, 1) * (1 - is_always) > 0), [-1]), tf.int32)
    # Whole blocks, for the two-stage top-k. PAD is never chosen.
    ids = tf.concat([always, others, tf.fill([-(tf.size(always) + tf.size(others)) % BLOCK], PAD)], 0)
    return ids, tf.transpose(tf.gather(marks, ids)) + tf.gather(is_always, ids) > 0


def _marked(places: tf.Tensor, size: tf.Tensor | int) -> tf.Tensor:
    places = tf.reshape(places, [-1])
    return tf.tensor_scatter_nd_update(
        tf.zeros([size]), tf.expand_dims(places, 1), tf.ones_like(places, tf.float32)
    )
