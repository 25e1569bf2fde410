from random import Random

import pytest

from keras_s2s.corpora import Pair
from keras_s2s.text import marks
from keras_s2s.text.rules import TextRules
from keras_s2s.tokenizer.normalisation import normalise
from keras_s2s.trainer.augment.own_spans import with_stand_ins
from tests.scripted import ENGLISH

RULES = TextRules(ENGLISH, marks.PAIRED, 64, "en", "fr")


def readable(pair):
    """Slots as digits and pairs as brackets, each in the order of the source."""
    slots, openers = ([*filter(kind.count, pair.source)] for kind in (marks.SLOTS, marks.OPENERS))
    closers = [marks.CLOSERS[marks.OPENERS.index(opener)] for opener in openers]
    signs = dict(zip(slots, "0123", strict=False))
    signs |= dict(zip(openers, "([", strict=False)) | dict(zip(closers, ")]", strict=False))
    return tuple(text.translate(str.maketrans(signs)) for text in pair)


@pytest.mark.parametrize(
    ("source", "target", "wanted"),
    [
        ("Get a.txt or 東京.", "Prends 東京 ou a.txt.", ("Get 0 or 1.", "Prends 1 ou 0.")),
        ("The LED is red.", "La LED est rouge.", ("The 0 is red.", "La 0 est rouge.")),
        ("It is 1,250.5 now.", "C'est 1\xa0250,5.", ("It is 0 now.", "C'est 0.")),
        ("Get a.txt or b.txt.", "Prends data.txt ou b.txt.", ("Get a.txt or 0.", "Prends data.txt ou 0.")),
        (
            "A <b>red</b> <i>car</i>.",
            "Une <i>auto</i> <b>rouge</b>.",
            ("A ( red ) [ car ].", "Une [ auto ] ( rouge )."),
        ),
        (
            "Open <b>the %s file</b>.",
            "Ouvre <b>le fichier %s</b>.",
            ("Open ( the 0 file ).", "Ouvre ( le fichier 0 )."),
        ),
        (
            'Open "the file" now.',
            "Ouvre « le fichier ».",
            ("Open ( the file ) now.", "Ouvre ( le fichier )."),
        ),
        ("A <b>red</b> car.", "Une auto </b>rouge<b>.", ("A <b>red</b> car.", "Une auto </b>rouge<b>.")),
        ("<b>A red car.</b>", "<b>Une auto.</b>", ("A red car.", "Une auto.")),
        ("<br>", "<br>", ("<br>", "<br>")),
    ],
)
def test_the_spans_that_the_target_repeats_are_shown_as_translating_shows_them(source, target, wanted):
    assert readable(with_stand_ins(Pair(source, normalise(target)), RULES, Random(0))) == wanted


def test_every_stand_in_gets_its_turn():
    pair = Pair("Open <b>the %s file</b>.", "Ouvre <b>le fichier %s</b>.")
    sources = "".join(with_stand_ins(pair, RULES, Random(seed)).source for seed in range(60))
    assert set(marks.PAIRED.all) <= set(sources)
