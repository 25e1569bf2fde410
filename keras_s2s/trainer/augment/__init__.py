"""Changes to the training pairs, which teach what the corpus alone would not."""

from collections.abc import Callable, Iterable
from functools import partial

from keras_s2s.config import Config
from keras_s2s.corpora import Pair
from keras_s2s.text.conventions import Conventions
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer.augment.prose import Augmenter
from keras_s2s.trainer.augment.sentences import in_clauses, with_run_ons
from keras_s2s.trainer.augment.stems import NewStems

SAMPLE_PAIRS = 40_000
# From pairs and a seed to changed pairs, the same every time.
Augment = Callable[[Iterable[Pair], str], Iterable[Pair]]


def cutter(config: Config, conventions: Conventions) -> Augment | None:
    """What cuts pairs as translating will cut its sources, if the task does that."""
    longest = conventions.task.longest_stretch
    return partial(in_clauses, longest, config.model.max_tokens) if longest else None


def augmenter(
    config: Config, conventions: Conventions, tokenizer: Tokenizer, sample: list[Pair]
) -> Augment | None:
    """All that the task does to its training pairs, in order."""
    training, steps = config.training, [*filter(None, [cutter(config, conventions)])]
    if training.augment and conventions.task.augmenter == "prose":
        share = 1.0 if training.augment_share is None else training.augment_share
        steps += [with_run_ons] if training.rehearsal else []
        steps.append(Augmenter(sample, tokenizer, conventions, share))
    elif training.augment and conventions.task.augmenter == "stems" and config.tokenizer.kind == "symbols":
        steps.append(NewStems(sample, conventions))

    def augment(pairs: Iterable[Pair], seed: str) -> Iterable[Pair]:
        for step in steps:
            pairs = step(pairs, seed)
        return pairs

    return augment if steps else None
