import re
from pathlib import Path

import pytest

from keras_s2s import RunFolder, Translator, UserError, export, train

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "saved_models/en-fr"
PARAGRAPH = (
    "Marta Okonkwo will arrive in Lyon on 12 March. You can read her report at https://example.org/report."
)
TAGGED = {
    "I have a <b>red</b> car.": "J'ai une voiture <b>rouge</b>.",
    "I like <b>this</b> book.": "J'aime <b>ce</b> livre.",
}


@pytest.fixture(scope="module")
def shipped():
    return Translator.load(SHIPPED)


@pytest.mark.parametrize(
    ("page", "texts"),
    [
        ("README.md", [PARAGRAPH]),
        ("docs/ordinary-text.md", ["  - Give <b>the book</b> to {name}. 🙂", "WHERE IS THE STATION?"]),
    ],
)
def test_it_gives_the_translations_that_the_docs_show(shipped, page, texts):
    french, shown = "\n".join(shipped.translate(texts)), (ROOT / page).read_text(encoding="utf-8")
    assert all(text in shown for text in texts)
    assert f"\n{french}\n" in shown


def test_it_makes_the_mistakes_that_its_card_shows(shipped):
    table = (
        (SHIPPED / "README.md")
        .read_text(encoding="utf-8")
        .partition("Its French |\n")[2]
        .partition("\n\n")[0]
        .replace("`", "")
    )
    english, french = zip(*(row.strip("| ").split(" | ")[1:] for row in table.splitlines()[1:]), strict=True)
    assert shipped.translate(english) == list(french)


@pytest.mark.parametrize("thing", ["Temperance", "Okonkwo", "Miroslava", "QX-4417", "%s", "{user}"])
def test_it_copies_what_it_has_never_seen_with_no_protection(shipped, thing):
    [french] = shipped.translate([f"I live with {thing}."], protect=False)
    assert french.endswith(f" avec {thing}.")


def test_the_form_of_a_sentence_changes_only_the_form_of_its_translation(shipped):
    plain = "The house is very old."
    forms = [plain, plain[:-1], plain.lower(), plain.upper(), plain.title(), f"“{plain}”"]
    french, *others = shipped.translate(forms)
    assert french == "La maison est très vieille."
    assert others == [french[:-1], french.lower(), french.upper(), french, f"“{french}”"]


def test_attention_aligns_the_words_and_tags_follow_them(shipped):
    [found] = shipped.translate_detailed(["The dog eats the bread."], attention=True)
    assert found.hypotheses[0].attention.word_alignment() == [(0, 0), (1, 1), (2, 2), (3, 3), (4, 4)]
    assert shipped.translate(list(TAGGED)) == list(TAGGED.values())


def test_a_symbol_that_its_corpus_seldom_has_is_kept(shipped):
    assert shipped.translate(["It costs 5 €."]) == ["Ça coûte 5 €."]


def test_a_placeholder_stays_beside_its_noun(shipped):
    found = shipped.translate(["The file %s does not exist.", "Delete folder {name}?"])
    assert [" ".join(text.split()) for text in found] == [
        "Le fichier %s n'existe pas.",
        "Supprimer le dossier {name} ?",
    ]


def test_its_files_name_no_absolute_path():
    assert not [path for path in SHIPPED.glob("*.json") if re.search(r'"/\w+/', path.read_text("utf-8"))]


def test_it_moves_an_evening_hour_to_the_french_clock(shipped):
    assert shipped.translate(["The meeting is at 8 pm."]) == ["La réunion est à 20 heures."]


def test_a_word_alone_gives_a_word(shipped):
    assert shipped.translate(["dog", "house", "Monday"]) == ["chien", "maison", "Lundi"]


def test_a_term_takes_the_place_of_its_own_word(shipped):
    [found] = shipped.translate_detailed(["The dog is black."], glossary={"dog": "toutou"})
    assert (found.text, found.warnings) == ("Le toutou est noir.", [])


# The other tests' vocabularies are too small for a shortlist to leave anything out.
@pytest.mark.parametrize(("format", "int8"), [("savedmodel", False), ("onnx", True)])
def test_a_shortlist_of_its_vocabulary_spells_rare_words_whatever_the_batch(tmp_path, format, int8):
    texts = [
        "I need an envelope.",
        "Tom is a true hero.",
        "He's incredibly talented.",
        "I live with Okonkwo.",
        *TAGGED,
    ]
    exported = export(SHIPPED, format=format, output=tmp_path / "out", int8=int8, shortlist=True)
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


def test_its_name_finds_it_from_any_folder_but_is_never_written_to(tmp_path, monkeypatch, no_updates):
    monkeypatch.chdir(tmp_path)
    assert RunFolder("en-fr").path.samefile(SHIPPED)
    with pytest.raises(UserError, match="part of the package"):
        RunFolder("en-fr").save_tokenizer(RunFolder("en-fr").load_tokenizer())
    train("en-fr", train=[("cat", "chat")], max_steps=1)
    assert RunFolder("en-fr").path.samefile(tmp_path / "en-fr")
