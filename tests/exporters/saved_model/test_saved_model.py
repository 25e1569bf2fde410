import numpy as np
import pytest
import tensorflow as tf

from keras_s2s import RunError
from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.exporters.saved_model.serving_ops import check_ops
from tests.conftest import WITH_SPANS, assert_spans_are_kept

TEXTS = [
    "the cat sees a dog.",
    "",
    " a\tsummer  😀 e\u0301 e\x00\u0301",
    "red " * 100,
    "THE BIG CAT.",
    "The Big DOG",
    "a <b>bird</b> sees %s.",
]


@pytest.fixture(scope="module")
def call(saved_model_translator):
    def run(signature, **inputs):
        tensors = {name: tf.constant(rows, tf.string) for name, rows in inputs.items()}
        outputs = saved_model_translator.backend.loaded.signatures[signature](**tensors)
        return {name: values.numpy() for name, values in outputs.items()}

    return run


def decoded(rows):
    return [row.decode() for row in rows]


def test_serving_default_gives_the_translation_and_nothing_else(call, keras_translator):
    answer = call("serving_default", text=[*TEXTS, WITH_SPANS])
    assert list(answer) == ["translation"]
    assert decoded(answer["translation"]) == keras_translator.translate([*TEXTS, WITH_SPANS])
    assert answer["translation"][4] == b"LE GRAND CHAT."
    assert_spans_are_kept(answer["translation"][-1].decode())


def test_detailed_adds_the_translator_s_warnings_and_confidence(call, keras_translator):
    texts = [*TEXTS, WITH_SPANS, "the zebra quacks.", "x" * 60 + " cat " * 40]
    answer, expected = call("detailed", text=texts), keras_translator.translate_detailed(texts)
    assert answer.keys() == {"translation", "warnings", "confidence"}
    assert decoded(answer["translation"]) == [one.text for one in expected]
    assert decoded(answer["warnings"]) == [",".join(one.warnings) for one in expected]
    assert not answer["warnings"][0] and b"untranslated" in answer["warnings"][-1]
    np.testing.assert_allclose(answer["confidence"], [one.confidence for one in expected], atol=1e-4)


def test_n_best_equals_the_translator_s(call, keras_translator):
    answer = call("n_best", text=TEXTS)
    assert answer["translations"].shape == answer["truncated"].shape == (len(TEXTS), 5)
    whole, listed = (keras_translator.translate_detailed(TEXTS, n_best=count) for count in (1, 5))
    assert len(whole[3].sentences) > 1
    for row in range(len(TEXTS)):
        # A text that is translated in parts fills only the first slot.
        expected = (whole if len(whole[row].sentences) > 1 else listed)[row]
        count = answer["count"][row]
        assert decoded(answer["translations"][row, :count]) == [one.text for one in expected.hypotheses]
        np.testing.assert_allclose(
            answer["scores"][row, :count], [one.score for one in expected.hypotheses], atol=1e-4
        )
        assert answer["source_truncated"][row] == expected.source_truncated
    assert answer["count"][1] == 1 and np.isfinite(answer["log_probs"]).all()


def test_constrained_equals_the_translator_row_by_row(call, keras_translator):
    texts = ["the cat sees a dog.", "the cat.", "a bird.", "the dog.", ""]
    prefixes = ["", "un", "", "", "le"]
    terms = [["félin", " le  molosse"], [], ["", "鳥", "鳥"], [], ["chat"]]
    answer = call("constrained", text=texts, prefix=prefixes, terms=["\t".join(row) for row in terms])
    assert decoded(answer["translation"]) == keras_translator.translate(texts, prefixes=prefixes, terms=terms)


def test_score_equals_the_translator_s(call, keras_translator):
    targets = ["le chat.", "", "été 😀", "rouge", "LE CHAT.", "chien", "un <b>oiseau</b>"]
    expected = [one.log_prob for one in keras_translator.score(zip(TEXTS, targets, strict=True))]
    np.testing.assert_allclose(call("score", text=TEXTS, target=targets)["log_prob"], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("signature", "names"),
    [
        ("serving_default", ["text"]),
        ("detailed", ["text"]),
        ("n_best", ["text"]),
        ("constrained", ["text", "prefix", "terms"]),
        ("score", ["text", "target"]),
    ],
)
def test_no_row_fails_or_changes_its_batch(call, signature, names):
    def answers(rows):
        return call(signature, **dict.fromkeys(names, rows))

    alone = answers([b"the cat."])
    mixed = answers([b"the cat.", b"\xff\xc3(\x00", b"", b"\t\t", b"a b\t" * 250_001, b"a b " * 200])
    for name, values in mixed.items():
        assert len(values) == 6 and len(answers([])[name]) == 0
        if values.dtype == object:
            assert decoded(values.ravel())[: alone[name].size] == decoded(alone[name].ravel())
        else:
            assert np.isfinite(values).all()
            np.testing.assert_allclose(values[:1], alone[name], atol=1e-3)


def test_it_holds_the_weights_and_no_optimiser_state(saved_model, run_folder):
    shapes = tf.train.list_variables(str(saved_model / "1/variables/variables"))
    weights = RunFolder(run_folder).load_weights().values()
    assert sum(np.prod(shape) for _, shape in shapes if shape) == sum(values.size for values in weights)


@pytest.mark.parametrize(
    ("body", "settings", "name"),
    [
        (lambda x: tf.numpy_function(np.abs, [x], tf.float32), {}, "PyFunc"),
        (tf.tanh, {"jit_compile": True}, "XLA"),
    ],
)
def test_the_checker_finds_a_planted_operation(tmp_path, body, settings, name):
    module = tf.Module()
    module.run = tf.function(lambda x: body(x), input_signature=[tf.TensorSpec([None])], **settings)
    tf.saved_model.save(module, str(tmp_path))
    with pytest.raises(RunError, match=name):
        check_ops(tmp_path)
