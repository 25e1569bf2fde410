"""English to French number words: a real, small translation task that needs no download."""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any

import tensorflow_datasets as tfds
from unicode_rbnf import RbnfEngine

# How many numbers have one to three digits, four, five and six. An even draw would be 90% six-digit.
_COUNTS = {(0, 1000): 1000, (1000, 10_000): 4000, (10_000, 100_000): 7000, (100_000, 1_000_000): 9000}
_HELD_OUT = 500
# Every word must be met in training, and some ("zero") occur in one number only.
_ALWAYS_TRAINED = range(21)

# The spellings are those of Unicode's CLDR.
_PLAIN = ["spellout-numbering"]
_rules = cache(RbnfEngine.for_language)


def split_numbers() -> dict[str, list[int]]:
    # Only `random()` is promised to give the same sequence in every version of Python.
    draw = random.Random(0).random
    numbers: set[int] = set()
    for (low, high), count in _COUNTS.items():
        goal = len(numbers) + count
        while len(numbers) < goal:
            number = low + int(draw() * (high - low))
            # Round numbers have rules of their own, and are rare by chance.
            step = 1000 if (chance := draw()) < 0.03 else 100 if chance < 0.08 else 1
            numbers.add(number - number % step)
    shuffled = sorted(sorted(numbers.difference(_ALWAYS_TRAINED)), key=lambda _: draw())
    return {
        "train": [*_ALWAYS_TRAINED, *shuffled[2 * _HELD_OUT :]],
        "validation": shuffled[:_HELD_OUT],
        "test": shuffled[_HELD_OUT : 2 * _HELD_OUT],
    }


class NumberWords(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description="Numbers from 0 to 999,999, spelled out in English and French.",
            features=tfds.features.Translation(languages=("en", "fr")),
            supervised_keys=("en", "fr"),
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return {split: self._generate_examples(numbers) for split, numbers in split_numbers().items()}

    def _generate_examples(self, numbers: list[int]) -> Iterator[tuple[int, dict[str, str]]]:
        for number in numbers:
            yield number, {"en": in_english(number), "fr": in_french(number)}


def in_english(number: int) -> str:
    """American style, with no "and"."""
    return _rules("en").format_number(number, ruleset_names=_PLAIN).text


def in_french(number: int) -> str:
    """The traditional spelling of France, which has no hyphens around "et"."""
    return _rules("fr").format_number(number, ruleset_names=_PLAIN).text.replace("-et-", " et ")
