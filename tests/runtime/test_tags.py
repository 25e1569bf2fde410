import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from keras_s2s.runtime.tags import Tag, place_tags


def tagged(tags, source, output, weights):
    cells = [*output, ""]
    for place, tag in reversed(place_tags(tags, source, output, weights)):
        cells[place] = tag.text + cells[place]
    return "".join(cells)


def test_a_pair_goes_around_the_words_that_attend_to_its_own():
    source, output = "a red car", "une voiture rouge"
    weights = np.repeat(np.eye(7)[[0, 4, 1]], [3, 7, 5], axis=0)
    tags = [Tag("<b>", True, 1), Tag("</b>", False, 4), Tag("<i>", True, 4), Tag("</i>", False, 7)]
    assert tagged(tags, source, output, weights) == "une <i>voiture</i> <b>rouge</b>"


def test_attention_that_spreads_to_the_neighbours_does_not_widen_a_pair():
    weights = np.zeros((4, 8))
    weights[:, [0, 1, 4, 7]] = [[6, 2, 2, 0], [1, 3, 6, 0], [0, 5, 4, 1], [0, 5, 1, 4]]
    weights = np.repeat(weights / 10, [3, 7, 5, 1], axis=0)
    tags = [Tag("<b>", True, 1), Tag("</b>", False, 4)]
    assert tagged(tags, "a red car.", "une voiture rouge.", weights) == "une voiture <b>rouge</b>."


NESTS = st.recursive(st.just([]), lambda inside: st.lists(inside, max_size=3), max_leaves=6)


@given(NESTS, st.text("ab ,'", max_size=20), st.integers(0, 99))
def test_whatever_the_attention_each_pair_comes_out_inside_the_same_one(nest, output, seed):
    random, tags = np.random.default_rng(seed), []

    def write(children, name):
        for index, child in enumerate(children):
            for opens in (True, False):
                place = (tags[-1].place if tags else 0) + int(random.integers(3))
                tags.append(Tag(f"{name}.{index}", opens, place))
                if opens:
                    write(child, f"{name}.{index}")

    write(nest, "")
    source = "a" * ((tags[-1].place if tags else 0) + int(random.integers(2)))
    weights = random.random((len(output.replace(" ", "")), max(len(source), 1)))
    placed = place_tags(tags, source, output, weights / weights.sum(1, keepdims=True))
    assert sorted(tag for _, tag in placed) == sorted(tags)
    assert [place for place, _ in placed] == sorted(place for place, _ in placed)
    unclosed = [""]
    for _, tag in placed:
        if tag.opens:
            assert tag.text.rpartition(".")[0] == unclosed[-1]
            unclosed.append(tag.text)
        else:
            assert unclosed.pop() == tag.text
