"""The kinds of task, each with all that follows from it. `Conventions.task` chooses one.

Other code reads a task's values, and never asks which task it is.
"""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Task:
    # For translating and scoring.
    length_penalty: float = 1.0
    takes_items: bool = False  # a text is a word or a line, not sentences; nothing in it is protected unasked
    writes_symbols: bool = False  # from a closed list, and nothing else
    longest_stretch: int | None = None  # the most characters to translate at once, if clauses are cut apart
    repeats_are_faults: bool = False
    changes_language: bool = False  # so capitals and machine text do not pass through by themselves
    measure: Literal["bleu", "word_error_rate"] = "bleu"

    # For training. The augmenters are in `trainer.augment`, and the defaults in `trainer.planning.defaults`.
    tokenizer: Literal["bpe", "char", "symbols"] = "bpe"
    augmenter: Literal["prose", "stems"] | None = None
    defaults: Literal["sentences", "words"] = "sentences"
    widest: int = 256
    copy_head: bool = True
    vocab_size: int | None = None  # where it does not follow the corpus and the budget
    augment_share: float | None = None  # likewise


# Rows of words that are not prose, such as numbers written out.
PHRASES = Task()
TRANSLATION = Task(repeats_are_faults=True, changes_language=True, augmenter="prose")
# Sentences are written out again, with a few letters changed. Small pieces are seen often enough to be
# copied, and every pair already teaches copying.
RESPELLING = replace(
    TRANSLATION,
    changes_language=False,
    longest_stretch=80,
    tokenizer="char",
    widest=128,
    vocab_size=1024,
    augment_share=0.3,
)
# A text is one item, right or wrong as a whole. However short, its outputs go by probability alone.
TRANSLITERATION = Task(
    length_penalty=0.0,
    takes_items=True,
    measure="word_error_rate",
    tokenizer="symbols",
    defaults="words",
    copy_head=False,
)
INFLECTION = replace(TRANSLITERATION, augmenter="stems", copy_head=True, vocab_size=1024)
TAGGING = replace(TRANSLITERATION, defaults="sentences")
