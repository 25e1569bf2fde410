"""Characters that stand for something else on the way through the model.

Unicode sets these non-characters aside for a program's own use. A tokenizer has a piece for each of `LEARNED`
only if augmentation taught its model what they mean.
"""

# Each stands for a span that must not change, and the model carries it to its place.
SLOTS = "".join(map(chr, range(0xFDD0, 0xFDD8)))
_TERM_OPEN, _TERM_IS, _TERM_CLOSE = "\ufdd8", "\ufdd9", "\ufdda"
LEARNED = SLOTS + _TERM_OPEN + _TERM_IS + _TERM_CLOSE

# What a span is to the sentence around it. The model never sees these.
ROLES = "\ufde0\ufde1\ufde2\ufde3\ufde4\ufde5"
WORD, EMOJI, OPEN, CLOSE, BREAK, TERM = tuple(ROLES)
RANGE = "\ufdd0-\ufdef"


def with_term(before: str, phrase: str, term: str) -> str:
    """`before` and `phrase`, with the term that must translate the phrase (after Dinu et al., 2019).

    The phrase stays, as it tells the gender and number of a term that the model has never met. A mark goes
    in front of a space, so that the words keep their usual pieces.
    """
    stem = before.removesuffix(" ")
    space = before[len(stem) :] if stem else " "
    return f"{stem}{_TERM_OPEN}{space}{phrase}{_TERM_IS} {term}{_TERM_CLOSE}"
