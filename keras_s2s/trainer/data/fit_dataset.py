"""Batches for `model.fit`. TensorFlow is imported only when they are made."""

from typing import TYPE_CHECKING

import numpy as np

from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.direction import from_argument
from keras_s2s.corpora.memory import Pairs
from keras_s2s.errors import UserError, named
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer.data.buckets import choose_buckets
from keras_s2s.trainer.data.training_data import PairStore, TrainingData

if TYPE_CHECKING:
    import tensorflow as tf

_FIT_BUCKETS = 8


def make_dataset(
    pairs: Pairs,
    tokenizer: Tokenizer,
    batch_tokens: int = 1000,
    max_tokens: int = 256,
    seed: int = 1,
) -> "tf.data.Dataset":
    """One epoch of `((source_ids, target_inputs), target_outputs)` for `model.fit`, shuffled anew each pass.

    Pairs with a blank side, or with more than `max_tokens` pieces on a side, are left out.

    Args:
        pairs: (source, target) texts, in any form that `open_corpus` takes.
        tokenizer: such as `learn_tokenizer` gives.
        batch_tokens: about how many target pieces a batch holds.
        max_tokens: the most pieces that a side may have.
        seed: decides the order.

    Example:
        >>> from keras_s2s import learn_tokenizer
        >>> pairs = [("the cat", "le chat"), ("the dog", "le chien")]
        >>> dataset = make_dataset(pairs, learn_tokenizer(text for pair in pairs for text in pair))
        >>> sum(len(target_outputs) for _, target_outputs in dataset)
        2
    """
    store = PairStore(pair for pair in from_argument(pairs, named("pairs"), ReadOptions()) if all(pair))

    import tensorflow as tf

    from keras_s2s.trainer.data.batching import WINDOW_PAIRS, BatchStream

    data = TrainingData(store, np.arange(len(store)), valid=[])
    sample = store.pairs(np.random.default_rng(seed).permutation(data.indices)[:WINDOW_PAIRS])
    lengths = np.array([[*map(len, tokenizer.encode(pair))] for pair in sample], int).reshape(-1, 2)
    sources, targets = lengths[lengths.max(1) <= max_tokens].T
    if not len(sources):
        raise UserError(f"there are no pairs with 1 to {max_tokens} tokens on each side")
    buckets = choose_buckets(sources, targets + 1, _FIT_BUCKETS, batch_tokens, max_tokens)
    stream = BatchStream(data, tokenizer, buckets, seed=seed)
    epochs_begun = tf.Variable(-1, dtype=tf.int64, trainable=False)

    # AutoGraph would look for `tf` in the annotations among the globals.
    def epoch(_: "tf.Tensor") -> "tf.data.Dataset":
        first = epochs_begun.assign_add(1) * stream.windows_per_epoch
        return stream.dataset(first, stop_window=first + stream.windows_per_epoch)

    batches = tf.data.Dataset.range(1).flat_map(epoch)
    return batches.map(lambda _, __, batch: ((batch.source_ids, batch.target_inputs), batch.target_outputs))
