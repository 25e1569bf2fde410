"""One small trained model and its exports, shared by every test that needs them."""

import fcntl
import os
import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import keras_s2s

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

WORDS = {
    "the": "le",
    "a": "un",
    "cat": "chat",
    "dog": "chien",
    "bird": "oiseau",
    "summer": "été",
    "sees": "voit",
    "likes": "aime",
    "red": "rouge",
    "big": "grand",
    "and": "et",
    "here": "ici",
}

# For any model of `toy_pairs`.
WITH_SPANS = "- the <b>cat</b> sees {name}.\n\n  a dog likes 東京 and a.txt. 🙂"


def assert_spans_are_kept(translation):
    first, blank, second = translation.split("\n")
    assert [first.count(span) for span in ("<b>", "</b>", "{name}")] == [1, 1, 1]
    assert first.startswith("- ") and first.index("<b>") < first.index("</b>") and not blank
    assert [second.count(span) for span in ("東京", "a.txt")] == [1, 1]
    assert second.startswith("  un chien ") and second.endswith(" 🙂")


def toy_pairs(count, seed):
    """One to seven words and a full stop, translated word by word: "the cat." is "le chat."."""
    generator = random.Random(seed)
    sentences = (generator.choices(list(WORDS), k=generator.randint(1, 7)) for _ in range(count))
    return [(" ".join(words) + ".", " ".join(map(WORDS.get, words)) + ".") for words in sentences]


def _built_once(tmp_path_factory, name, build):
    # KERAS_S2S_TEST_CACHE keeps the artefacts between test runs, while working on code that only reads them.
    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    path = Path(os.environ.get("KERAS_S2S_TEST_CACHE") or shared_by_workers, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            build(path)
    return path


@pytest.fixture(scope="session")
def unseen_pairs():
    return toy_pairs(60, seed=2)


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    def build(path):
        corpus = tmp_path_factory.mktemp("corpus") / "toy.tsv"
        corpus.write_text(
            "en\tfr\n" + "".join(f"{a}\t{b}\n" for a, b in toy_pairs(3000, seed=1)), encoding="utf-8"
        )
        small = {"model.width": 32, "model.max_tokens": 64, "data.valid_pairs": 50, "training.validations": 1}
        keras_s2s.train(
            path, train=corpus, source_lang="en", target_lang="fr", set=small, max_steps=400, seed=1
        )
        (path / "README.md").write_text("A toy model. Keep this credit.\n")

    return _built_once(tmp_path_factory, "run", build)


@pytest.fixture(scope="session")
def saved_model(tmp_path_factory, run_folder):
    """The parent folder; the export is version 1."""
    return _built_once(
        tmp_path_factory,
        "savedmodel",
        lambda path: keras_s2s.export(run_folder, format="savedmodel", output=path),
    )


@pytest.fixture(scope="session")
def onnx_model(tmp_path_factory, run_folder):
    return _built_once(
        tmp_path_factory, "onnx", lambda path: keras_s2s.export(run_folder, format="onnx", output=path)
    )


@pytest.fixture(scope="session")
def keras_translator(run_folder):
    return keras_s2s.Translator.load(run_folder)


@pytest.fixture(scope="session")
def saved_model_translator(saved_model):
    return keras_s2s.Translator.load(saved_model)


@pytest.fixture(scope="session")
def onnx_translator(onnx_model):
    return keras_s2s.Translator.load(onnx_model)


@pytest.fixture(params=["keras", "saved_model", "onnx"])
def translator(request):
    """The same model in each of the three runtimes."""
    return request.getfixturevalue(f"{request.param}_translator")


@pytest.fixture
def no_updates(monkeypatch):
    """`train` plans its run and writes the folder, but builds no model. That would take most of the time."""
    monkeypatch.setattr("keras_s2s.trainer.loop.TrainingLoop.__init__", lambda *_: None)
    monkeypatch.setattr("keras_s2s.trainer.loop.TrainingLoop.run", lambda *_: None)
