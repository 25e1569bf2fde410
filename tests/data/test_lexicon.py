from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.data.lexicon import learn_lexicon

ROW = st.lists(st.integers(4, 11), max_size=6)


@given(st.lists(st.tuples(ROW, ROW), max_size=12))
def test_each_row_lists_the_pieces_seen_beside_it_most_often_first(pairs):
    lexicon = learn_lexicon([source for source, _ in pairs], [target for _, target in pairs], 12)
    for piece in [0, *range(4, 12)]:
        counts = Counter(other for source, target in pairs if piece in [0, *source] for other in set(target))
        assert lexicon[piece][lexicon[piece] > 0].tolist() == sorted(
            counts, key=lambda other: (-counts[other], other)
        )
