import pytest

from keras_s2s.evaluation.word_errors import WordErrors


def rates(errors):
    return [measure.value for measure in errors.measures().values()]


def test_rows_with_one_source_are_alternatives_and_the_nearest_counts():
    rows = [
        ("read", "R EH D", "R IY D"),
        ("cat", "K AH T", "K AE T S"),
        ("read", "R EH D", "R EH D"),
        ("bat", "B AH", "B AE"),
        ("cat", "K AH T", "G AE D S IY"),
    ]
    errors = WordErrors(*zip(*rows, strict=True), "symbols")
    assert rates(errors) == pytest.approx([2 / 3, (0 + 2 + 1) / (3 + 4 + 2)])
    assert errors.confusions(5) == [("AE", "AH", 2), ("S", "", 1)]
    assert errors.wrong_rows == [1, 3]


@pytest.mark.parametrize(("side", "symbol_error_rate"), [("letters", 1 / 8), ("sentences", 1 / 2)])
def test_a_symbol_is_a_letter_only_where_the_side_is_words(side, symbol_error_rate):
    assert rates(WordErrors(["x"], ["fang\xa0an"], ["fange an"], side)) == [1, symbol_error_rate]
