import numpy as np
import onnx
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s import Translator, export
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


def test_an_int8_export_is_greedy_at_a_beam_of_one_and_projects_its_table_once(
    run_folder, unseen_pairs, tmp_path
):
    folder = export(run_folder, format="onnx", output=tmp_path, int8=True, beam_margin=1.5)
    backend, sources = Translator.load(folder), [source for source, _ in unseen_pairs]
    found = backend.translate_detailed(sources, beam_size=1, protect=False)
    # A prefix sends its batch to the constrained graph, which has only the beam's loop.
    firsts = [one.text.split()[0] for one in found]
    steered = backend.translate_detailed(sources, beam_size=1, protect=False, prefixes=firsts)
    assert [one.text for one in found] == [one.text for one in steered]
    np.testing.assert_allclose(
        *([one.hypotheses[0].score for one in side] for side in (found, steered)), atol=1e-4
    )
    [choice] = [node for node in onnx.load(folder / "model.onnx").graph.node if node.op_type == "If"]
    assert not any(node.op_type == "MatMul" for branch in choice.attribute for node in branch.g.node)
