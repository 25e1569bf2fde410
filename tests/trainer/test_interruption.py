import signal

import numpy as np

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.trainer import train
from keras_s2s.trainer.checkpoints import load_checkpoint
from tests.conftest import toy_pairs

# Every source of randomness is on.
SETTINGS = [
    "model.width=16",
    "model.decoder_layers=1",
    "model.dropout=0.2",
    "training.subword_sampling=0.1",
    "training.word_dropout=0.1",
    "training.scheduled_sampling=0.3",
    "training.negatives=8",
]


def test_a_run_stopped_by_sigterm_and_then_sigkill_ends_as_an_unbroken_one(
    tmp_path, start_trainer, wait_for_step
):
    # Sentences with stops, so that they are augmented.
    corpus = tmp_path / "corpus.tsv"
    corpus.write_text("".join(f"{source}\t{target}\n" for source, target in toy_pairs(600, seed=1)))
    keywords = {"train": str(corpus), "set": SETTINGS, "max_steps": 120, "seed": 7}
    output = tmp_path / "broken"
    # Saving after each step gives the kill a good chance of landing inside a save.
    saving_often = {**keywords, "output": output, "set": [*SETTINGS, "training.checkpoint_seconds=0"]}

    process = start_trainer(saving_often)
    wait_for_step(process, output, 15)
    process.terminate()
    assert process.wait(120) == signal.SIGTERM
    step = load_checkpoint(output).state.step
    assert f"saved at step {step}" in process.log.read_text()
    assert RunFolder(output).load_model().encoder.width == 16

    process = start_trainer(saving_often)
    wait_for_step(process, output, step + 15)
    process.kill()
    assert process.wait(120) == -signal.SIGKILL
    assert f"resuming from step {step}\n" in process.log.read_text()
    assert load_checkpoint(output).state.step < 120

    train(output, **keywords)
    train(tmp_path / "unbroken", **keywords)
    assert RunFolder(output).load_tokenizer().has_marks
    resumed, unbroken = (RunFolder(tmp_path / name).load_weights() for name in ("broken", "unbroken"))
    for name, expected in unbroken.items():
        np.testing.assert_allclose(resumed[name], expected, rtol=0, atol=1e-5, err_msg=name)
