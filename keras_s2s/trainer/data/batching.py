"""The tf.data pipeline: shuffle, augment, tokenise, bucket by length, pad, and shift for teacher forcing.

An epoch is one permutation of the corpus, read a window at a time. A window's batches depend only on the
seed and the window's number, so training can start again at any batch without replaying the earlier ones.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, PAD, START
from keras_s2s.trainer.augment import Augment
from keras_s2s.trainer.data.buckets import Bucket, plan_batches
from keras_s2s.trainer.data.training_data import TrainingData

WINDOW_PAIRS = 32_768


class Batch(NamedTuple):
    """int32, padded on the right with PAD."""

    source_ids: tf.Tensor  # [B,S]
    target_inputs: tf.Tensor  # [B,T], START then the target
    target_outputs: tf.Tensor  # [B,T], the target then END
    positions: tf.Tensor  # [N], where in the flattened [B*T] the real tokens are, so the loss skips padding
    labels: tf.Tensor  # [N], `target_outputs` at those positions


BATCH_SPEC = Batch(*(tf.TensorSpec([None] * rank, tf.int32) for rank in (2, 2, 2, 1, 1)))


class BatchStream:
    """Endless batches of the training pairs.

    With `fixed_shapes` a batch is padded to its bucket's shape, as XLA needs; otherwise to its longest row.
    """

    def __init__(
        self,
        data: TrainingData,
        tokenizer: Tokenizer,
        buckets: list[Bucket],
        *,
        seed: int,
        fixed_shapes: bool = False,
        subword_sampling: float = 0.0,
        augment: Augment | None = None,
        window_pairs: int = WINDOW_PAIRS,
    ) -> None:
        self.windows_per_epoch = math.ceil(len(data.indices) / window_pairs)
        self._store = data.store
        self._tokenizer = TfTokenizer(tokenizer.model_bytes)
        self._halves = halves_of_pieces(tokenizer)
        self._buckets = buckets
        self._seed = seed
        self._fixed_shapes = fixed_shapes
        self._subword_sampling = subword_sampling
        self._augment = augment

        @lru_cache(maxsize=1)
        def windows_of(epoch: int) -> list[np.ndarray]:
            random = np.random.default_rng([seed, epoch])
            order = random.permutation(data.epoch(random))
            return np.array_split(order, self.windows_per_epoch)

        self._windows_of = windows_of

    def dataset(self, window: int = 0, skip: int = 0, stop_window: int = 2**62) -> tf.data.Dataset:
        """Elements are (window, number within it, Batch), from batch `skip` of `window` on."""

        def batches(number: tf.Tensor, sources: tf.RaggedTensor, targets: tf.RaggedTensor) -> tf.data.Dataset:
            lengths = [sources.row_lengths(), targets.row_lengths() + 1]
            shapes, members, sizes = tf.numpy_function(self._plan, [number, *lengths], [tf.int64] * 3)
            shapes, members = tf.reshape(shapes, [-1, len(Bucket._fields)]), tf.reshape(members, [-1])
            starts = tf.pad(tf.cumsum(tf.reshape(sizes, [-1])), [[1, 0]])

            def batch(index: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, Batch]:
                rows = members[starts[index] : starts[index + 1]]
                bucket = Bucket(*tf.unstack(shapes[index])) if self._fixed_shapes else None
                return number, index, _padded(sources, targets, rows, bucket)

            first = skip * tf.cast(tf.equal(number, window), tf.int64)
            return tf.data.Dataset.range(first, tf.shape(shapes, tf.int64)[0]).map(batch)

        # A batch takes far less time to make than to train on, so background threads would only take cores.
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_optimization.apply_default_optimizations = False
        windows = tf.data.Dataset.range(window, stop_window).map(self._tokenised)
        return windows.flat_map(batches).with_options(options)

    def _tokenised(self, number: tf.Tensor) -> tuple[tf.Tensor, tf.RaggedTensor, tf.RaggedTensor]:
        texts = tf.ensure_shape(tf.numpy_function(self._read, [number], tf.string), [None, 2])
        sources, targets = self._tokenizer.encode(texts[:, 0]), self._tokenizer.encode(texts[:, 1])
        if self._subword_sampling:
            seed = tf.stack([tf.constant(self._seed, tf.int64), number])
            # Sampled targets would spread a translation's probability over spellings, which hurts search.
            sources = split_pieces(sources, self._halves, self._subword_sampling, seed)
        return number, sources, targets

    def _read(self, number: int) -> np.ndarray:
        epoch, within = divmod(int(number), self.windows_per_epoch)
        pairs = self._store.pairs(self._windows_of(epoch)[within])
        changed = self._augment(pairs, f"{self._seed} {number}") if self._augment else pairs
        return np.array([[source.encode(), target.encode()] for source, target in changed], object)

    def _plan(self, number: int, sources: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Each batch's bucket, all the batches' pairs end to end, and each batch's number of pairs."""
        random = np.random.default_rng([self._seed, int(number), 1])
        plan = plan_batches(sources, targets, self._buckets, random)
        return [
            np.array([self._buckets[bucket] for bucket, _ in plan], np.int64),
            np.concatenate([np.zeros(0, np.int64), *(members for _, members in plan)]),
            np.array([len(members) for _, members in plan], np.int64),
        ]


def _padded(
    sources: tf.RaggedTensor, targets: tf.RaggedTensor, rows: tf.Tensor, bucket: Bucket | None
) -> Batch:
    source_ids, _ = _gather_rows(sources, rows, bucket and bucket.source_length)
    target_ids, lengths = _gather_rows(targets, rows, bucket and bucket.target_length - 1)
    inputs = tf.pad(target_ids, [[0, 0], [1, 0]], constant_values=START)
    at_end = tf.equal(tf.range(tf.shape(inputs, tf.int64)[1]), lengths[:, None])
    outputs = tf.pad(target_ids, [[0, 0], [0, 1]]) + END * tf.cast(at_end, tf.int32)
    positions = tf.cast(tf.where(tf.reshape(outputs, [-1]))[:, 0], tf.int32)
    batch = Batch(source_ids, inputs, outputs, positions, tf.gather(tf.reshape(outputs, [-1]), positions))
    if bucket is None:
        return batch
    sizes = [bucket.rows] * 3 + [bucket.tokens] * 2
    return Batch(*map(_lengthened, batch, sizes))


def _gather_rows(ids: tf.RaggedTensor, rows: tf.Tensor, width: tf.Tensor | None) -> tuple[tf.Tensor, ...]:
    """The rows padded to `width` or else to the longest, and their lengths."""
    starts = tf.gather(ids.row_splits, rows)
    lengths = tf.gather(ids.row_splits, rows + 1) - starts
    columns = tf.range(tf.reduce_max(lengths) if width is None else width)
    present = tf.cast(columns < lengths[:, None], tf.int64)
    return tf.gather(ids.values, (starts[:, None] + columns) * present) * tf.cast(present, tf.int32), lengths


def _lengthened(tensor: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    missing = size - tf.shape(tensor, tf.int64)[0]
    return tf.pad(tensor, [[0, missing], *[[0, 0]] * (tensor.shape.rank - 1)])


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
