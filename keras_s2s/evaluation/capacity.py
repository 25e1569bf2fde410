"""How much of a source a fixed context vector could hold, by counting bits."""

import math
from typing import NamedTuple

from keras_s2s.errors import UserError


class Capacity(NamedTuple):
    """An upper bound, for sequences whose tokens are all equally likely."""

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
    """For a context of `values` numbers, float32 by default."""
    if values < 1 or bits_per_value < 1 or vocab_size < 2:
        raise UserError(
            "a capacity needs at least 1 value, 1 bit a value and 2 tokens in the vocabulary, "
            f"not {values}, {bits_per_value} and {vocab_size}"
        )
    return Capacity(values * bits_per_value, math.log2(vocab_size))
