"""What someone who knows Keras types first."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import polymorphic_function

from keras_s2s import (
    Decoder,
    Encoder,
    RunFolder,
    Seq2Seq,
    TranslationLoss,
    Translator,
    UserError,
    export,
    learn_tokenizer,
    make_dataset,
)
from keras_s2s.model import Ensemble
from tests.conftest import toy_pairs

SOURCES = np.array([[5, 6, 7, 8], [9, 0, 0, 0]])
INPUTS = np.array([[2, 9, 10, 11], [2, 0, 0, 0]])
LABELS = np.array([[9, 10, 11, 3], [3, 0, 0, 0]])


@pytest.fixture
def run(run_folder):
    return RunFolder(run_folder)


def test_a_perfect_batch_has_an_accuracy_of_1_whatever_its_padding(run):
    model, tokenizer = run.load_model(), run.load_tokenizer()
    model.compile(loss=TranslationLoss(), metrics=["accuracy"], weighted_metrics=["acc"])
    sources, targets = (
        keras.utils.pad_sequences(rows, 12, padding="post")
        for rows in (
            tokenizer.encode(["the cat.", "a dog sees the bird."]),
            [[2, *row, 3] for row in tokenizer.encode(["le chat.", "un chien voit le oiseau."])],
        )
    )
    # The usual shift leaves END among the inputs.
    found = model.evaluate((sources, targets[:, :-1]), targets[:, 1:], verbose=0, return_dict=True)
    assert (found["accuracy"], found["acc"]) == (1, 1)


def test_a_stock_loss_skips_the_padding():
    logits = Seq2Seq(12, width=8)((SOURCES, INPUTS))
    stock = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(LABELS, logits)
    assert float(stock) == pytest.approx(float(TranslationLoss(0)(LABELS, logits)), rel=1e-5)


@pytest.mark.parametrize(
    ("weights", "total"),
    [(None, 5), ([2, 1], 9), ([[2], [1]], 9), ([[1, 0, 3, 1], [2, 9, 9, 9]], 7)],
    ids=["none", "sentences", "column", "tokens"],
)
def test_the_loss_takes_masked_logits_and_weights(weights, total):
    logits = keras.layers.Embedding(12, 12, "zeros", mask_zero=True)(INPUTS)
    loss = TranslationLoss()(LABELS, logits, weights and np.array(weights))
    assert float(loss) == pytest.approx(np.log(12) * total / 5)


def test_a_model_with_mask_zero_fits_with_a_weight_for_each_token():
    keras.utils.set_random_seed(0)
    source, target = (keras.Input((None,), dtype="int32") for _ in range(2))
    embed = keras.layers.Embedding(12, 8, mask_zero=True)
    features, _ = Decoder(8, depth=1)(embed(target), *Encoder(8, bidirectional=False)(embed(source)))
    model = keras.Model([source, target], keras.layers.Dense(12)(features))
    model.compile(keras.optimizers.Adam(0.05), TranslationLoss(), metrics=["accuracy"])
    fitted = model.fit([SOURCES, INPUTS], LABELS, sample_weight=1.0 * (LABELS != 10), epochs=30, verbose=0)
    assert fitted.history["accuracy"][-1] == pytest.approx(4 / 5)  # all but the token of no weight


@pytest.mark.parametrize(
    "given",
    [
        "the cat.",
        ["the cat.", "a dog."],
        np.array(["the cat."]),
        tf.constant(["the cat."]),
        pd.Series(["the cat."]),
        tf.data.Dataset.from_tensor_slices((["the cat."], ["le chat."])).batch(1),
        (np.array(["the cat."]), np.array(["le chat."])),
        SOURCES,
    ],
    ids=lambda given: type(given).__name__,
)
def test_text_or_sources_alone_point_to_the_translator(given):
    model = Seq2Seq(12, width=8)
    for method in (model, model.predict, model.fit, model.evaluate, Ensemble([model]).predict):
        with pytest.raises(UserError, match=r"`make_dataset`.*Translator\.from_model"):
            method(given)


def test_model_export_points_to_the_export_that_translates(tmp_path):
    with pytest.raises(
        UserError, match=r"keras_s2s\.export\(model, tokenizer=tokenizer, format='savedmodel'"
    ):
        Seq2Seq(12, width=8).export(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_summary_shows_every_shape(tmp_path, capsys):
    Seq2Seq(12, width=8, copy=True, feed_forward=True).save(tmp_path / "a.keras")
    model = keras.saving.load_model(tmp_path / "a.keras")
    Ensemble([model]).summary(expand_nested=True)
    shown = capsys.readouterr().out
    assert "?" not in shown and "unbuilt" not in shown
    assert all(shape in shown for shape in ("(None, None, 8)", "(None, 16)", "(None, None, 12)"))


def test_a_data_set_has_the_length_of_each_of_its_epochs(run):
    dataset = make_dataset(toy_pairs(300, seed=3), run.load_tokenizer(), batch_tokens=50)
    assert [sum(1 for _ in dataset) for _ in range(4)] == [len(dataset)] * 4


def test_pretrained_vectors_go_to_their_words_at_the_size_of_new_rows(run):
    tokenizer, vectors = run.load_tokenizer(), {"cat": [30, 40, 0, 0], "dog": [0, 0, 50, 0], "zebra": [1] * 4}
    embedding = Seq2Seq(tokenizer.size, width=4).embedding
    expected = embedding.table.numpy()
    expected[tokenizer.ids(["▁cat", "▁dog"])] = [[0.6, 0.8, 0, 0], [0, 0, 1, 0]]
    assert embedding.set_vectors(vectors, tokenizer.all_pieces) == 2
    np.testing.assert_allclose(embedding.table, expected, atol=1e-6)

    matrix = np.zeros_like(expected)
    matrix[7], expected[7] = 3, 0.5
    assert embedding.set_vectors(matrix) == 1
    for mistake, message in [
        (lambda: embedding.set_weights([matrix]), "set_vectors"),
        (lambda: embedding.set_vectors(vectors), "all_pieces"),
        (lambda: embedding.set_vectors(matrix[1:]), f"{tokenizer.size} pieces"),
        (lambda: embedding.set_vectors(matrix[:, 1:]), "width is 4"),
        (lambda: embedding.set_vectors(matrix * np.nan), "NaN"),
        (lambda: embedding.set_vectors({"zebra": [1] * 4}, tokenizer.all_pieces), "no piece"),
    ]:
        with pytest.raises(UserError, match=message):
            mistake()
    np.testing.assert_allclose(embedding.table, expected, atol=1e-6)


def test_a_model_from_a_run_translates_as_the_run_does(tmp_path):
    shipped = RunFolder(Path(__file__).parents[1] / "saved_models/en-fr")
    model, tokenizer = shipped.load_model(), shipped.load_tokenizer()
    model.encoder.trainable = False
    translator = Translator.from_model(model, tokenizer)
    assert translator.translate(["THE HOUSE IS VERY OLD."]) == ["LA MAISON EST TRÈS VIEILLE."]


def test_like_stands_in_for_the_run_that_a_keras_file_forgets(run, keras_translator, tmp_path):
    model = run.load_model()
    model.compile("adam", TranslationLoss())
    model.optimizer.build(model.trainable_variables)
    model.save(tmp_path / "a.keras")
    model, tokenizer = keras.saving.load_model(tmp_path / "a.keras"), run.load_tokenizer()
    assert model.compiled
    assert Translator.from_model(model, tokenizer).info.conventions is None
    for like in (run, run.path):
        info = Translator.from_model(model, tokenizer, like=like, target_lang="fr-CA").info
        assert info == keras_translator.info._replace(path=info.path, target_lang="fr-CA")
    other = learn_tokenizer(["the cat"])
    with pytest.raises(UserError, match="has another"):
        Translator.from_model(Seq2Seq(other.size, width=8), other, like=run)
    with pytest.raises(UserError, match="must be a RunFolder or its path, not Translator"):
        Translator.from_model(model, tokenizer, like=keras_translator)


def test_a_few_models_in_one_process_give_no_warning_of_retracing(run, caplog, monkeypatch, tmp_path):
    # TensorFlow would wait for five, and would warn of each function only twice in a process.
    monkeypatch.setattr(polymorphic_function, "FREQUENT_TRACING_WARNING_THRESHOLD", 1)
    monkeypatch.setattr(polymorphic_function, "FREQUENT_TRACING_WARNING_MAX_WARNING_PER_DETECTOR", 10**6)
    monkeypatch.setattr(logging.getLogger("tensorflow"), "propagate", True)
    tokenizer = run.load_tokenizer()
    model = Seq2Seq(tokenizer.size, width=8, decoder_layers=1, bidirectional=False)
    export(model, tokenizer=tokenizer, format="savedmodel", output=tmp_path, max_tokens=8)  # translates too
    assert not [message for message in caplog.messages if "retracing" in message]


def test_the_documented_command_makes_an_ort_file_that_is_small_and_translates(onnx_model, tmp_path):
    page = (Path(__file__).parents[1] / "docs/onnx.md").read_text(encoding="utf-8")
    [command] = [block for block in page.split("```") if "convert_onnx_models_to_ort" in block]
    shutil.copy(onnx_model / "text.onnx", tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(command.removeprefix("sh"), shell=True, cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "text.ort").stat().st_size < 3 * (tmp_path / "text.onnx").stat().st_size
    text = np.frombuffer(b"the cat.", np.uint8)[None]
    [found] = onnxruntime.InferenceSession(tmp_path / "text.ort").run(["translation"], {"text": text})
    assert found.tobytes().rstrip(b"\0") == b"le chat."
