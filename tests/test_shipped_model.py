from pathlib import Path

import pytest

from keras_s2s import Translator, export

ROOT = Path(__file__).parents[1]


def test_it_gives_the_translation_that_the_readme_shows():
    [french] = Translator.load(ROOT / "saved_models/en-fr").translate(["The cat sat on the mat."])
    assert french == "Le chat s'assit sur le tapis."
    assert f"\n{french}\n" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_a_shortlist_of_its_vocabulary_spells_rare_words_whatever_the_batch(tmp_path):
    texts = ["He swindled her.", "I punched his jaw.", "Do men cry?", "The cat sat on the mat."]
    exported = export(ROOT / "saved_models/en-fr", format="onnx", output=tmp_path / "onnx", shortlist=True)
    full = Translator.load(ROOT / "saved_models/en-fr").translate(texts)
    together, alone = (
        Translator.load(exported, threads=1, batch_size=size).translate_detailed(texts, n_best=5)
        for size in (32, 1)
    )
    assert [one.text for one in together] == full
    for one, other in zip(together, alone, strict=True):
        scores = [{found.text: found.score for found in result.hypotheses} for result in (one, other)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)
