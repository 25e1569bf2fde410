import shutil

import numpy as np
import pytest

from keras_s2s import RunFolder, Translator, UserError, evaluate, train
from keras_s2s.corpora import Pair
from keras_s2s.trainer.augment.sentences import with_run_ons
from tests.conftest import toy_pairs

FRAMES = [
    ("the cat sees a {}.", "le chat voit un {}."),
    ("a dog likes the {}.", "un chien aime le {}."),
    ("the red {}.", "le rouge {}."),
    ("a big {}.", "un grand {}."),
    ("the cat and the {}.", "le chat et le {}."),
    ("a dog sees the {}.", "un chien voit le {}."),
]


def test_a_few_pairs_teach_their_word_and_leave_the_rest_alone(run_folder, unseen_pairs, tmp_path, caplog):
    pairs = [(source.format("sheep"), target.format("mouton")) for source, target in FRAMES]
    # At this rate and with no decay, a model that did not rehearse would forget much of its first corpus.
    loose = {"training.learning_rate": 3e-3, "training.weight_decay": 0}
    result = train(tmp_path, train=pairs, init_from=run_folder, set=loose)
    tuned = Translator.load(result.output)
    # The pairs have the word only at their end.
    found = tuned.translate(["a bird likes a sheep.", "the sheep sees a dog."])
    assert found == ["un oiseau aime un mouton.", "le mouton voit un chien."]
    assert evaluate(tuned, unseen_pairs).chrf > 90
    assert "worse than the parent" not in caplog.text


def test_a_run_that_ends_worse_than_its_parent_says_so(run_folder, tmp_path, caplog):
    harsh = {"training.learning_rate": 0.5, "training.rehearsal": 0, "training.validations": 1}
    train(tmp_path, train=toy_pairs(100, 5), init_from=run_folder, set=harsh, max_steps=3)
    assert "validate worse than the parent's" in caplog.text


@pytest.mark.parametrize(
    ("pair", "added"),
    [
        (("Go on!", "Vas-y donc !"), [("Go on Go on!", "Vas-y donc Vas-y donc !")]),
        (("Save as", "Enregistrer sous"), []),
        (("I see " * 20 + "it.", "Je le vois."), []),
        (("I see.", "我明白。"), []),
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
