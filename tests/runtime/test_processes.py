"""A Translator in other processes than the one that loaded it."""

import multiprocessing
import pickle

import pytest

from keras_s2s import Translator, UserError


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_used_translator_works_after_a_fork_or_says_why_not(translator, unseen_pairs):
    texts = [source for source, _ in unseen_pairs[:8]]
    expected = translator.translate(texts)
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def answer():
        try:
            sender.send(translator.translate(texts))
        except UserError as error:
            sender.send(str(error))

    child = multiprocessing.get_context("fork").Process(target=answer)
    child.start()
    found = receiver.recv() if receiver.poll(60) else "no answer"
    child.kill()
    assert found == expected if translator.info.kind == "onnx" else "load it after the fork" in found


def test_it_is_pickled_as_its_path(onnx_model, monkeypatch, tmp_path):
    monkeypatch.chdir(onnx_model.parent)
    translator = Translator.load(onnx_model.name, threads=1)
    pickled = pickle.dumps(translator)
    monkeypatch.chdir(tmp_path)
    again = pickle.loads(pickled)
    assert len(pickled) < 1000
    assert (again.backend.workers, again.translate(["the cat."])) == (1, translator.translate(["the cat."]))
    with pytest.raises(UserError, match=r"Translator\.load"):
        pickle.dumps(Translator(translator.backend))
