import pytest

from keras_s2s.config import DataConfig
from keras_s2s.corpora import open_corpus
from keras_s2s.errors import UserError
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokens import END
from keras_s2s.trainer.data.training_data import read_training_data
from keras_s2s.trainer.planning.plan import Lengths


@pytest.fixture
def read(tmp_path):
    def corpus(name, pairs):
        for side, suffix in enumerate(("en", "fr")):
            (tmp_path / f"{name}.{suffix}").write_text("".join(f"{pair[side]}\n" for pair in pairs))
        return open_corpus([tmp_path / f"{name}.en", tmp_path / f"{name}.fr"])

    return lambda train, valid=None: read_training_data(
        [corpus("train", train)], [corpus("valid", valid)] if valid else [], DataConfig(), tmp_path
    )


def test_no_translation_of_a_held_out_sentence_is_trained_on(read):
    data = read([(f"sentence {index // 2}", f"phrase {index}") for index in range(400)])
    held_out = {source for source, _ in data.valid}
    trained = [source for source, _ in data.sample(400)]
    assert len(data.valid) == 20
    assert not held_out & set(trained)
    assert len(trained) == 400 - 2 * len(held_out)


def test_a_corpus_of_one_pair_or_of_one_repeated_pair_keeps_something_to_train_on(read):
    assert len(read([("a", "b")]).indices) == 1
    assert len(read([("a", "b")] * 100).indices) == 95


def test_validation_sentences_that_are_also_in_training_are_counted(read, caplog):
    read([("a cat", "un chat"), ("a dog", "un chien")], [("a cat", "le chat"), ("a hen", "une poule")])
    assert "1 of 2 validation sentences are also in training" in caplog.text


def test_pairs_over_the_token_limit_are_reported_and_stop_the_run_when_none_remain(read, caplog):
    data = read([("abc", "abc"), ("abcabcabc", "abcabcabc")])
    tokenizer = learn_tokenizer(["abc"], "char")
    lengths = Lengths(data, tokenizer, max_tokens=5)
    lengths.report_pairs_left_out()
    assert lengths.target_counts.nonzero()[0].tolist() == sorted([END, *tokenizer.encode(["abc"])[0]])
    assert lengths.target_counts.max() == 1
    assert "about 50% of the pairs are longer than model.max_tokens (5)" in caplog.text
    with pytest.raises(UserError, match=r"no training pair fits in model\.max_tokens"):
        Lengths(data, tokenizer, max_tokens=3)


def test_the_length_ratio_covers_targets_much_longer_than_their_sources(read):
    # With the piece for the leading space: 10 and 45 tokens, and 45 <= 4 * 10 + 10.
    data = read([("a" * 9, "a" * 44)])
    assert Lengths(data, learn_tokenizer(["a"], "char"), max_tokens=256).length_ratio() == 4
