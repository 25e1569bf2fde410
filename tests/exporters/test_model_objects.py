"""Exporting what `fit` trained. Each export compares itself with Keras, and raises on a difference.

The tests of training/ export a SavedModel of an LSTM with its own attention, and of a user's own model.
"""

import json

import keras
import numpy as np
import onnx_ir as ir
import pytest
import tensorflow as tf

from keras_s2s import Seq2Seq, TranslationLoss, Translator, UserError, export, learn_tokenizer, make_dataset
from tests.conftest import WITH_SPANS, assert_spans_are_kept, toy_pairs
from tests.exporters.text_graph.harness import from_text_graph
from tests.own_models import Cosine, OfStockLayers

PAIRS = toy_pairs(2000, seed=1)


@pytest.fixture(scope="module")
def tokenizer():
    return learn_tokenizer(text for pair in PAIRS for text in pair)


@pytest.fixture(scope="module")
def fitted(tokenizer, tmp_path_factory):
    """An LSTM with a copy head and an attention of the user's own, after a trip through a .keras file."""
    keras.utils.set_random_seed(0)
    model = Seq2Seq(tokenizer.size, 32, cell="lstm", attention=Cosine(heads=2), dropout=0.0, copy=True)
    model.compile(keras.optimizers.Adam(0.01, global_clipnorm=1.0), TranslationLoss(), jit_compile=False)
    model.fit(make_dataset(PAIRS, tokenizer, 300), epochs=4, shuffle=False, verbose=0)
    path = tmp_path_factory.mktemp("fitted") / "model.keras"
    model.save(path)
    return keras.saving.load_model(path)


def operators(path):
    return [node.op_type for node in ir.load(path).graph.all_nodes()]


def test_a_swapped_attention_is_trained_and_saved(fitted):
    attention = fitted.decoder.attender
    assert (type(attention), attention.heads) == (Cosine, 2)
    assert abs(attention.sharpness.numpy() - 5) > 0.01


def test_a_fitted_lstm_exports_with_int8_and_a_shortlist(fitted, tokenizer, unseen_pairs, tmp_path):
    # As after fine-tuning on a GPU.
    model = Seq2Seq.from_config(fitted.get_config() | {"dtype": "mixed_bfloat16"})
    model.set_weights(fitted.get_weights())
    model.encoder.trainable = False
    fast = {"int8": True, "shortlist": True, "pairs": [{"fr": fr, "en": en} for en, fr in PAIRS]}
    export(
        model, tokenizer=tokenizer, format="onnx", output=tmp_path, target_lang="fr", max_tokens=40, **fast
    )
    assert model.decoder.attender.compute_dtype == "bfloat16"

    sources, targets = zip(*unseen_pairs, strict=True)
    assert np.mean(np.array(Translator.load(tmp_path).translate(sources)) == targets) > 0.8
    assert_spans_are_kept(*from_text_graph(tmp_path, [WITH_SPANS])["translation"])  # It has no stand-ins.
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["target_lang"], manifest["max_source_tokens"]) == ("fr", 40)
    assert operators(tmp_path / "model.onnx").count("LSTM") == 2
    assert operators(tmp_path / "score.onnx").count("LSTM") == 4
    assert operators(tmp_path / "model.onnx").count("LayerNormalization") == 1 + 3 * 2  # two search loops
    stored = ir.load(tmp_path / "model.onnx").graph.initializers
    assert not [name for name in stored if name.endswith("kernel")]


def test_a_model_of_stock_keras_layers_exports(tokenizer, tmp_path):
    keras.utils.set_random_seed(0)
    export(OfStockLayers(tokenizer.size), tokenizer=tokenizer, format="onnx", output=tmp_path, max_tokens=8)
    [found] = Translator.load(tmp_path).translate_detailed(["the cat."], attention=True)
    assert found.text and not found.hypotheses[0].attention.weights.any()


def test_an_operation_that_onnx_lacks_is_named(tokenizer, tmp_path):
    class Special(OfStockLayers):
        def encode(self, source_ids):
            memory, state = super().encode(source_ids)
            return tf.math.lgamma(tf.abs(memory) + 1), state

    with pytest.raises(UserError, match="ONNX lacks: Lgamma"):
        export(Special(tokenizer.size), tokenizer=tokenizer, format="onnx", output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_what_an_export_cannot_honour_is_refused_by_name(tokenizer, run_folder, tmp_path):
    plain, own = Seq2Seq(tokenizer.size, width=8), OfStockLayers(tokenizer.size)
    narrow = OfStockLayers(tokenizer.size)
    narrow.add_weight((), dtype="float16")
    for model, options, message in [
        (plain, {}, "`tokenizer` must be"),
        (plain, {"tokenizer": tokenizer, "shortlist": True}, "give them as `pairs`"),
        (narrow, {"tokenizer": tokenizer}, "float32 weights"),
        (own, {"tokenizer": tokenizer, "int8": True}, "`int8` needs a Seq2Seq"),
        (run_folder, {"tokenizer": tokenizer}, "`tokenizer` is for a model object"),
        (run_folder, {"max_tokens": 9}, "`max_tokens` is for a model object"),
    ]:
        with pytest.raises(UserError, match=message):
            export(model, format="onnx", output=tmp_path / "out", **options)
