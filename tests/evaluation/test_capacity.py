import pytest

from keras_s2s import UserError
from keras_s2s.evaluation import context_capacity


def test_512_floats_are_full_at_1233_tokens_of_a_vocabulary_of_10000():
    capacity = context_capacity(512, 10_000)
    assert capacity.bits == 16_384
    assert capacity.bits_per_token == pytest.approx(13.288, abs=5e-4)
    assert capacity.max_tokens == 1233
    assert round(capacity.shortfall(2000)) == 10_191


def test_a_sequence_that_fits_exactly_lacks_nothing():
    capacity = context_capacity(4, 256, bits_per_value=16)
    assert [capacity.shortfall(tokens) for tokens in (7, capacity.max_tokens, 9)] == [0, 0, 8]
    assert capacity.max_tokens == 8


def test_a_vocabulary_of_one_is_refused():
    with pytest.raises(UserError, match="2 tokens"):
        context_capacity(512, 1)
