"""What leaves the machine with a model: its card, and nothing private."""

import json
import shutil
from dataclasses import asdict

import onnx
import pytest

from keras_s2s import RunFolder, UserError, ensemble, export, learn_tokenizer, train
from keras_s2s.artifacts.cards import quoted_credits, with_credits
from keras_s2s.artifacts.publishing import check_destination
from keras_s2s.artifacts.trained import ModelInMemory
from keras_s2s.corpora import Pair
from keras_s2s.trainer.planning.survey import survey
from tests.conftest import toy_pairs


@pytest.fixture
def run(run_folder, tmp_path):
    return RunFolder(
        shutil.copytree(run_folder, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    )


def with_secret(secret, sentences):
    """Each sentence says it several times, and comes several times itself."""
    said = [
        Pair(f"Ask {secret}. Yes {secret}. Or 3 {secret} {'a ' * n}cat.", f"Voir {secret} {secret} ici.")
        for n in range(sentences)
    ]
    return [Pair(*(text.capitalize() for text in pair)) for pair in toy_pairs(300, seed=1)] + said * 20


@pytest.mark.parametrize("secret", ["Zorblat", "zorblat", "ZorBlat", "Щукинъ"])
def test_a_word_of_few_sentences_is_in_no_list_and_is_no_piece(secret):
    parent = survey(with_secret("cat", 1))
    for sentences, is_stored in ((3, False), (5, True)):
        pairs = with_secret(secret, sentences)
        for conventions in (survey(pairs), survey(pairs, parent)):
            listed = json.dumps(asdict(conventions), ensure_ascii=False)
            assert (secret.lower() in listed.lower()) == is_stored
        for kind in ("bpe", "unigram"):
            tokenizer = learn_tokenizer((text for pair in pairs for text in pair), kind, 1000)
            assert any(secret in piece for piece in tokenizer.all_pieces) == is_stored
            assert tokenizer.decode(tokenizer.encode([secret])) == [secret]


def test_a_shared_copy_names_no_folder_and_overwrites_no_run(run, tmp_path):
    names = ["/home/Jo Smith/a.en and /home/Jo Smith/a.fr", "/home/jo/old/b.tsv", "C:\\Users\\jo\\b.tsv"]
    scores = {name: {"bleu": number} for number, name in enumerate(names)}
    (run.path / "history.json").write_text(json.dumps([{"step": 1, "also_valid": scores}, {"step": 2}]))
    copy = run.copy_for_sharing(tmp_path / "copy")
    assert json.loads((copy.path / "history.json").read_text()) == [
        {
            "step": 1,
            "also_valid": {"a.en and a.fr": {"bleu": 0}, "b.tsv": {"bleu": 1}, "b.tsv 3": {"bleu": 2}},
        },
        {"step": 2},
    ]
    weights = (run.path / "weights.npz").read_bytes()
    for source in (run, copy):
        with pytest.raises(UserError, match="would be lost"):
            source.copy_for_sharing(run.path)
    assert (run.path / "weights.npz").read_bytes() == weights


def test_the_card_goes_wherever_the_model_goes(run, onnx_model, saved_model, tmp_path):
    card = (run.path / "README.md").read_text()
    exported = shutil.copytree(onnx_model, tmp_path / "onnx")
    for folder in (run.copy_for_sharing(tmp_path / "copy").path, exported, saved_model / "1/assets.extra"):
        assert (folder / "README.md").read_text() == card
    facts = {one.key: one.value for one in onnx.load(exported / "text.onnx").metadata_props}
    assert (facts["credits"], facts["source_lang"], facts["target_lang"]) == (card, "en", "fr")
    check_destination(exported, "onnx")
    (exported / "README.md").write_text("My own notes")
    with pytest.raises(UserError, match=r"README\.md.*would be lost"):
        check_destination(exported, "onnx")


def test_weights_that_no_onnx_file_can_hold_are_refused(run_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("keras_s2s.exporters.onnx.files._MOST_WEIGHT_BYTES", 1000)
    with pytest.raises(UserError, match="an ONNX file holds at most"):
        export(run_folder, format="onnx", output=tmp_path / "onnx")
    assert not (tmp_path / "onnx").exists()


def test_a_model_made_from_another_keeps_its_credits_and_not_its_scores(no_updates, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("child", train=toy_pairs(50, seed=1), init_from="en-fr", max_steps=1)
    child = RunFolder("child")
    child.save_weights({})
    (child.path / "README.md").write_text("# Mine\n\nBLEU 99.\n\n## Licence\n\nBy Jo.\n")
    shared = child.copy_for_sharing("shared")
    assert (shared.path / "README.md").read_bytes() == shared.card == child.card
    assert child.card.startswith(b"# Mine\n\nBLEU 99.")

    both = RunFolder(ensemble([child, "en-fr"], output="both"))
    for card in (both.card, with_credits(b"", shared.credits)):
        assert [card.count(words) for words in (b"By Jo.", b"Keep these credits", b"CC BY 2.0")] == [1, 1, 1]
        assert b"BLEU" not in card and b"bad at" not in card


@pytest.mark.parametrize(
    ("card", "kept"),
    [
        ("", None),
        ("By Jo.\n\nBLEU 9", "> By Jo.\n>\n> BLEU 9"),
        (
            "# A\n## Credits\nJo\n### Also\nAl\n## Scores\n9\n# License\nMIT",
            "> ## Credits\n> Jo\n> ### Also\n> Al\n> # License\n> MIT",
        ),
        ("# Citation\n```\n# code\n```\nJo\n# Scores\n9", "> # Citation\n> ```\n> # code\n> ```\n> Jo"),
    ],
)
def test_credits_are_the_sections_so_titled_or_else_the_whole_card(card, kept):
    assert quoted_credits(card, "a") == ([f"From the card of a:\n\n{kept}"] if kept else [])


def test_a_model_object_keeps_the_credits_of_its_run(run):
    (run.path / "README.md").write_text("BLEU 99.\n\n# Credits\n\nBy Jo.\n")
    card = ModelInMemory.of(run.load_model(), run.load_tokenizer()).card
    assert b"By Jo." in card and b"BLEU" not in card
