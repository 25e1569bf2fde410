import pytest
import tensorflow as tf

from keras_s2s.tokenizer.in_tensorflow import TfTokenizer
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.no_break import Spacing

FRENCH = ["Qui\u202f? Lui\u202f! Il dit\xa0: «\xa0oui\xa0», pour 12\xa0500 euros et 2 chats."] * 5


def learned_from(targets):
    spacing = Spacing()
    for target in targets:
        spacing.add(target)
    return learn_tokenizer(targets, spacing=spacing.rules())


def test_they_come_out_as_the_targets_have_them_in_python_and_in_tensorflow():
    tokenizer = learned_from(FRENCH)
    ids = tokenizer.encode(["Elle ? « Non », dit-il : 3 000 et 4 rats !"])
    wanted = "Elle\u202f? «\xa0Non\xa0», dit-il\xa0: 3\xa0000 et 4 rats\u202f!"
    assert tokenizer.decode(ids) == [wanted]
    assert TfTokenizer(tokenizer.model_bytes).decode(tf.constant(ids)).numpy().tolist() == [wanted.encode()]


def test_a_minority_does_not_set_the_rule():
    tokenizer = learned_from([*FRENCH, *["Qui ?"] * 6])
    assert tokenizer.decode(tokenizer.encode(["Qui\u202f?"])) == ["Qui ?"]


@pytest.mark.parametrize(("corpus", "kept"), [("a fine day", False), ("a\u200bfine\u200bday", True)])
def test_a_pasted_character_is_undone_unless_the_corpus_uses_it(corpus, kept):
    pasted, plain = learn_tokenizer([corpus]).encode(["a\u200b ﬁne da\xady", "a fine day"])
    assert (pasted != plain) == kept
