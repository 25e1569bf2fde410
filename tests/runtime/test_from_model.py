"""Searching with a model object: a Seq2Seq, or a user's own with `encode` and `step`."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_s2s import Seq2Seq, Translator, UserError
from keras_s2s.artifacts.run_folder import RunFolder

TEXTS = ["the cat sees a dog.", "", "a big red bird and the summer."]


@pytest.fixture(scope="module")
def tokenizer(run_folder):
    return RunFolder(run_folder).load_tokenizer()


@pytest.fixture(scope="module")
def model(run_folder):
    return RunFolder(run_folder).load_model()


class Wrapper(keras.Model):
    """Offers nothing but the protocol. `change` edits what its step returns."""

    def __init__(self, inner, change=lambda *results: results):
        super().__init__()
        self.inner, self.change = inner, change

    def encode(self, source_ids):
        return self.inner.encode(source_ids)

    def step(self, tokens, state, memory):
        return self.change(*self.inner.step(tokens, state, memory))


@pytest.fixture(scope="module")
def own(run_folder, model, tokenizer):
    logits = Wrapper(model, lambda log_probs, *rest: (log_probs + 3, *rest))
    return Translator.from_model(logits, tokenizer, like=run_folder)


@pytest.mark.parametrize(
    "options",
    [
        {"n_best": 3, "attention": True},
        {"coverage_penalty": 0.5, "terms": [["ici"], [], []], "prefixes": ["", "", "le"]},
    ],
)
def test_the_protocol_gets_the_search_that_a_run_folder_gets(own, keras_translator, options):
    found, expected = (
        [one for text in translator.translate_detailed(TEXTS, **options) for one in text.hypotheses]
        for translator in (own, keras_translator)
    )
    assert [one.text for one in found] == [one.text for one in expected]
    np.testing.assert_allclose([one.score for one in found], [one.score for one in expected], atol=1e-4)
    if "attention" in options:
        np.testing.assert_allclose(found[0].attention.weights, expected[0].attention.weights, atol=1e-4)


def test_scoring_step_by_step_equals_the_whole_sequence_pass(own, keras_translator):
    pairs = list(zip(TEXTS, ["le chat.", "ici", ""], strict=True))
    for found, expected in zip(own.score(pairs), keras_translator.score(pairs), strict=True):
        np.testing.assert_allclose(found.token_log_probs, expected.token_log_probs, atol=1e-4)
        assert found.predicted_ids == expected.predicted_ids


def test_a_subclass_that_changes_the_step_is_scored_by_that_step(tokenizer):
    class Undecided(Seq2Seq):
        def step(self, tokens, state, memory):
            log_probs, state, attention = super().step(tokens, state, memory)
            return tf.zeros_like(log_probs), state, attention

    [score] = Translator.from_model(Undecided(tokenizer.size, width=8), tokenizer).score([("a", "un")])
    assert score.perplexity == pytest.approx(tokenizer.size - len(tokenizer.banned_ids), rel=1e-4)


def test_weights_are_shared_with_a_model_in_mixed_precision(model, tokenizer):
    mixed = Seq2Seq.from_config(model.get_config() | {"dtype": "mixed_bfloat16"})
    translator = Translator.from_model(mixed, tokenizer)
    assert translator.translate(["the cat."], coverage_penalty=0.1) != ["le chat."]
    mixed.set_weights(model.get_weights())
    assert translator.translate(["the cat."], coverage_penalty=0.1) == ["le chat."]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda logits, state, _: logits, r"must return \(logits, state\)"),
        (lambda logits, state, _: (logits[:, 0], state), r"logits .* \[B,K,V\]"),
        (lambda logits, state, _: (logits[:, :, 1:], state), "give the tokenizer that it was trained with"),
        (lambda logits, state, _: (logits, state[:1]), "same parts"),
        (lambda logits, state, _: (logits, [part[:, :1] for part in state]), r"state .* \[B,K,\.\.\.\]"),
        (lambda logits, state, weights: (logits, state, weights[:, :, 1:]), r"\[B,K,S\]"),
    ],
)
def test_a_step_that_breaks_the_protocol_is_explained(model, tokenizer, change, message):
    with pytest.raises(UserError, match=message):
        Translator.from_model(Wrapper(model, change), tokenizer)


def test_what_is_not_a_model_or_a_tokenizer_is_named(model, tokenizer):
    with pytest.raises(UserError, match=r"a Dense cannot be searched.*`encode` and `step`"):
        Translator.from_model(keras.layers.Dense(3), tokenizer)
    with pytest.raises(UserError, match=r"`tokenizer` must be .* not str"):
        Translator.from_model(model, "tokenizer.model")
    with pytest.raises(UserError, match="`length_ratio`"):
        Translator.from_model(model, tokenizer, length_ratio=0)
