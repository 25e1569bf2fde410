"""How much of a source a fixed context vector could hold, by counting bits."""

import math
from typing import NamedTuple

from keras_s2s.errors import UserError


class Capacity(NamedTuple):
    """The most that a context vector could hold, for sequences whose tokens are all equally likely.

    Args:
        bits: How many the context vector has.
        bits_per_token: How many it takes to tell one token from all the others.

    Example:
        >>> capacity = Capacity(bits=64, bits_per_token=8.0)
        >>> capacity.max_tokens, capacity.shortfall(tokens=10)
        (8, 16.0)
    """

    bits: int
    bits_per_token: float

    @property
    def max_tokens(self) -> int:
        """The greatest length at which every sequence can still have a vector of its own."""
        return math.floor(self.bits / self.bits_per_token)

    def shortfall(self, tokens: int) -> float:
        """The bits that a sequence of this length needs beyond what the vector has; 0 if it fits."""
        return max(0.0, tokens * self.bits_per_token - self.bits)


def context_capacity(values: int, vocab_size: int, bits_per_value: int = 32) -> Capacity:
    """An upper bound on how long a source can be if one vector must hold all of it.

    Args:
        values: How many numbers the vector has.
        vocab_size: How many different tokens there are.
        bits_per_value: 32 for float32.

    Example:
        >>> context_capacity(values=512, vocab_size=10_000).max_tokens
        1233
    """
    if values < 1 or bits_per_value < 1 or vocab_size < 2:
        raise UserError(
            "a capacity needs at least 1 value, 1 bit a value and 2 tokens in the vocabulary, "
            f"not {values}, {bits_per_value} and {vocab_size}"
        )
    return Capacity(values * bits_per_value, math.log2(vocab_size))
