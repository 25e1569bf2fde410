"""Show the model other spellings of the same text, in the manner of BPE-dropout (Provilkov et al., 2020).

SentencePiece's own sampling takes no seed in a graph, so a resumed run could not repeat it.
"""

import numpy as np
import tensorflow as tf

from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, PAD

_ROUNDS = 2


def halves_of_pieces(tokenizer: Tokenizer) -> np.ndarray:
    """int32 [vocabulary, 2]: the two commonest pieces that spell each piece, or itself and PAD."""
    pieces = tokenizer.pieces(range(tokenizer.size))
    ids = {piece: index for index, piece in enumerate(pieces) if index > END}
    halves = []
    for index, piece in enumerate(pieces):
        cuts = [(ids.get(piece[:cut]), ids.get(piece[cut:])) for cut in range(1, len(piece))]
        whole = [(left, right) for left, right in cuts if left and right and not piece.startswith("<")]
        halves.append(min(whole, key=max, default=(index, PAD)))
    return np.array(halves, np.int32)


def split_pieces(ids: tf.RaggedTensor, halves: np.ndarray, rate: float, seed: tf.Tensor) -> tf.RaggedTensor:
    """Split each piece in two with probability `rate`, then give every piece a second such chance."""
    for round_seed in tf.unstack(tf.random.split(seed, _ROUNDS)):
        pieces = ids.values
        chosen = tf.random.stateless_uniform(tf.shape(pieces), round_seed) < rate
        unsplit = tf.stack([pieces, tf.fill(tf.shape(pieces), PAD)], 1)
        spelt = tf.where(chosen[:, None], tf.gather(halves, pieces), unsplit)  # [pieces, 2]
        present = tf.not_equal(spelt, PAD)
        ends = tf.pad(tf.cumsum(tf.reduce_sum(tf.cast(present, tf.int64), 1)), [[1, 0]])
        values = tf.boolean_mask(spelt, present)
        ids = tf.RaggedTensor.from_row_splits(values, tf.gather(ends, ids.row_splits), validate=False)
    return ids
