import errno
import json
import logging
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.errors import RunError, UserError
from keras_s2s.trainer import loop, train
from keras_s2s.trainer.checkpoints import load_checkpoint, save_checkpoint, saved_checkpoints
from keras_s2s.trainer.planning.fine_tuning import grown_weights
from keras_s2s.trainer.resuming import locked

TINY = ["model.width=32", "model.decoder_layers=1", "model.dropout=0", "training.word_dropout=0"]
STEPS = 200


@pytest.fixture(scope="module")
def trained(word_corpus, tmp_path_factory):
    output = tmp_path_factory.mktemp("trained")
    return train(output, train=word_corpus, set=[*TINY, "training.validations=2"], max_steps=STEPS)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained.output, tmp_path / "run")


@pytest.fixture(autouse=True)
def messages(caplog):
    caplog.set_level(logging.INFO, "keras_s2s")


def test_a_word_for_word_translation_is_learned(trained):
    assert (trained.steps, trained.stopped_by) == (STEPS, None)
    assert trained.bleu > 75
    assert trained.perplexity < 1.5


def test_the_folder_holds_the_model_two_checkpoints_the_history_and_the_curves(trained):
    run = RunFolder(trained.output)
    assert [entry["step"] for entry in json.loads((run.path / "history.json").read_text())] == [100, 200]
    assert [path.name for path in saved_checkpoints(run.path)] == ["step-000000100.npz", "step-000000200.npz"]
    assert b"valid/bleu" in next((run.path / "logs").iterdir()).read_bytes()
    assert len(run.load_lexicon()) == run.load_model().vocab_size
    average = load_checkpoint(run.path).arrays["average/embedding/table"]
    np.testing.assert_array_equal(run.load_weights()["embedding/table"], average)


def test_a_finished_run_is_left_as_it_is(word_corpus, trained, copy, caplog):
    result = train(copy, train=word_corpus, set=[*TINY, "model.max_tokens=8"], max_steps=STEPS)
    assert (copy / "run.json").read_bytes() == (trained.output / "run.json").read_bytes()
    assert (result.steps, result.bleu) == (STEPS, trained.bleu)
    assert "has finished" in caplog.text


def test_a_run_on_other_data_or_with_another_model_is_refused(word_corpus, copy):
    with pytest.raises(UserError, match=r"model\.cell is gru there, not rnn"):
        train(copy, train=word_corpus, set=[*TINY, "model.cell=rnn"])
    with pytest.raises(UserError, match="made with other data"):
        train(copy, train=word_corpus, columns="2,1", set=TINY)


def test_init_from_is_not_ignored_by_a_run_that_started_otherwise(word_corpus, trained, copy):
    with pytest.raises(UserError, match="did not start from"):
        train(copy, train=word_corpus, init_from=trained.output)


