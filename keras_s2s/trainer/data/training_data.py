"""Read the corpora once: clean and cache the training pairs, and set the validation pairs aside."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_s2s.config import DataConfig
from keras_s2s.corpora import Corpus, Pair
from keras_s2s.corpora.base import normalised
from keras_s2s.corpora.cleaning import Cleaner, is_blank
from keras_s2s.errors import RunError, UserError
from keras_s2s.text.directions import untagged
from keras_s2s.tokenizer.no_break import Spacing
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer.data.targets import Targets

logger = logging.getLogger(__name__)

_MOST_HELD_OUT = 0.05
_PAIRS_FOR_A_MEAN = 5000
_CHUNK_PAIRS = 10_000


def _key(source: str) -> int:
    """A sentence is the same one, whatever language it goes into."""
    return hash(untagged(source)[1])


class PairStore:
    """Normalised pairs on disk with random access, so that a corpus of any size can be shuffled exactly.

    The file in `folder` is nameless, and vanishes however the process ends. Memory holds only where each
    pair starts, and a hash of its source.
    """

    def __init__(self, pairs: Iterable[Pair], folder: Path | None = None) -> None:
        digest = hashlib.sha256()
        sizes, hashes = [np.zeros(1, np.int64)], [np.zeros(0, np.int64)]
        remaining = iter(pairs)
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (open until `close`)
            while chunk := list(islice(remaining, _CHUNK_PAIRS)):
                # Normalised text has neither tabs nor line ends.
                records = [f"{source}\t{target}\n".encode() for source, target in chunk]
                block = b"".join(records)
                digest.update(block)
                self._file.write(block)
                sizes.append(np.fromiter(map(len, records), np.int64))
                hashes.append(np.fromiter((_key(source) for source, _ in chunk), np.int64))
            self._file.flush()
        except OSError as error:
            where = folder or tempfile.gettempdir()
            raise RunError(f"cannot cache the corpus in {where}: {error.strerror or error}") from error
        self.fingerprint = digest.hexdigest()
        self._offsets = np.cumsum(np.concatenate(sizes))
        self._source_hashes = np.concatenate(hashes)

    def __len__(self) -> int:
        return len(self._source_hashes)

    def sizes(self) -> np.ndarray:
        """Bytes in each pair."""
        return np.diff(self._offsets)

    def has_source_in(self, sources: Iterable[str]) -> np.ndarray:
        """For each stored pair, whether its source is one of `sources`."""
        wanted = np.unique(np.fromiter(map(_key, sources), np.int64))
        nearest = np.searchsorted(wanted, self._source_hashes).clip(max=len(wanted) - 1)
        return wanted[nearest] == self._source_hashes

    def stream(self, indices: np.ndarray) -> Iterator[Pair]:
        for start, end in zip(self._offsets[indices], self._offsets[indices + 1], strict=True):
            yield Pair(*os.pread(self._file.fileno(), end - start - 1, start).decode().split("\t"))

    def pairs(self, indices: np.ndarray) -> list[Pair]:
        return list(self.stream(indices))

    def close(self) -> None:
        self._file.close()


class Part(NamedTuple):
    """One corpus of a mix."""

    name: str
    share: float
    indices: np.ndarray  # of its pairs in the store
    mean_length: float  # of a target


def mixed_epoch(parts: Sequence[Part], random: np.random.Generator) -> np.ndarray:
    """About as many pairs as all the corpora have. None comes again before all of its corpus have come."""
    weights = [part.share / part.mean_length for part in parts]
    total, chosen = sum(len(part.indices) for part in parts), []
    for part, weight in zip(parts, weights, strict=True):
        passes, rest = divmod(max(1, round(total * weight / sum(weights))), len(part.indices))
        chosen += [np.tile(part.indices, passes), random.choice(part.indices, rest, replace=False)]
    return np.concatenate(chosen)


@dataclass(frozen=True)
class TrainingData:
    store: PairStore
    indices: np.ndarray  # of the pairs in `store` to train on
    valid: list[Pair]
    source_lang: str | None = None
    target_lang: str | None = None
    spacing: Mapping[str, str] = field(default_factory=dict)  # where the targets have no-break spaces
    held_out: bool = False  # whether `valid` was taken from the training corpus
    mix: tuple[Part, ...] = ()  # if there is one, the training corpus is its first part
    also_valid: Mapping[str, list[Pair]] = field(default_factory=dict)
    targets: Targets = field(default_factory=Targets)

    def describe(self) -> str:
        origin = "held out" if self.held_out else "used"
        shares = (
            f"{part.share:.0%} of the tokens from {len(part.indices):,} in {part.name}" for part in self.mix
        )
        counts = f"{len(self.indices):,} training pairs, {len(self.valid):,} {origin} for validation"
        return "; ".join([counts, *shares])

    @property
    def fingerprint(self) -> str:
        valid = "".join(f"{source}\t{target}\n" for source, target in self.valid)
        mix = "".join(f"{part.share} {len(part.indices)}\n" for part in self.mix)
        return hashlib.sha256((self.store.fingerprint + valid + mix).encode()).hexdigest()

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        """The pairs of one epoch, not yet shuffled."""
        return mixed_epoch(self.mix, random) if self.mix else self.indices

    def in_tokens(self, tokenizer: Tokenizer) -> "TrainingData":
        """Until there is a tokenizer, a mix is weighed in characters."""
        return self._weighed(lambda targets: [len(ids) + 1 for ids in tokenizer.encode(targets)])

    def _weighed(self, lengths: Callable[[list[str]], list[int]]) -> "TrainingData":
        def weighed(part: Part) -> Part:
            pairs = self.store.pairs(_sample(part.indices, _PAIRS_FOR_A_MEAN))
            return part._replace(mean_length=float(np.mean(lengths([target for _, target in pairs]))))

        return replace(self, mix=tuple(map(weighed, self.mix)))

    def sample(self, count: int) -> list[Pair]:
        return self.store.pairs(_sample(self.epoch(np.random.default_rng(0)), count))

    def size(self, indices: np.ndarray) -> int:
        """In bytes."""
        return int(self.store.sizes()[indices].sum())

    def longest(self, count: int) -> list[Pair]:
        sizes = self.store.sizes()[self.indices]
        count = min(count, len(sizes))
        return self.store.pairs(self.indices[np.argpartition(sizes, -count)[-count:]])


def read_training_data(
    train: Sequence[Corpus],
    valid: Sequence[Corpus],
    config: DataConfig,
    cache_folder: Path | None,
    mix: Sequence[tuple[float, Corpus]] = (),
    also_valid: Sequence[Corpus] = (),
    targets: Targets | None = None,
) -> TrainingData:
    targets = targets or Targets()

    def validation(corpus: Corpus) -> list[Pair]:
        return [*targets(corpus, iter(_read_validation(corpus, config.valid_pairs, cache_folder)))]

    # The smaller corpora first, so that a mistake in one is found at once.
    given = [pair for corpus in valid for pair in validation(corpus)]
    watched = {corpus.name: validation(corpus) for corpus in also_valid}
    corpora, spacing, edges = [*train, *(corpus for _, corpus in mix)], Spacing(), [0]

    def read(corpus: Corpus) -> Iterator[Pair]:
        for source, target in corpus.as_written():
            for text in (target, source)[: 1 + targets.both_ways]:
                spacing.add(text)  # before its no-break spaces are folded
            yield normalised(source, target)

    def cleaned() -> Iterator[Pair]:
        for corpus in corpora:
            cleaner = Cleaner(config.max_characters, config.max_length_ratio)
            yield from targets(corpus, cleaner.clean(read(corpus), corpus.name))
            edges.append(edges[-1] + cleaner.kept * (1 + targets.both_ways))

    store = PairStore(cleaned(), cache_folder)
    indices, valid_pairs = np.arange(len(store)), list(given)
    if given:
        _warn_of_overlap(store, given)
    # Each direction is validated. One that no given pairs cover has some held out of its first corpus.
    covered = {tag for corpus in valid for tag in targets.tags_of(corpus)}
    for corpus, (start, end) in zip(corpora, pairwise(edges), strict=True):
        if not covered or (targets.are_tagged and not covered >= targets.tags_of(corpus) - {None}):
            covered |= targets.tags_of(corpus)
            unseen, held_out = _hold_out(store, np.arange(start, end), config.valid_pairs, targets.both_ways)
            indices, valid_pairs = np.intersect1d(indices, unseen, assume_unique=True), valid_pairs + held_out
    for name, pairs in watched.items():
        _warn_of_overlap(store, pairs, f"sentences of {name}")
    parts = []
    shares = [(1 - sum(share for share, _ in mix), train[0]), *mix]
    by_corpus = np.split(indices, indices.searchsorted(edges[len(train) : -1]))
    for (share, corpus), own in zip(shares, by_corpus, strict=True):
        if not len(own):
            raise UserError(
                f"all the pairs of {corpus.name} are held out for validation; give other pairs for that"
            )
        parts.append(Part(corpus.name, share, own, 1.0))
    languages = train[0].source_lang, train[0].target_lang
    data = TrainingData(store, indices, valid_pairs, *languages, spacing.rules(), held_out=not given)
    data = replace(data, mix=tuple(parts) if mix else (), also_valid=watched, targets=targets)
    return data._weighed(lambda targets: [*map(len, targets)])


def _read_validation(corpus: Corpus, most: int, cache_folder: Path | None) -> list[Pair]:
    store = PairStore((pair for pair in corpus if not any(map(is_blank, pair))), cache_folder)
    pairs = store.pairs(np.sort(_sample(np.arange(len(store)), most)))
    store.close()
    if not pairs:
        raise UserError(f"{corpus.name} has no pairs to validate on")
    return pairs


def _hold_out(store: PairStore, own: np.ndarray, most: int, both_ways: bool) -> tuple[np.ndarray, list[Pair]]:
    """From one corpus's `own` pairs. With `both_ways`, each goes with its reverse, which is the next."""
    everything, rows = np.arange(len(store)), own.reshape(-1, 1 + both_ways)
    chosen = rows[_sample(np.arange(len(rows)), min(most, int(_MOST_HELD_OUT * len(rows))))].ravel()
    if not len(chosen):
        logger.warning("too few pairs to hold any out, so validation uses the training pairs")
        return everything, store.pairs(own)
    valid = store.pairs(chosen)
    # Other translations of a held-out sentence go too, or validation would reward memorising.
    is_seen = store.has_source_in(source for source, _ in valid)
    if is_seen[own].mean() <= 0.2:
        return np.flatnonzero(~is_seen), valid
    logger.warning("the corpus repeats itself, so held-out sentences are also trained on")
    return np.delete(everything, chosen), valid


def _warn_of_overlap(store: PairStore, valid: list[Pair], what: str = "validation sentences") -> None:
    repeats = np.flatnonzero(store.has_source_in(source for source, _ in valid))
    seen = {source for source, _ in store.pairs(repeats)}
    if count := sum(source in seen for source, _ in valid):
        flattery = "are also in training, which flatters the validation scores"
        logger.warning("%d of %d %s %s", count, len(valid), what, flattery)


def _sample(indices: np.ndarray, count: int) -> np.ndarray:
    # The run's seed plays no part, so that runs on one corpus share a tokenizer and a validation set.
    return np.random.default_rng(0).choice(indices, min(count, len(indices)), replace=False)
