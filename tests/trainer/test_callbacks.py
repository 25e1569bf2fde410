import builtins
import csv
import gc
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from keras_s2s import RunFolder, Seq2Seq, UserError, train
from keras_s2s.artifacts.weights import named_variables
from keras_s2s.text.conventions import Conventions

TINY = {"model.width": 16, "model.decoder_layers": 1, "model.copy": False, "training.optimizer": "adam"}
TINY |= {"data.valid_pairs": 10, "training.validations": 4}


def weights_of(model):
    return {name: variable.numpy() for name, variable in named_variables(model).items()}


def test_stock_callbacks_see_each_validation_as_an_epoch(word_corpus, tmp_path, monkeypatch, capsys):
    # This is how rich knows a notebook.
    monkeypatch.setattr(builtins, "get_ipython", type("ZMQInteractiveShell", (), {}), raising=False)
    events = []
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.TensorBoard(tmp_path / "board", write_steps_per_second=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras"),
        keras.callbacks.EarlyStopping("val_bleu", patience=9),
        keras.callbacks.LambdaCallback(
            on_train_begin=lambda _: events.append("("),
            on_epoch_begin=lambda epoch, _: events.append(f"[{epoch}:"),
            on_train_batch_end=lambda batch, logs: events.append(str(batch)),
            on_epoch_end=lambda *_: events.append("]"),
            on_train_end=lambda _: events.append(")"),
        ),
    ]
    result = train(tmp_path / "run", train=word_corpus, set=TINY, max_steps=8, callbacks=callbacks)
    assert "".join(events) == "([0:01][1:01][2:01][3:01])"
    assert result.history == json.loads((result.output / "history.json").read_text())
    assert [entry["step"] for entry in result.history] == [2, 4, 6, 8]

    with (tmp_path / "log.csv").open() as file:
        logged = [(float(row["loss"]), float(row["val_loss"])) for row in csv.DictReader(file)]
    assert logged == [(entry["train_loss"], entry["loss"]) for entry in result.history]
    assert logged[0][0] == pytest.approx(logged[0][1], rel=0.5)
    curves = EventAccumulator(str(tmp_path / "board" / "validation")).Reload()
    assert [point.step for point in curves.Tensors("epoch_bleu")] == [0, 1, 2, 3]
    [kept] = (epoch for epoch, entry in enumerate(result.history, 1) if entry["loss"] == result.loss)
    saved = keras.saving.load_model(tmp_path / f"{kept}.keras")
    np.testing.assert_equal(saved.get_weights(), RunFolder(result.output).load_model().get_weights())

    shown = [line.rpartition("\r")[2] for line in capsys.readouterr().out.split("\n")]
    assert [line[20:47] for line in shown[::3]][:2] == [
        "  25% validation at step 2:",
        " 100% validation at step 8:",
    ]


def test_early_stopping_decides_when_to_stop_and_which_weights_stay(word_corpus, tmp_path):
    scores, seen = iter([3, 1, 2, 2]), []

    class Scorer(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            logs["own"] = next(scores)
            seen.append(weights_of(self.model))

    callbacks = [Scorer(), keras.callbacks.EarlyStopping("own", patience=2, restore_best_weights=True)]
    settings = TINY | {"training.validations": 8}
    result = train(tmp_path, train=word_corpus, set=settings, max_steps=16, callbacks=callbacks)
    assert (result.stopped_early, result.steps, result.loss) == (True, 8, result.history[1]["loss"])
    np.testing.assert_equal(RunFolder(tmp_path).load_weights(), seen[1])
    assert train(tmp_path, train=word_corpus, set=settings, max_steps=16) == result


@pytest.fixture(scope="module")
def stopped(word_corpus, tmp_path_factory):
    """A run that a callback stops after one update, and how many models and variables it left in memory."""

    class Stopper(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            self.model.stop_training = True

    def heavy_objects():
        gc.collect()
        return sum(issubclass(type(one), Seq2Seq | tf.Variable) for one in gc.get_objects())

    before, output = heavy_objects(), tmp_path_factory.mktemp("stopped")
    result = train(output, train=word_corpus, set=TINY, max_steps=100, callbacks=[Stopper()])
    return result, heavy_objects() - before


def test_a_stop_between_validations_is_validated_and_the_run_leaves_nothing_in_memory(stopped):
    result, left = stopped
    assert (result.stopped_early, [entry["step"] for entry in result.history]) == (True, [1])
    assert left <= 0


def test_a_new_model_starts_out_favouring_the_pieces_of_the_targets(stopped):
    run = RunFolder(stopped[0].output)
    bias = run.load_weights()["embedding/bias"]
    (french,), (english,) = run.load_tokenizer().encode(["chien", "dog"])
    assert bias[french] > bias[english] + 3


def test_too_few_validation_pairs_leave_the_threshold_of_doubt_at_its_default(stopped):
    assert RunFolder(stopped[0].output).conventions.unsure_below == Conventions.unsure_below


@pytest.mark.parametrize(
    ("callback", "message"),
    [(print, "LambdaCallback"), (keras.callbacks.ReduceLROnPlateau(), "cannot use ReduceLROnPlateau")],
)
def test_a_callback_that_cannot_work_is_refused_before_any_training(word_corpus, tmp_path, callback, message):
    with pytest.raises(UserError, match=message):
        train(tmp_path / "run", train=word_corpus, callbacks=[callback])
    assert not (tmp_path / "run").exists()
