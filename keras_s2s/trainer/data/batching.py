"""The tf.data pipeline: shuffle, augment, tokenise, bucket by length, pad, and shift for teacher forcing.

An epoch is one permutation of the corpus, read a window at a time. A window's batches depend only on the
seed and the window's number, so training can start again at any batch without replaying the earlier ones.
Python makes all of a window's batches in one call. TensorFlow is imported only when a data set is made.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.direction import from_argument
from keras_s2s.corpora.memory import Pairs
from keras_s2s.errors import UserError, named
from keras_s2s.tokenizer.padding import padded
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, PAD, START
from keras_s2s.trainer.augment import Augment
from keras_s2s.trainer.data.buckets import Bucket, choose_buckets, plan_batches
from keras_s2s.trainer.data.training_data import PairStore, TrainingData

if TYPE_CHECKING:
    import tensorflow as tf

WINDOW_PAIRS = 32_768
_SPLITTING_ROUNDS, _FIT_BUCKETS = 2, 8
Rows = Sequence[Sequence[int]]


class Batch(NamedTuple):
    """int32 arrays or tensors, padded on the right with PAD."""

    source_ids: Any  # [B,S]
    target_inputs: Any  # [B,T], START then the target
    target_outputs: Any  # [B,T], the target then END
    positions: Any  # [N], where in the flattened [B*T] the real tokens are, so the loss skips padding
    labels: Any  # [N], `target_outputs` at those positions


BATCH_RANKS = Batch(2, 2, 2, 1, 1)


def batch_of(sources: Rows, targets: Rows, bucket: Bucket | None = None) -> Batch:
    """Padded to the bucket's shape, or else to the longest row."""
    arrays = [
        padded(sources),
        padded([[START, *row] for row in targets]),
        padded([[*row, END] for row in targets]),
    ]
    if bucket:
        lengths = bucket.source_length, bucket.target_length, bucket.target_length
        arrays = [
            _enlarged(array, bucket.rows, length) for array, length in zip(arrays, lengths, strict=True)
        ]
    positions = np.flatnonzero(arrays[2]).astype(np.int32)
    real = [positions, arrays[2].ravel()[positions]]
    return Batch(*arrays, *(_enlarged(array, bucket.tokens) if bucket else array for array in real))


def _enlarged(array: np.ndarray, *shape: int) -> np.ndarray:
    return np.pad(array, [(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=True)])


class BatchStream:
    """Endless batches of the training pairs. With `fixed_shapes` each has its bucket's, as XLA needs."""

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
        self._store, self._tokenizer, self._buckets, self._seed = data.store, tokenizer, buckets, seed
        self._fixed_shapes, self._augment = fixed_shapes, augment
        self._subword_sampling, self._halves = subword_sampling, halves_of_pieces(tokenizer)

        @lru_cache(maxsize=1)
        def windows_of(epoch: int) -> list[np.ndarray]:
            random = np.random.default_rng([seed, epoch])
            return np.array_split(random.permutation(data.epoch(random)), self.windows_per_epoch)

        self._windows_of = windows_of

    def dataset(self, window: int = 0, skip: int = 0, stop_window: int = 2**62) -> "tf.data.Dataset":
        """Elements are (window, number within it, Batch), from batch `skip` of `window` on."""
        import tensorflow as tf

        def serialised(number: np.ndarray) -> np.ndarray:
            """[batches, 5] strings, since arrays of many shapes cannot cross as one tensor."""
            protos = [tf.make_tensor_proto(array) for batch in self._batches(int(number)) for array in batch]
            return np.array([proto.SerializeToString() for proto in protos], object).reshape(
                -1, len(BATCH_RANKS)
            )

        def parsed(row: "tf.Tensor") -> Batch:
            tensors = (tf.io.parse_tensor(row[index], tf.int32) for index in range(len(BATCH_RANKS)))
            return Batch(*map(tf.ensure_shape, tensors, ([None] * rank for rank in BATCH_RANKS)))

        def batches(number: "tf.Tensor") -> "tf.data.Dataset":
            rows = tf.ensure_shape(tf.numpy_function(serialised, [number], tf.string), [None, None])
            numbered = tf.data.Dataset.from_tensor_slices(rows).enumerate()
            first = skip * tf.cast(tf.equal(number, window), tf.int64)
            return numbered.skip(first).map(lambda index, row: (number, index, parsed(row)))

        # A batch takes far less time to make than to train on, so background threads would only take cores.
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_optimization.apply_default_optimizations = False
        return tf.data.Dataset.range(window, stop_window).flat_map(batches).with_options(options)

    def _batches(self, window: int) -> list[Batch]:
        epoch, within = divmod(window, self.windows_per_epoch)
        pairs = self._store.pairs(self._windows_of(epoch)[within])
        changed = self._augment(pairs, f"{self._seed} {window}") if self._augment else pairs
        sources, targets = map(self._tokenizer.encode, zip(*changed, strict=True))
        random = np.random.default_rng([self._seed, window, 1])
        if self._subword_sampling:
            # Sampled targets would spread a translation's probability over spellings, which hurts search.
            sources = split_pieces(sources, self._halves, self._subword_sampling, random)
        source_lengths, target_lengths = (np.array([*map(len, side)]) for side in (sources, targets))
        batches = []
        for number, rows in plan_batches(source_lengths, target_lengths + 1, self._buckets, random):
            shape = self._buckets[number] if self._fixed_shapes else None
            batches.append(batch_of([sources[row] for row in rows], [targets[row] for row in rows], shape))
        return batches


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


