import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s import UserError
from keras_s2s.search.penalties import length_normalised
from keras_s2s.search.pruning import search_few_within_margin, search_within_margin
from keras_s2s.tokens import END, START
from tests.search import tiny


def pruned_by_hand(model, size, margin, limit):
    live, finished = [()], {}

    def so_far(tokens):
        return tiny.log_prob(model, tokens) - model[tiny.states(tokens)[-1], END]

    for length in range(limit + 1):
        best = sorted(((*one, word) for one in live for word in tiny.WORDS), key=so_far, reverse=True)[:size]
        floor = so_far(best[0]) - margin
        least = max(floor, so_far(best[-1])) if len(best) == size else floor
        ending = [one for one in live if length == limit or tiny.log_prob(model, one) >= least]
        finished |= dict(tiny.ranked(model, ending))
        live = [one for one in best if so_far(one) >= floor]
        if finished and so_far(best[0]) / (length + 4) <= max(finished.values()):
            break
    return sorted(finished.items(), key=lambda item: -item[1])[:size]


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 6)), min_size=1, max_size=4),
    st.integers(1, 4),
    st.sampled_from([0.3, 1.5, 20.0]),
)
def test_each_sentence_of_a_batch_gets_what_a_plain_loop_finds(sentences, size, margin):
    tables, limits = [tiny.table(seed) for seed, _ in sentences], [limit for _, limit in sentences]
    arguments = tiny.problem(tables, limits), size, margin, length_normalised(1.0)
    for found in (search_within_margin(*arguments), search_few_within_margin(*arguments, tiny.VOCABULARY)):
        for row, (model, limit) in enumerate(zip(tables, limits, strict=True)):
            tiny.assert_same(tiny.listed(found, row), pruned_by_hand(model, size, margin, limit))


def test_the_model_is_not_run_on_a_hypothesis_that_is_far_behind():
    calls = []
    words = {START: {4: 0.6, 5: 0.39, 6: 0.01}, 4: {7: 1.0}, 5: {7: 1.0}}
    found = search_within_margin(tiny.markov(words, calls), 5, 2.0, length_normalised(1.0))
    assert [tokens.numpy().ravel().tolist() for tokens in calls] == [[START], [4, 5], [7, 7]]
    tiny.assert_same(tiny.listed(found), [((4, 7), np.log(0.6) / 3), ((5, 7), np.log(0.39) / 3)])


@pytest.mark.parametrize(
    "options",
    [{"beam_margin": 0}, {"beam_margin": 1, "sample": True}, {"beam_margin": 1, "no_repeat_ngram": 2}],
)
def test_a_margin_that_cannot_apply_is_refused_by_name(onnx_translator, options):
    with pytest.raises(UserError, match="beam_margin"):
        onnx_translator.translate(["the cat."], **options)
