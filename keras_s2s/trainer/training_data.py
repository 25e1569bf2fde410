"""Read the corpora once: clean and cache the training pairs, and set the validation pairs aside."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from keras_s2s.config import DataConfig
from keras_s2s.corpora import Corpus, Pair
from keras_s2s.corpora.cleaning import Cleaner
from keras_s2s.errors import UserError
from keras_s2s.text.no_break import Spacing
from keras_s2s.trainer.pair_store import PairStore

logger = logging.getLogger(__name__)

_MOST_HELD_OUT = 0.05


@dataclass(frozen=True)
class TrainingData:
    store: PairStore
    indices: np.ndarray  # of the pairs in `store` to train on
    valid: list[Pair]
    source_lang: str | None
    target_lang: str | None
    spacing: Mapping[str, str] = field(default_factory=dict)  # where the targets have no-break spaces
    held_out: bool = False  # whether `valid` was taken from the training corpus

    def describe(self) -> str:
        origin = "held out" if self.held_out else "used"
        return f"{len(self.indices):,} training pairs, {len(self.valid):,} {origin} for validation"

    @property
    def fingerprint(self) -> str:
        valid = "".join(f"{source}\t{target}\n" for source, target in self.valid)
        return hashlib.sha256((self.store.fingerprint + valid).encode()).hexdigest()

    def sample(self, count: int) -> list[Pair]:
        return self.store.pairs(_sample(self.indices, count))

    def longest(self, count: int) -> list[Pair]:
        sizes = self.store.sizes()[self.indices]
        count = min(count, len(sizes))
        return self.store.pairs(self.indices[np.argpartition(sizes, -count)[-count:]])


def read_training_data(
    train: Corpus, valid: Corpus | None, config: DataConfig, cache_folder: Path | None
) -> TrainingData:
    # The smaller corpus first, so that a mistake in it is found at once.
    given = _read_validation(valid, config.valid_pairs, cache_folder) if valid is not None else []
    cleaner = Cleaner(config.max_characters, config.max_length_ratio)
    spacing = Spacing()
    train.watch_targets = spacing.add
    store = PairStore(cleaner.clean(train, train.name), cache_folder)
    if given:
        indices, valid_pairs = np.arange(len(store)), given
        _warn_of_overlap(store, given)
    else:
        indices, valid_pairs = _hold_out(store, config.valid_pairs)
    return TrainingData(
        store, indices, valid_pairs, train.source_lang, train.target_lang, spacing.rules(), held_out=not given
    )


def _read_validation(corpus: Corpus, most: int, cache_folder: Path | None) -> list[Pair]:
    store = PairStore((pair for pair in corpus if all(pair)), cache_folder)
    pairs = store.pairs(np.sort(_sample(np.arange(len(store)), most)))
    store.close()
    if not pairs:
        raise UserError(f"{corpus.name} has no pairs to validate on")
    return pairs


def _hold_out(store: PairStore, most: int) -> tuple[np.ndarray, list[Pair]]:
    everything = np.arange(len(store))
    chosen = _sample(everything, min(most, int(_MOST_HELD_OUT * len(store))))
    if not len(chosen):
        logger.warning("too few pairs to hold any out, so validation uses the training pairs")
        return everything, store.pairs(everything)
    valid = store.pairs(chosen)
    # Other translations of a held-out sentence go too, or validation would reward memorising.
    unseen = np.flatnonzero(~store.has_source_in(source for source, _ in valid))
    if len(unseen) >= 0.8 * len(store):
        return unseen, valid
    logger.warning("the corpus repeats itself, so held-out sentences are also trained on")
    return np.delete(everything, chosen), valid


def _warn_of_overlap(store: PairStore, valid: list[Pair]) -> None:
    repeats = np.flatnonzero(store.has_source_in(source for source, _ in valid))
    seen = {source for source, _ in store.pairs(repeats)}
    if count := sum(source in seen for source, _ in valid):
        logger.warning(
            "%d of %d validation sentences are also in training, which flatters the validation scores",
            count,
            len(valid),
        )


def _sample(indices: np.ndarray, count: int) -> np.ndarray:
    # The run's seed plays no part, so that runs on one corpus share a tokenizer and a validation set.
    return np.random.default_rng(0).choice(indices, min(count, len(indices)), replace=False)