def test_a_folder_with_another_tokenizer_is_not_overwritten(word_corpus, tmp_path):
    (tmp_path / "tokenizer.model").write_text("an export's")
    with pytest.raises(UserError, match=r"tokenizer\.model would be lost"):
        train(tmp_path, train=word_corpus, set=TINY, max_steps=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an export's"]


def test_a_model_whose_checkpoints_were_deleted_loads_and_is_not_overwritten(word_corpus, copy):
    shutil.rmtree(copy / "checkpoints")
    shutil.rmtree(copy / "logs")
    with pytest.raises(UserError, match="`init_from="):
        train(copy, train=word_corpus, set=TINY)
    assert RunFolder(copy).load_model().encoder.width == 32


def test_a_second_trainer_on_the_same_folder_is_refused(word_corpus, copy):
    with locked(copy), pytest.raises(UserError, match="another trainer is using"):
        train(copy, train=word_corpus, set=TINY)


def test_a_damaged_checkpoint_is_skipped_and_a_full_disk_leaves_the_good_one(
    word_corpus, copy, caplog, monkeypatch
):
    older, newest = saved_checkpoints(copy)
    newest.write_bytes(newest.read_bytes()[:5000])

    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(RunError, match="No space left on device"):
        train(copy, train=word_corpus, set=[*TINY, "training.checkpoint_seconds=0"])
    assert f"{newest} is damaged" in caplog.text
    assert "resuming from step 100" in caplog.text
    assert load_checkpoint(copy).state.step == 100
    older.write_bytes(b"")
    with pytest.raises(UserError, match="every checkpoint"):
        load_checkpoint(copy)


def test_a_loss_that_turns_nan_stops_the_run_and_leaves_the_last_good_state(word_corpus, copy):
    before = (copy / "weights.npz").read_bytes()
    with pytest.raises(RunError, match="NaN or infinite"):
        train(copy, train=word_corpus, set=[*TINY, "training.learning_rate=1e30"], max_steps=2 * STEPS)
    assert load_checkpoint(copy).state.step == STEPS
    assert (copy / "weights.npz").read_bytes() == before


def test_fine_tuning_starts_from_the_parent_and_a_spent_clock_still_leaves_a_model(
    word_corpus, trained, tmp_path
):
    parent = RunFolder(trained.output).copy_for_sharing(tmp_path / "parent")
    result = train(
        tmp_path / "child",
        train=word_corpus,
        init_from=parent.path,
        set=["training.precision=float16"],
        max_minutes=10,
        started_at=time.monotonic() - 600,
    )
    assert result.steps == 1
    assert result.bleu > 65
    assert RunFolder(result.output).load_tokenizer().model_bytes == parent.load_tokenizer().model_bytes
    with pytest.raises(UserError, match=r"model\.width is 32 in"):
        train(tmp_path / "wider", train=word_corpus, init_from=parent.path, set=["model.width=64"])


def test_a_larger_vocabulary_gains_the_new_corpus_s_common_words_and_keeps_every_old_piece(
    trained, tmp_path, no_updates
):
    parent, child = RunFolder(trained.output), RunFolder(tmp_path / "child")
    pairs = [(f"catdog {number}.", f"chatchien {number}.") for number in range(30)] + [
        ("dogcat", "chienchat")
    ]
    size = parent.config.tokenizer.vocab_size
    given = {"train": pairs, "valid": pairs, "init_from": parent.path, "max_steps": 1}
    train(child.path, set={"tokenizer.vocab_size": size + 50}, **given)
    old, new = parent.load_tokenizer(), child.load_tokenizer()
    assert new.all_pieces[: old.size] == old.all_pieces
    assert [len(ids) for ids in new.encode(["catdog", "chatchien", "12."])] == [1, 1, 4]
    assert new.encode(["dogcat"]) == old.encode(["dogcat"])
    assert len(grown_weights(parent, new)["embedding/table"]) == new.size
    with pytest.raises(UserError, match=f"tokenizer.vocab_size is {size} in"):
        train(tmp_path / "smaller", set={"tokenizer.vocab_size": size - 1}, **given)


def test_fine_tuning_adds_to_the_parent_s_lexicon(trained, tmp_path, no_updates):
    (tmp_path / "new.tsv").write_text("cat\trouge\ncat\tZ\n")
    child = RunFolder(tmp_path / "child")
    train(child.path, train=tmp_path / "new.tsv", init_from=trained.output, max_steps=1)
    (cat,), (dog,), (chat,), new = child.load_tokenizer().encode(["cat", "dog", "chat", "Z"])
    before, after = RunFolder(trained.output).load_lexicon(), child.load_lexicon()
    assert after[dog].tolist() == before[dog].tolist()
    assert new[-1] not in before[cat]
    assert {chat, *new} <= set(after[cat])


def test_xla_makes_the_updates_that_plain_tensorflow_makes(word_corpus, tmp_path, monkeypatch):
    compiled, function = [], tf.function

    def noting_what_is_compiled(body, **options):
        if options.get("jit_compile"):
            compiled.append(body.__name__)
        return function(body, **options)

    monkeypatch.setattr(tf, "function", noting_what_is_compiled)
    settings = [*TINY, "model.width=8", "training.buckets=1", "training.precision=float32"]
    settings += ["training.learning_rate=0.02", "training.batch_tokens=4096", "training.accumulate=1"]
    plain = train(tmp_path / "off", train=word_corpus, set=[*settings, "training.jit=off"], max_steps=6)
    assert not compiled
    xla = train(tmp_path / "on", train=word_corpus, set=[*settings, "training.jit=on"], max_steps=6)
    assert len(compiled) == 2  # the gradient and the optimiser
    assert xla.loss == pytest.approx(plain.loss, abs=1e-3)
    weights, expected = (
        RunFolder(result.output).load_weights()["embedding/table"] for result in (xla, plain)
    )
    np.testing.assert_allclose(weights, expected, atol=2e-3)


def test_an_update_that_overflows_float16_is_made_again_at_a_smaller_scale(word_corpus, trained, copy):
    checkpoint = load_checkpoint(copy)
    checkpoint.state.loss_scale = 2.0**24  # float16 ends below 2**16
    save_checkpoint(copy, checkpoint)
    settings = [*TINY, "training.precision=float16", "training.clip_norm=1e9"]
    train(copy, train=word_corpus, set=settings, max_steps=STEPS + 2)
    state, arrays = load_checkpoint(copy)
    assert state.step == STEPS + 2 and 1 < state.loss_scale < 2**20
    assert state.validations[-1].loss == pytest.approx(trained.loss, abs=0.05)
    assert not np.array_equal(arrays["embedding/table"], checkpoint.arrays["embedding/table"])
    # Adam's steps would hide gradients that were left scaled, but with no clipping their squares show.
    variance = "variance/embedding/table"
    assert arrays[variance].sum() == pytest.approx(checkpoint.arrays[variance].sum(), rel=0.2)


def test_training_stops_early_and_keeps_the_best_weights(word_corpus, tmp_path, monkeypatch):
    scores, seen = iter([(3.0, 10.0), (2.0, 30.0), (2.5, 20.0), (2.6, 25.0), (1.0, 99.0)]), []

    def scored(_, weights):
        seen.append(weights)
        return dict(zip(("loss", "bleu"), next(scores), strict=True), perplexity=1.0)

    monkeypatch.setattr(loop.Validator, "__call__", scored)
    monkeypatch.setattr(loop.Validator, "_unsure_below", lambda *_: None)
    settings = [*TINY, "training.validations=8", "training.patience=2"]
    result = train(tmp_path, train=word_corpus, set=settings, max_steps=16)
    assert (result.stopped_early, result.steps, result.bleu) == (True, 8, 30.0)
    np.testing.assert_equal(RunFolder(tmp_path).load_weights(), seen[1])
    assert train(tmp_path, train=word_corpus, set=settings, max_steps=16).steps == 8
    scores = iter([(1.0, 99.0 + gain) for gain in range(8)])
    assert train(tmp_path, train=word_corpus, set=settings, max_steps=20).steps == 20


def test_cheap_mistakes_are_refused_before_tensorflow_loads_and_leave_no_folder(word_corpus, tmp_path):
    (tmp_path / "a.en").write_text("one\ntwo\n")
    (tmp_path / "a.fr").write_text("un\n")
    program = f"""
import sys, pytest
from keras_s2s.errors import UserError
from keras_s2s.trainer import train
corpus = {{"train": {word_corpus!r}}}
for keywords in [{{}}, {{"train": "missing.tsv"}}, {{"train": ["a.en", "a.fr"]}},
                 corpus | {{"set": "a.b=1"}}, corpus | {{"max_steps": 0}}, corpus | {{"init_from": "x"}}]:
    pytest.raises(UserError, train, "run", **keywords)
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert not (tmp_path / "run").exists()
