from pathlib import Path

from keras_s2s import Translator

ROOT = Path(__file__).parents[1]


def test_it_gives_the_translation_that_the_readme_shows():
    [french] = Translator.load(ROOT / "saved_models/en-fr").translate(["The cat sat on the mat."])
    assert french == "Le chat s'assit sur le tapis."
    assert f"\n{french}\n" in (ROOT / "README.md").read_text(encoding="utf-8")
