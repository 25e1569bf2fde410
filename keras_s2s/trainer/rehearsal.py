"""Keep a fine-tuned model near its parent, without the corpus that the parent learned from.

Beside each batch the model reads some made-up sources, and is drawn towards the probabilities that the parent
gives for them (Li and Hoiem, 2017). They are rows of random words. Taking the parent's translations of such
rows as targets would teach nonsense, but the distance between two distributions is zero until the model
moves.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from keras_s2s.artifacts.run_folder import Manifest, build_model
from keras_s2s.artifacts.weights import Arrays, named_variables
from keras_s2s.inference import Inference
from keras_s2s.model import Seq2Seq
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, PAD, START
from keras_s2s.trainer.planning.fine_tuning import PREFIX, SOURCES

_INPUTS = f"{PREFIX}target_inputs"
_ROWS_A_SEARCH, _TARGET_LENGTH = 512, 12
_ROWS_A_BATCH = 32


class Rehearsal:
    """From a checkpoint's arrays. At step 0 those have only the sources, and the weights are the parent's."""

    def __init__(self, arrays: Arrays, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self.arrays = {name: values for name, values in arrays.items() if name.startswith(PREFIX)}
        if _INPUTS not in arrays:
            self._translate(arrays, manifest, tokenizer)
        tensors = {name: tf.constant(values) for name, values in self.arrays.items()}
        self._sources, self._inputs = tensors.pop(SOURCES), tensors.pop(_INPUTS)
        self.parent = {name.removeprefix(PREFIX): weight for name, weight in tensors.items()}

    def _translate(self, weights: Arrays, manifest: Manifest, tokenizer: Tokenizer) -> None:
        parent = build_model(manifest.config, tokenizer.size)
        own = {PREFIX + name: weights[name].astype(np.float32) for name in named_variables(parent)}
        parent.set_weights(list(own.values()))
        self.arrays |= own
        inference = Inference(parent, tokenizer.banned_ids, length_ratio=1)
        inputs = np.zeros((len(self.arrays[SOURCES]), 1 + _TARGET_LENGTH), np.int32)
        inputs[:, 0] = START
        for start in range(0, len(inputs), _ROWS_A_SEARCH):
            rows = slice(start, start + _ROWS_A_SEARCH)
            found = inference.search(self.arrays[SOURCES][rows], beam_size=1).target_ids.numpy()
            found = found[:, 0, :_TARGET_LENGTH]
            inputs[rows, 1 : 1 + found.shape[1]] = np.where(found == END, PAD, found)
        self.arrays[_INPUTS] = inputs

    def draw(self, model: Seq2Seq, seed: tf.Tensor) -> Callable[[], tf.Tensor]:
        """Call this with the parent's weights in `model`, and its result with the new ones.

        That gives the mean cross-entropy between them, on some rows that `seed` picks.
        """
        rows = tf.random.stateless_uniform([_ROWS_A_BATCH], seed, 0, self._inputs.shape[0], tf.int32)
        batch = tf.gather(self._sources, rows), tf.gather(self._inputs, rows)
        real = tf.cast(tf.not_equal(batch[1], PAD), tf.float32)  # [rows,T]
        wanted = tf.nn.softmax(model(batch))  # [rows,T,V]

        def loss() -> tf.Tensor:
            losses = tf.nn.softmax_cross_entropy_with_logits(wanted, model(batch, training=True))
            return tf.reduce_sum(real * losses) / tf.reduce_sum(real)

        return loss
