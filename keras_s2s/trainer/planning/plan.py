"""The plan of a run. `begin` settles what the run folder records, and `Plan` is what the loop is handed.

A plan follows from that record and the data alone, so a resumed run and every worker have the same one.
"""

import logging
import math
import zlib
from dataclasses import replace
from itertools import compress

import numpy as np

from keras_s2s.artifacts.lexicon import learn_lexicon, merge_lexicons
from keras_s2s.artifacts.run_folder import LEXICON, Manifest, RunFolder
from keras_s2s.config import Config
from keras_s2s.errors import UserError, named
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.directions import directions_of
from keras_s2s.text.languages import disagree
from keras_s2s.text.sides import SENTENCES
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END
from keras_s2s.trainer.augment import SAMPLE_PAIRS, Augment, augmenter, cutter
from keras_s2s.trainer.data.buckets import Bucket, choose_buckets
from keras_s2s.trainer.data.training_data import TrainingData
from keras_s2s.trainer.planning.defaults import defaults_for
from keras_s2s.trainer.planning.directions import grouped, languages_of, surveyed
from keras_s2s.trainer.planning.fine_tuning import with_rehearsal
from keras_s2s.trainer.planning.hardware import Hardware, measured
from keras_s2s.trainer.planning.survey import tokenizer_for, with_tokenizer_kind

logger = logging.getLogger(__name__)

_SURVEYED_PAIRS, _MEASURED_PAIRS, _LONGEST_PAIRS = 100_000, 10_000, 50


def begin(
    run: RunFolder, config: Config, data: TrainingData, hardware: Hardware, parent: RunFolder | None
) -> None:
    """Choose a new run's task and settings, learn its tokenizer and lexicon, and write them to `run`."""
    groups = grouped(data, data.sample(_SURVEYED_PAIRS))
    # The parent has no direction like one of the corpus's.
    is_new_task = parent is not None and any(
        all(
            disagree(languages_of(tag, data), (one.source_lang, one.target_lang))
            for one in directions_of(parent)
        )
        for tag in groups
    )
    config = with_rehearsal(config, data, parent, is_new_task)
    whole = surveyed(data, groups, parent, bool(config.training.rehearsal))
    conventions = whole.conventions or Conventions()
    config, task = with_tokenizer_kind(config, conventions), conventions.task
    is_spelled = config.tokenizer.kind == "symbols" and conventions.source != SENTENCES
    if is_spelled and config.tokenizer.vocab_size and not parent:
        advice = "for parts of words, set tokenizer.kind=bpe"
        logger.warning("tokenizer.vocab_size has no effect on symbols; %s", advice)
    if not config.training.max_steps:
        hardware = measured(hardware, config.training.precision)

    defaults, corpus_bytes = defaults_for(task, config, hardware), data.size(data.indices)
    if parent and data.mix:  # It is the new corpus that has to be learned, however large the old ones are.
        corpus_bytes = int(data.size(data.mix[0].indices) / data.mix[0].share)
    languages = {code for one in conventions.directions for code in (one.source_lang, one.target_lang)}
    defaults.choose_size(corpus_bytes, len(languages))
    if not config.training.has_budget:
        budget = defaults.config.training.max_minutes, named("max_minutes")
        logger.info("no budget was given, so this corpus gets %g minutes; %s changes that", *budget)
    config = defaults.config
    tokenizer = tokenizer_for(config, data, conventions, parent)
    data = data.in_tokens(tokenizer)
    lengths = Lengths(data, tokenizer, config.model.max_tokens, cutter(config, conventions))
    lengths.report_pairs_left_out()
    defaults.choose_training(lengths.corpus_tokens, tokenizer.size, bool(parent), bool(data.mix))

    manifest = Manifest(
        **vars(whole),
        length_ratio=max(lengths.length_ratio(), parent.length_ratio if parent else 0),
        train_pairs=len(data.indices),
        data_fingerprint=data.fingerprint,
        tokenizer_crc32=zlib.crc32(tokenizer.model_bytes),
        fine_tuned=parent is not None,
        config=defaults.config,
        credits=parent.credits if parent else [],
    )
    sources, targets = map(tokenizer.encode, zip(*data.sample(_SURVEYED_PAIRS), strict=True))
    lexicon = learn_lexicon(sources, targets, tokenizer.size)
    if parent and (parent.path / LEXICON).exists() and not is_new_task:
        lexicon = merge_lexicons(parent.load_lexicon(), lexicon)
    run.save_manifest(manifest)
    run.save_tokenizer(tokenizer)
    run.save_lexicon(lexicon)


class Plan:
    """Everything that stays the same from a run's first update to its last."""

    def __init__(
        self, manifest: Manifest, tokenizer: Tokenizer, data: TrainingData, hardware: Hardware
    ) -> None:
        self.manifest, self.tokenizer, self.lanes = manifest, tokenizer, hardware.lanes
        self.conventions = conventions = manifest.conventions or Conventions()
        config, data = manifest.config, data.in_tokens(tokenizer)
        cut = cutter(config, conventions)
        self.data = replace(data, valid=list(cut(data.valid, ""))) if cut else data
        self.augment = augmenter(config, conventions, tokenizer, data.sample(SAMPLE_PAIRS))
        # `begin` sized the plain corpus to choose how much to augment. Batches must fit the result.
        lengths = Lengths(data, tokenizer, config.model.max_tokens, self.augment)
        self.buckets = lengths.buckets(config)
        self.epoch_tokens, self.target_counts = lengths.corpus_tokens, lengths.target_counts


class Lengths:
    """What a tokenised sample says about the corpus: its size, common pieces and batch shapes."""

    def __init__(
        self, data: TrainingData, tokenizer: Tokenizer, max_tokens: int, augment: Augment | None = None
    ) -> None:
        sample, longest = data.sample(_MEASURED_PAIRS), data.longest(_LONGEST_PAIRS)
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
