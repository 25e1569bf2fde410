from pathlib import Path

import pytest

from keras_s2s import Translator, export

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "saved_models/en-fr"


def test_it_gives_the_translation_that_the_readme_shows():
    [french] = Translator.load(SHIPPED).translate(["The cat sat on the mat."])
    assert french == "Le chat s'assit sur le tapis."
    assert f"\n{french}\n" in (ROOT / "README.md").read_text(encoding="utf-8")


# The other tests' vocabularies are too small for a shortlist to leave anything out.
@pytest.mark.parametrize("int8", [False, True])
def test_a_shortlist_of_its_vocabulary_spells_rare_words_whatever_the_batch(tmp_path, int8):
    texts = ["He swindled her.", "I punched his jaw.", "Do men cry?", "The cat sat on the mat."]
    exported = export(SHIPPED, format="onnx", output=tmp_path / "onnx", int8=int8, shortlist=True)
    full = Translator.load(SHIPPED).translate(texts)
    together, alone = (
        Translator.load(exported, threads=1, batch_size=size).translate_detailed(texts, n_best=5)
        for size in (32, 1)
    )
    for one, wanted in zip(together, full, strict=True):
        # Rounding to int8 may reorder close rivals.
        assert wanted in [found.text for found in one.hypotheses[: 5 if int8 else 1]]
    for one, other in zip(together, alone, strict=True):
        scores = [{found.text: found.score for found in result.hypotheses} for result in (one, other)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)
