import shutil

import numpy as np
import pytest

from keras_s2s import RunFolder, Translator, UserError, evaluate, train
from keras_s2s.corpora import Pair
from keras_s2s.trainer.augment.sentences import with_run_ons
from tests.conftest import toy_pairs
from tests.test_shipped_model import SHIPPED

FRAMES = [
    ("I see the {}.", "Je vois le {}."),
    ("We want a {}.", "Nous voulons un {}."),
    ("He sold my {}.", "Il a vendu mon {}."),
    ("Where is your {}?", "Où est ton {} ?"),
    ("She hid this {}.", "Elle a caché ce {}."),
    ("They took our {}.", "Ils ont pris notre {}."),
]
NEW_WORDS = {"blorp": "trucmuche", "snarfit": "šnarfiļ"}
OTHER_SENTENCES = [
    "She reads a book every evening.",
    "The train leaves at noon.",
    "Why didn't you tell me?",
    "My brother lives near the sea.",
    "It will rain tomorrow.",
    "Please close the window.",
]


def test_a_few_pairs_teach_their_words_and_leave_the_rest_alone(tmp_path):
    pairs = [(a.format(word), b.format(mot)) for word, mot in NEW_WORDS.items() for a, b in FRAMES]
    tuned = Translator.load(train(tmp_path, train=pairs, init_from=SHIPPED).output)
    found = tuned.translate([f"She lost the {word} yesterday." for word in NEW_WORDS])
    assert all(mot in text for mot, text in zip(NEW_WORDS.values(), found, strict=True)), found
    # The pairs have each word only at their end.
    found = tuned.translate([f"The {word} is red." for word in NEW_WORDS])
    assert found == [f"Le {mot} est rouge." for mot in NEW_WORDS.values()]
    before = zip(OTHER_SENTENCES, Translator.load(SHIPPED).translate(OTHER_SENTENCES), strict=True)
    assert evaluate(tuned, before).chrf > 85


@pytest.mark.parametrize(
    ("pair", "added"),
    [
        (("Go on!", "Vas-y donc !"), [("Go on Go on!", "Vas-y donc Vas-y donc !")]),
        (("Save as", "Enregistrer sous"), []),
        (("I see " * 20 + "it.", "Je le vois."), []),
        (("I see.", "我明白。"), []),
        ((">>fr<< I see.", "Je vois."), []),
    ],
)
def test_only_short_sentences_with_spaces_and_no_language_tag_run_on(pair, added):
    assert with_run_ons([Pair(*pair)] * 2, "1") == [pair, pair, *added]


def test_a_resumed_run_rehearses_against_the_same_parent(run_folder, tmp_path):
    parent = shutil.copytree(run_folder, tmp_path / "parent")
    given = {"train": [("a cat.", "un chien.")], "max_steps": 4, "set": "training.validations=2"}
    whole = RunFolder(train(tmp_path / "whole", init_from=parent, **given).output)
    assert whole.config.training.rehearsal == 10
    parts = shutil.copytree(whole.path, tmp_path / "parts")
    (parts / "checkpoints/step-000000004.npz").unlink()
    shutil.rmtree(parent)
    train(parts, **given)
    for name, weight in RunFolder(parts).load_weights().items():
        np.testing.assert_array_equal(weight, whole.load_weights()[name])


def test_rehearsal_needs_a_parent(tmp_path):
    with pytest.raises(UserError, match="needs `init_from`"):
        train(tmp_path, train=toy_pairs(30, 1), set="training.rehearsal=1", max_steps=1)