def split_pieces(rows: Rows, halves: np.ndarray, rate: float, random: np.random.Generator) -> list[list[int]]:
    """Split each piece in two with probability `rate`, then give every piece a second such chance.

    This shows other spellings of a text, as BPE-dropout does (Provilkov et al., 2020). SentencePiece's own
    sampling takes no seed for each call, so a resumed run could not repeat it.
    """
    pieces, edges = np.array([piece for row in rows for piece in row], int), np.cumsum([0, *map(len, rows)])
    for _ in range(_SPLITTING_ROUNDS):
        chosen = random.random(len(pieces)) < rate
        spelt = np.where(
            chosen[:, None], halves[pieces], np.pad(pieces[:, None], [(0, 0), (0, 1)])
        )  # [pieces, 2]
        pieces, edges = spelt[spelt != PAD], np.append(0, np.count_nonzero(spelt, 1).cumsum())[edges]
    return [pieces[start:end].tolist() for start, end in pairwise(edges)]


def make_dataset(
    pairs: Pairs,
    tokenizer: Tokenizer,
    batch_tokens: int = 1000,
    max_tokens: int = 256,
    seed: int = 1,
) -> "tf.data.Dataset":
    """One epoch of `((source_ids, target_inputs), target_outputs)` for `model.fit`, shuffled anew each pass.

    It has a length, so `fit` shows its progress.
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
    everything = store.stream(np.arange(len(store)))
    lengths = np.fromiter(([*map(len, tokenizer.encode(pair))] for pair in everything), (np.int32, 2))
    [kept] = np.nonzero(lengths.max(1) <= max_tokens)
    if not len(kept):
        raise UserError(f"there are no pairs with 1 to {max_tokens} tokens on each side")
    sources, targets = lengths[kept].T
    buckets = choose_buckets(sources, targets + 1, _FIT_BUCKETS, batch_tokens, max_tokens)
    random, by_bucket = np.random.default_rng(seed), defaultdict(list)
    for number, rows in plan_batches(sources, targets + 1, buckets, random):
        by_bucket[number].append(kept[rows])

    def epoch() -> Iterator[Any]:
        """A bucket's pairs are dealt anew into as many batches, so every epoch has the same length."""
        dealt = [
            rows
            for planned in by_bucket.values()
            for rows in np.array_split(random.permutation(np.concatenate(planned)), len(planned))
        ]
        for index in random.permutation(len(dealt)):
            source_rows, target_rows = map(tokenizer.encode, zip(*store.pairs(dealt[index]), strict=True))
            batch = batch_of(source_rows, target_rows)
            yield (batch.source_ids, batch.target_inputs), batch.target_outputs

    import tensorflow as tf

    ids = tf.TensorSpec([None, None], tf.int32)
    batches = tf.data.Dataset.from_generator(epoch, output_signature=((ids, ids), ids))
    return batches.apply(tf.data.experimental.assert_cardinality(sum(map(len, by_bucket.values()))))
