"""Changes to the training pairs, which teach what the corpus alone would not."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from random import Random

from keras_s2s.config import Config
from keras_s2s.corpora import Pair
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.directions import by_tag, conventions_by_tag, tagged
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer.augment.prose import Augmenter
from keras_s2s.trainer.augment.sentences import in_clauses, with_run_ons
from keras_s2s.trainer.augment.stems import NewStems

SAMPLE_PAIRS = 40_000
# From pairs and a seed to changed pairs, the same every time.
Augment = Callable[[Iterable[Pair], str], Iterable[Pair]]


def cutter(config: Config, conventions: Conventions) -> Augment | None:
    """What cuts pairs as translating will cut its sources, if the task does that."""
    steps = _cuts(config, conventions)
    return _by_direction(dict.fromkeys(conventions_by_tag(conventions), steps)) if steps else None


def augmenter(config: Config, conventions: Conventions, tokenizer: Tokenizer, sample: list[Pair]) -> Augment:
    """All that the task does to its training pairs, in order."""
    training, directions = config.training, conventions_by_tag(conventions)
    share = 1.0 if training.augment_share is None else training.augment_share
    steps = {tag: _cuts(config, own) for tag, own in directions.items()}
    for tag, pairs in _grouped(sample, directions).items() if training.augment else ():
        if conventions.task.augmenter == "prose":
            steps[tag] += [with_run_ons] if training.rehearsal else []
            steps[tag].append(Augmenter(pairs, tokenizer, directions[tag], share))
        elif conventions.task.augmenter == "stems" and config.tokenizer.kind == "symbols":
            steps[tag].append(NewStems(pairs, directions[tag]))
    return _by_direction(steps)


def _cuts(config: Config, conventions: Conventions) -> list[Augment]:
    longest = conventions.task.longest_stretch
    return [partial(in_clauses, longest, config.model.max_tokens)] if longest else []


def _grouped(pairs: Iterable[Pair], tags: Collection[str]) -> dict[str, list[Pair]]:
    if not any(tags):
        return {"": list(pairs)}
    return {tag: [*map(Pair._make, own)] for tag, own in by_tag(pairs).items() if tag in tags}


def _by_direction(steps: Mapping[str, list[Augment]]) -> Augment:
    """Each tag's steps see only its own pairs, and not the tag."""

    def augment(pairs: Iterable[Pair], seed: str) -> list[Pair]:
        changed = []
        for tag, own in _grouped(pairs, steps).items():
            for step in steps[tag]:
                own = list(step(own, seed + tag))
            changed += [Pair(tagged(tag, source), target) for source, target in own] if tag else own
        if len(steps) > 1:
            Random(seed).shuffle(changed)
        return changed

    return augment
