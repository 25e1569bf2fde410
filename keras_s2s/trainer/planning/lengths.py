"""What a tokenised sample says about the corpus: its size, common pieces and batch shapes."""

import logging
import math
from itertools import compress

import numpy as np

from keras_s2s.config import Config
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END
from keras_s2s.trainer.augment.prose import Augment
from keras_s2s.trainer.data.buckets import Bucket, choose_buckets
from keras_s2s.trainer.data.training_data import TrainingData

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 10_000
_LONGEST_PAIRS = 50


class Lengths:
    def __init__(
        self, data: TrainingData, tokenizer: Tokenizer, max_tokens: int, augment: Augment | None = None
    ) -> None:
        sample, longest = data.sample(_SAMPLE_PAIRS), data.longest(_LONGEST_PAIRS)
        times_larger = len(data.indices) / len(sample)
        if augment:
            sample, longest = list(augment(sample, "")), [*longest, *augment(longest * 20, "")]
        # With the longest pairs too, the last bucket takes in the whole tail.
        sides = zip(*sample, *longest, strict=True)
        sources, targets = map(tokenizer.encode, sides)
        lengths = np.array([[*map(len, side)] for side in (sources, targets)]).T  # [pairs, 2]
        fits = lengths.max(1) <= max_tokens
        self._sources, self._targets = lengths[fits].T
        self._max_tokens = max_tokens
        self._share_too_long = 1 - fits[: len(sample)].mean()
        if self._share_too_long == 1:
            raise UserError(
                f"no training pair fits in model.max_tokens ({max_tokens}); raise it, or split the text "
                "into sentences"
            )
        self.corpus_tokens = float(((lengths[:, 1] + 1) * fits)[: len(sample)].sum() * times_larger)
        pieces = [piece for target in compress(targets[: len(sample)], fits) for piece in (*target, END)]
        self.target_counts = np.bincount(pieces, minlength=tokenizer.size)

    def report_pairs_left_out(self) -> None:
        if self._share_too_long:
            logger.log(
                logging.WARNING if self._share_too_long > 0.1 else logging.INFO,
                "about %.3g%% of the pairs are longer than model.max_tokens (%d), and are left out",
                100 * self._share_too_long,
                self._max_tokens,
            )

    def length_ratio(self) -> int:
        """The least r >= 2 for which 99.9% of targets have at most r * source + 10 tokens."""
        needed = np.quantile((self._targets - 10) / self._sources, 0.999, method="higher")
        return max(2, math.ceil(needed))

    def buckets(self, config: Config) -> list[Bucket]:
        training = config.training
        assert training.buckets and training.batch_tokens
        # Subword sampling lengthens a source by about two pieces for each one chosen in a round.
        added = np.random.default_rng(0).binomial(2 * self._sources, training.subword_sampling or 0.0)
        sources = np.minimum(self._sources + added, self._max_tokens)
        if training.subword_sampling:
            sources[sources.argmax()] = min(self._max_tokens, math.ceil(1.2 * sources.max()))
        return choose_buckets(
            sources, self._targets + 1, training.buckets, training.batch_tokens, self._max_tokens
        )
