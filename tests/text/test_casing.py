import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.exporters.text_graph.casing import GraphCasing
from keras_s2s.exporters.text_graph.in_tensorflow import TfGraph
from keras_s2s.text.casing import Casing, usual_spellings
from keras_s2s.tokenizer.normalisation import normalise

CORPUS = ["Where is the train to Paris?", "So I see where the NATO train is.", "It is very été in İzmir."]
CASING = Casing(" ".join(usual_spellings(CORPUS)))


@pytest.mark.parametrize(
    ("typed", "ordinary"),
    [
        ("WHERE IS THE TRAIN TO PARIS?", "Where is the train to Paris?"),
        ("Where Is The NATO Train?", "Where is the NATO train?"),
        ("SO I SEE ÉTÉ IN İZMIR", "So I see été in İzmir"),
        ("I SEE ZBIGNIEW.", "I see Zbigniew."),
        ("It is VERY XKCD.", "It is very XKCD."),
        ("where is the Train?", "where is the Train?"),
        ("I", "I"),
    ],
)
def test_words_get_the_spelling_that_the_corpus_has(typed, ordinary):
    assert CASING.ordinary(typed) == ordinary


def test_a_word_that_is_often_in_lower_case_is_no_name():
    texts = ["In this House."] * 6 + ["In my house."] * 4 + ["For Tom."] * 9 + ["A tom."]
    assert {"house", "Tom"} <= set(usual_spellings(texts))


def test_a_corpus_that_changes_case_has_it_left_alone():
    assert Casing("").ordinary("WHERE IS IT?") == "WHERE IS IT?"


@pytest.fixture(scope="module")
def in_graph():
    def ordinary(texts):
        graph = TfGraph()
        characters, capitals = GraphCasing(graph, CASING).ordinary(graph.characters(texts))
        return graph.strings(characters), capitals.part(0, -1).value

    return tf.function(ordinary, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)


WORDS = [*" ".join(CORPUS).split(), "straße", "ΟΔΟΣ", "мир", "“it’s", "猫", "3d", "ıi", "-"]
SPELT = st.builds(lambda word, case: case(word), st.sampled_from(WORDS), st.sampled_from([str, str.upper]))
TEXTS = st.builds(
    lambda words, case: normalise(case(" ".join(words))),
    st.lists(SPELT, max_size=6),
    st.sampled_from([str, str.upper, str.title]),
)


@given(st.lists(TEXTS, min_size=1, max_size=8))
def test_tensorflow_spells_as_python_does(in_graph, texts):
    ordinary, capitals = in_graph(tf.constant(texts))
    assert [text.decode() for text in ordinary.numpy()] == [*map(CASING.ordinary, texts)]
    assert capitals.numpy().tolist() == [*map(CASING.is_capitals, texts)]
