import logging
import re
from random import Random

import pytest

from keras_s2s.corpora import Pair, open_corpus
from keras_s2s.corpora.cleaning import Cleaner, describe
from keras_s2s.errors import UserError

GOOD = Pair("Good night.", "Bonne nuit.")
BAD = [
    Pair("", "Oui."),
    Pair("No.", ""),
    Pair("a" * 2001, "b" * 2001),
    Pair("Yes.", "Une longue phrase. " * 8),
]


def test_drops_are_counted_by_reason_afresh_on_each_pass_and_reported_once(caplog):
    caplog.set_level(logging.INFO)
    cleaner = Cleaner()
    for _ in range(2):
        assert list(cleaner.clean([GOOD] * 5 + BAD, "a.tsv")) == [GOOD] * 5
    assert (cleaner.read, cleaner.kept) == (9, 5)
    assert cleaner.dropped == {"blank side": 2, "too long": 1, "length ratio": 1}
    assert [record.levelno for record in caplog.records] == [logging.INFO]
    assert "a.tsv: dropped 4 of 9 pairs: 2 blank side" in caplog.text


@pytest.mark.parametrize(
    "pair",
    [
        Pair(
            "塞翁失马，焉知非福",
            "When the old man of the frontier lost his horse, who could tell it was no blessing?",
        ),
        Pair("Thank you very much for all your hard work today.", "お疲れ様"),
        Pair("7", "seven"),
        Pair("497497", "quatre cent quatre-vingt-dix-sept mille quatre cent quatre-vingt-dix-sept"),
        Pair("WHO", "Organisation mondiale de la santé"),
    ],
)
def test_dense_scripts_digits_and_abbreviations_are_kept(pair):
    assert list(Cleaner().clean([pair], "a.tsv")) == [pair]


def test_losing_most_pairs_is_a_warning(caplog):
    list(Cleaner().clean([GOOD, *BAD], "a.tsv"))
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "only 1 remain" in caplog.text


def test_losing_every_pair_is_an_error_that_names_the_setting():
    with pytest.raises(UserError, match=r"a\.tsv has no usable pairs.*max_characters is 5"):
        list(Cleaner(max_characters=5).clean([GOOD], "a.tsv"))


def test_the_report_gives_counts_drops_and_lengths(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("en\tfr\na\tb\na bc\tb\na bc defgh\tb\nlost\t\n")
    report = [" ".join(line.split()) for line in describe(open_corpus(path), Cleaner()).splitlines()]
    assert report[1:6] == [
        "languages en to fr",
        "read 4 pairs",
        "kept 3 (75.0%)",
        "dropped 1",
        "1 blank side",
    ]
    assert "source characters 1 4 5.0 10 10 15" in report
    assert "source words 1 2 2.0 3 3 6" in report


def test_escaped_text_is_warned_of_once_with_its_escapes(caplog):
    pairs, cleaner = (
        [Pair("it &apos;s", "c&apos; est"), Pair("a &#124; b", "a"), Pair("R & D", "R&D")],
        Cleaner(),
    )
    assert list(cleaner.clean(pairs, "a.tsv")) == list(cleaner.clean(pairs, "a.tsv")) == pairs
    [warning] = caplog.messages
    assert "a.tsv: 2 of 3 pairs hold the escapes &#124; &apos;," in warning


def test_a_stray_escape_in_a_large_corpus_is_no_cause_for_warning(caplog):
    list(Cleaner().clean([Pair("a &amp; b", "c"), *[Pair("a", "b")] * 200], "a.tsv"))
    assert not caplog.messages


def test_a_side_that_shows_nothing_is_blank():
    cleaner = Cleaner()
    assert list(cleaner.clean([Pair("\u200b", "Oui."), GOOD, Pair("No", "\u200e \xad")], "a.tsv")) == [GOOD]
    assert cleaner.dropped == {"blank side": 2}


def sides(count):
    """Sentences of many lengths, whose translations are about as long."""
    random = Random(0)
    lengths = [random.randint(3, 25) for _ in range(count)]
    return ["a " * n + "b" for n in lengths], ["c " * (n + random.randint(-2, 3)) + "d" for n in lengths]


@pytest.mark.parametrize(
    ("count", "at", "lost", "side", "where"),
    [(900, 431, 1, 1, "1 line above"), (900, 870, 1, 0, "1 line below"), (40, 0, 2, 0, "2 lines below")],
)
def test_sides_that_slip_out_of_step_are_warned_of_with_the_place(caplog, count, at, lost, side, where):
    both = sides(count)
    list(Cleaner().clean(map(Pair, *both), "sound"))
    del both[side][at : at + lost]
    list(Cleaner().clean(map(Pair, *both), "slipped"))
    [warning] = caplog.messages
    assert where in warning
    assert abs(int(re.match(r"slipped: .* from about pair (\d+)", warning)[1]) - at) <= 5


def test_lengths_that_say_nothing_are_no_sign_of_a_slip(caplog):
    sources, targets = sides(5000)
    for pairs in (
        map(Pair, sources, targets[::-1]),
        map(Pair, sorted(sources), sorted(targets)),
        [GOOD] * 200,
    ):
        list(Cleaner().clean(pairs, "a.tsv"))
    assert not caplog.messages


@pytest.mark.parametrize(
    ("sound", "pairs", "warning"),
    [
        (300, [Pair("Hello", "Hello")] * 100, "100 of 400 pairs the target equals its source, from pair 301"),
        (1, [Pair("Hello", "Hello")] * 5, "5 of 6 pairs the target equals its source, from pair 2"),
        (50, [Pair("un@@ do", "dé@@ faire")], "already cut into pieces with @@ or ￭, from pair 51"),
        (0, [GOOD, GOOD, Pair("OK", "OK")] * 200, None),
        (0, [Pair("@@ -1 +1 @@ is a hunk", "<b>&lt;</b>")], None),
    ],
    ids=["a run of copies", "mostly copies", "pieces", "some copies", "signs that belong"],
)
def test_copies_and_pieces_are_warned_of_with_the_place(caplog, sound, pairs, warning):
    list(Cleaner().clean([GOOD] * sound + pairs, "a.tsv"))
    assert [warning in message for message in caplog.messages] == [True] * bool(warning)


def test_questions_show_a_slip_among_texts_of_one_length(caplog):
    stops = Random(0).choices("..?", k=900)
    sources, targets = [f"cat{stop}" for stop in stops], [f"chat{stop}" for stop in stops]
    list(Cleaner().clean(map(Pair, sources, targets), "sound"))
    list(Cleaner().clean(map(Pair, sources, targets[:500] + targets[501:]), "slipped"))
    [warning] = caplog.messages
    assert re.match(r"slipped: .* from about pair 50\d: .* 1 line above", warning)
