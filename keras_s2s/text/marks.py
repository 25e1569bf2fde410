"""Characters that stand for something else on the way through the model.

Unicode sets these non-characters aside for a program's own use. A tokenizer has a piece for one of `LEARNED`
only if augmentation taught its model what it means.
"""

from typing import NamedTuple

RANGE = "\ufdd0-\ufdef"

# The model carries each of these to its place: a slot as it would a word, and a pair around its words.
SLOTS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6\ufdd7"
OPENERS, CLOSERS = "\ufde8\ufde9\ufdea\ufdeb", "\ufdec\ufded\ufdee\ufdef"
_TERM_OPEN, _TERM_IS, _TERM_CLOSE = "\ufdd8", "\ufdd9", "\ufdda"
LEARNED = SLOTS + _TERM_OPEN + _TERM_IS + _TERM_CLOSE + OPENERS + CLOSERS

# What a masked stretch is to the sentence around it. The model never sees these.
WORD = "\ufddb"  # a span that stands where a word would
OPEN, CLOSE = "\ufddc", "\ufddd"  # tags around words
TERM = "\ufdde"  # a glossary's match
BREAK = "\ufddf"  # layout between sentences
CUT = "\ufde0"  # what parts a sentence in two
JOIN = "\ufde1"  # the space between sentences, which the target's script may not want
GONE = "\ufde7"  # what is left out
BREAKS = BREAK + CUT + JOIN + GONE
# These only pass something on from one rule to a later one.
MACHINE, ASIDE, KEEP, BLOCK_OPEN, BLOCK_CLOSE = "\ufde2", "\ufde3", "\ufde4", "\ufde5", "\ufde6"


class StandIns(NamedTuple):
    """What one model reads in place of spans. A sentence that has more spans than these is cut at one."""

    slots: str = ""
    openers: str = ""
    closers: str = ""

    @property
    def all(self) -> str:
        return "".join(self)


PAIRED = StandIns(SLOTS, OPENERS, CLOSERS)
# A model that has learned no pairs reads tags as slots.
UNPAIRED = StandIns(SLOTS[:4], SLOTS[4:6], SLOTS[6:])


def spaced(stand_in: str, pairs: StandIns = PAIRED) -> str:
    """As the model reads it. Spaces inside a pair let the words there keep their usual pieces."""
    return (
        f"{stand_in} "
        if stand_in in pairs.openers
        else f" {stand_in}"
        if stand_in in pairs.closers
        else stand_in
    )


def with_term(before: str, phrase: str, term: str) -> str:
    """`before` and `phrase`, with the term that must translate the phrase (after Dinu et al., 2019).

    The phrase stays, as it tells the gender and number of a term that the model has never met. A mark goes
    in front of a space, so that the words keep their usual pieces.
    """
    stem = before.removesuffix(" ")
    space = before[len(stem) :] if stem else " "
    return f"{stem}{_TERM_OPEN}{space}{phrase}{_TERM_IS} {term}{_TERM_CLOSE}"
