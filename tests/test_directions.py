"""One model for several target languages, from training to every runtime."""

import json
import pickle
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from keras_s2s import RunFolder, Translator, UserError, evaluate, export, open_corpus, train
from keras_s2s.cli.main import run
from keras_s2s.config import DataConfig
from keras_s2s.corpora import ReadOptions
from keras_s2s.runtime import translate_catalogue
from keras_s2s.text.directions import directions_of
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.trainer.data.targets import Targets
from keras_s2s.trainer.data.training_data import read_training_data
from tests.conftest import WORDS, toy_pairs
from tests.scripted import ENGLISH, scripted
from tests.server.harness import in_thread

IN_TURKISH = "şu bir kedi köpek kuş yaz görür sever kırmızı büyük ve burada"
TURKISH = dict(zip(WORDS, IN_TURKISH.split(), strict=True))
CAT = {"fr": "le chat voit un chien.", "tr": "şu kedi görür bir köpek."}
SOURCE = "the cat sees a dog."


def turkish_pairs(count, seed):
    return [(text, " ".join(map(TURKISH.get, text[:-1].split())) + ".") for text, _ in toy_pairs(count, seed)]


def corpus(pairs, source="en", target="fr"):
    return open_corpus(pairs, ReadOptions(source, target))


def table(path, header, pairs):
    path.write_text("".join(f"{a}\t{b}\n" for a, b in [header, *pairs]), encoding="utf-8")
    return str(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """English and French both ways, and English and Turkish both ways."""
    path = tmp_path_factory.mktemp("directions")
    french = table(path / "fr.tsv", ("en", "fr"), toy_pairs(1500, 1))
    turkish = table(path / "tr.tsv", ("Turkish", "English"), [pair[::-1] for pair in turkish_pairs(1500, 2)])
    settings = ["model.width=48", "model.max_tokens=64", "data.valid_pairs=20", "training.validations=1"]
    words = ["--train", french, "--train", turkish, "--both-ways", "--max-steps", "500"]
    assert run(["train", "--output", str(path / "run"), *words, *(f"--set={one}" for one in settings)]) == 0
    return path / "run"


@pytest.fixture(scope="module")
def exported(folder):
    return Translator.load(export(folder, format="onnx", output=folder.with_name("onnx")))


def test_the_run_knows_its_directions_and_validates_each(folder):
    found = [
        (one.source_lang, one.target_lang, one.conventions.tag) for one in directions_of(RunFolder(folder))
    ]
    assert found == [(None, "en", ">>en<<"), ("en", "fr", ">>fr<<"), ("en", "tr", ">>tr<<")]
    assert len(RunFolder(folder).load_tokenizer().encode([">>tr<<"])[0]) == 1
    [validation] = json.loads((folder / "history.json").read_text())
    assert {
        target: scores["bleu"] > 70 for target, scores in validation["directions"].items()
    } == dict.fromkeys(["en", "fr", "tr"], True)


def test_a_keyword_or_a_tag_chooses_the_language_and_its_capitals_and_numbers(exported):
    assert exported.target_langs == ["en", "fr", "tr"]
    assert exported.translate([CAT["fr"], CAT["tr"]], target_lang="English") == [SOURCE] * 2
    assert exported.translate([f">>tr<< {SOURCE}\n{SOURCE}", "", f">>FR<<{SOURCE}"]) == [
        f"{CAT['tr']}\n{CAT['tr']}",
        "",
        CAT["fr"],
    ]
    turkish = pickle.loads(pickle.dumps(exported.into("tr-TR")))
    capitals, number = turkish.translate(["A CAT.", "1,250.5"])
    assert capitals.endswith(" KEDİ.") and number == "1.250,5"
    assert exported.translate(["1,250.5"], target_lang="fr") == ["1\u202f250,5"]


@pytest.mark.parametrize(
    ("text", "language", "cause"),
    [
        (SOURCE, None, "into en, fr, tr; choose one with `target_lang`"),
        (f">>de<< {SOURCE}", None, ">>de<<, but the translation must be into en, fr, tr"),
        (SOURCE, "de", "into en, fr, tr, so it cannot honour `target_lang=de`"),
        (f">>tr<< {SOURCE}", "fr", "must be into fr"),
    ],
)
def test_a_missing_or_unknown_language_is_refused_with_the_known_ones(exported, text, language, cause):
    with pytest.raises(UserError, match=cause):
        exported.translate([text], target_lang=language)


def test_a_test_set_a_catalogue_and_a_request_each_choose_their_language(exported, tmp_path):
    pairs = table(tmp_path / "test.tsv", ("en", "tr"), turkish_pairs(20, 3))
    result = evaluate(exported, pairs)
    assert result.bleu > 70 and result.perplexity < 2 and result.model.target_lang == "tr"
    with pytest.raises(UserError, match="choose one"):
        evaluate(exported, turkish_pairs(20, 3))
    (tmp_path / "a.po").write_text(f'msgid ""\nmsgstr "Language: tr_TR\\n"\n\nmsgid "{SOURCE}"\nmsgstr ""\n')
    assert CAT["tr"] in translate_catalogue(exported, tmp_path / "a.po").content.decode()
    with in_thread(exported) as server:
        reply = server.post({"texts": [SOURCE], "target": "fr"}, "/translate")
        assert reply.body["translations"][0]["text"] == CAT["fr"]
        assert server.post({"texts": [SOURCE]}, "/translate").status == 400
        asked = {"q": f"<html>{SOURCE}", "source": "auto", "target": "tr", "format": "html"}
        assert server.post(asked, "/translate").body["translatedText"] == f'<html lang="tr">{CAT["tr"]}'
        assert server.post({"q": CAT["tr"], "source": "tr", "target": "en"}, "/translate").status == 200
        targets = {one["code"]: one["targets"] for one in server.get("/languages").body}
        assert targets == {"en": ["fr", "tr"], "fr": ["en"], "tr": ["en"]}
        assert server.post({"instances": [f">>tr<< {SOURCE}"]}).body == {"predictions": [CAT["tr"]]}
        assert (
            server.post({"signature_name": "score", "instances": [{"text": "a", "target": "b"}]}).status
            == 400
        )


def test_a_model_object_has_the_languages_of_its_run_or_the_one_that_is_named(folder):
    parts = RunFolder(folder).load_model(), RunFolder(folder).load_tokenizer()
    assert Translator.from_model(*parts).target_langs == ["en", "fr", "tr"]
    assert Translator.from_model(*parts, target_lang="fr").translate(["the cat."]) == ["le chat."]


def test_the_graph_takes_a_tag_for_each_text_and_gives_nothing_without_one(exported):
    texts = [f">>tr<< {SOURCE}", SOURCE, f">>fr<< {SOURCE}"]
    rows = np.array([text.encode() for text in texts]).view(np.uint8).reshape(len(texts), -1)
    session = onnxruntime.InferenceSession(exported.info.path / "text.onnx")
    found, warnings = session.run(["translation", "warnings"], {"text": rows})
    assert [row.tobytes().rstrip(b"\0").decode() for row in found] == [CAT["tr"], "", CAT["fr"]]
    assert warnings[1] == WARNING_BITS["no_language"]
    assert session.get_modelmeta().custom_metadata_map["language_tags"] == ">>en<< >>fr<< >>tr<<"


def test_an_export_for_one_language_is_a_whole_translator(folder, tmp_path):
    path = export(folder, format="savedmodel", output=tmp_path, target_lang="tr")
    translator, text = Translator.load(path), tf.constant(["A CAT.", f">>tr<< {SOURCE}", f">>fr<< {SOURCE}"])
    assert (translator.target_langs, translator.translate([SOURCE])) == (["tr"], [CAT["tr"]])
    signatures, nothing = translator.backend.loaded.signatures, tf.constant([""] * 3)
    for found in (
        signatures["serving_default"](text=text),
        signatures["constrained"](text=text, prefix=nothing, terms=nothing),
    ):
        capitals, *others = (one.decode() for one in found["translation"].numpy())
        assert capitals.endswith(" KEDİ.") and others == [CAT["tr"], ""]
    scored = signatures["score"](text=tf.constant([SOURCE]), target=tf.constant([CAT["tr"]]))["log_prob"]
    assert float(scored[0]) == pytest.approx(translator.score([(SOURCE, CAT["tr"])])[0].log_prob, abs=1e-4)


@pytest.mark.parametrize(("count", "offered"), [(3000, ["tr"]), (60, ["tr", "en", "fr"])])
def test_fine_tuning_offers_only_what_it_trains_on_or_rehearses(folder, tmp_path, no_updates, count, offered):
    train(tmp_path, train=corpus(turkish_pairs(count, 4), target="tr"), init_from=folder, max_steps=1)
    directions = directions_of(RunFolder(tmp_path))
    assert [(one.target_lang, one.conventions.tag) for one in directions] == [
        (one, f">>{one}<<") for one in offered
    ]
    assert RunFolder(tmp_path).load_tokenizer().model_bytes == RunFolder(folder).load_tokenizer().model_bytes


def test_a_corpus_with_tags_of_its_own_gains_the_same(tmp_path, no_updates):
    pairs = [
        (f"<2{tag}> {a}", b)
        for tag, own in {"fr": toy_pairs(99, 1), "tr": turkish_pairs(99, 1)}.items()
        for a, b in own
    ]
    train(tmp_path, train=pairs, source_lang="en", max_steps=1)
    found = [
        (one.source_lang, one.target_lang, one.conventions.tag) for one in directions_of(RunFolder(tmp_path))
    ]
    assert found == [("en", "fr", "<2fr>"), ("en", "tr", "<2tr>")]


def test_a_released_model_with_tags_gains_the_same():
    several, one = (
        scripted(replace(ENGLISH, language_tags=tags)) for tags in [("<2fr>", "<2tr>"), ("<2polite>",)]
    )
    [text] = several.prepare(["IT IS RED. A CAT."], target_lang="tr")
    assert several.tokenizer.decode(one.source for one in text.segments) == [
        "<2tr> It is red.",
        "<2tr> A cat.",
    ]
    assert text.finish(several.search(text.segments, text.options)).text == "<2TR> IT İS RED. <2TR> A CAT."
    # A single tag says something only where some sources have none.
    assert one.translate(["a cat.", "<2polite> a cat."]) == ["a cat.", "<2polite> a cat."]


def test_no_direction_trains_on_a_sentence_that_another_is_validated_on():
    corpora = [
        corpus([(f"cat {number}", f"{word} {number}") for number in range(200)], target=target)
        for word, target in [("chat", "fr"), ("kedi", "tr")]
    ]
    data = read_training_data(
        corpora[:1], [], DataConfig(), None, [(0.5, corpora[1])], targets=Targets(corpora, True)
    )
    assert {source.split()[0] for source, _ in data.valid} == {">>en<<", ">>fr<<", ">>tr<<"}
    trained, validated = (
        {source.split()[-1] for source, _ in pairs} for pairs in (data.store.pairs(data.indices), data.valid)
    )
    assert len(validated) == 10 and not trained & validated


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"train": toy_pairs(30, 1), "both_ways": True}, "two different languages"),
        (
            {"train": corpus([("chat", "ʃ a"), ("chien", "ʃ j ɛ̃")] * 20, "fr", "ipa"), "both_ways": True},
            "of one kind",
        ),
        (
            {
                "train": [
                    corpus(toy_pairs(30, 1)),
                    corpus(turkish_pairs(30, 1), target="tr"),
                    open_corpus(toy_pairs(9, 1)),
                ]
            },
            "does not name its target",
        ),
    ],
)
def test_training_refuses_to_guess_a_direction(tmp_path, no_updates, arguments, cause):
    with pytest.raises(UserError, match=cause):
        train(tmp_path, max_steps=1, **arguments)


def test_fine_tuning_learns_new_letters_and_keeps_the_old_pieces(run_folder, tmp_path):
    job = {
        "train": corpus(turkish_pairs(600, 1), target="tr"),
        "init_from": run_folder,
        "set": "training.learning_rate=0.01",
    }
    train(tmp_path, max_steps=150, **job)
    old, new = (RunFolder(path).load_tokenizer() for path in (run_folder, tmp_path))
    assert all(new.has_piece(letter) and not old.has_piece(letter) for letter in "şöüı")
    known = [text for pair in toy_pairs(50, 1) for text in pair]
    assert new.encode(known) == old.encode(known)
    assert Translator.load(tmp_path).translate([SOURCE]) == [CAT["tr"]]
    assert train(tmp_path, max_steps=150, **job).steps == 150
