from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s.artifacts.lexicon import learn_lexicon, merge_lexicons, shortlist_tables, with_shortcuts

ROW = st.lists(st.integers(4, 11), max_size=6)


@given(st.lists(st.tuples(ROW, ROW), max_size=12))
def test_each_row_lists_the_pieces_seen_beside_it_most_often_first(pairs):
    lexicon = learn_lexicon([source for source, _ in pairs], [target for _, target in pairs], 12)
    for piece in [0, *range(4, 12)]:
        counts = Counter(other for source, target in pairs if piece in [0, *source] for other in set(target))
        assert lexicon[piece][lexicon[piece] > 0].tolist() == sorted(
            counts, key=lambda other: (-counts[other], other)
        )


def test_a_merged_row_takes_from_each_in_turn_without_repeats():
    first = np.array([[4, 5, 6, 7], [4, 5, 0, 0], [0, 0, 0, 0]])
    second = np.array([[8, 4, 9, 0], [0, 0, 0, 0], [9, 8, 0, 0]])
    assert merge_lexicons(first, second).tolist() == [[4, 8, 5, 6], [4, 5, 0, 0], [9, 8, 0, 0]]


def test_a_row_gains_the_target_pieces_that_the_model_s_shortcut_raises():
    lexicon, values = np.zeros((10, 2), np.uint8), np.zeros((10, 10), np.float32)
    lexicon[4:7, 0] = [7, 8, 9]
    values[4, [5, 9, 8]] = [3, 2, 1]  # 5 was in no target
    assert with_shortcuts(lexicon, values, np.eye(10, dtype=np.float32))[4].tolist() == [9, 7]


def test_common_word_parts_are_always_allowed_before_commoner_whole_words():
    words, common_parts, rare_parts = np.arange(4, 260), np.arange(1000, 1512), np.arange(300, 400)
    lexicon = np.zeros((2000, 256), np.uint16)
    lexicon[:10] = words
    lexicon[10:14] = np.tile(common_parts, 2).reshape(4, 256)
    lexicon[14, :100] = rare_parts
    tables = shortlist_tables(lexicon, [*rare_parts, *common_parts])
    assert tables["always"].tolist() == [0, 1, 2, 3, *words[:128], *common_parts]
    assert tables["lexicon"][[1, 10, 14]].tolist() == [[*words[128:192]], [0] * 64, [*rare_parts[:64]]]


def test_a_tiny_alphabet_still_allows_enough_pieces_to_fill_a_wide_beam():
    assert len(shortlist_tables(learn_lexicon([[4]], [[5, 6]], 1000), [6])["always"]) >= 512
