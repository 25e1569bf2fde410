import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s.search import Best, search
from keras_s2s.search.greedy import search_greedily
from keras_s2s.search.penalties import length_normalised
from tests.search import tiny


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 6)), min_size=1, max_size=9),
    st.sampled_from([0.0, 1.0, 2.5]),
)
def test_it_finds_what_a_beam_of_one_finds(sentences, alpha):
    problem = tiny.problem([tiny.table(seed) for seed, _ in sentences], [limit for _, limit in sentences])
    scorer = length_normalised(alpha)
    for found, expected in zip(
        search_greedily(problem, scorer), search(problem, Best(1), scorer), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)
