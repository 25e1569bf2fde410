"""A pronunciation model, from training to its export."""

import json
import math

import numpy as np
import pytest

from keras_s2s import RunFolder, Translator, UserError, evaluate, export, train
from keras_s2s.cli.main import run
from keras_s2s.evaluation.report import render_report
from keras_s2s.text.warnings import WARNING_BITS
from tests.conftest import _built_once
from tests.exporters.text_graph.harness import from_text_graph
from tests.word_tasks import SOUNDS, pronunciations

UNSEEN = pronunciations(40, seed=2)
WORDS = [word for word, _ in UNSEEN]
# The last few cannot be got right.
VALID = pronunciations(140, seed=3) + [(word, f"{sounds} m") for word, sounds in pronunciations(10, seed=4)]
ODD = ["Chaki. Mou!", "  - mi {name} 42 <b>ta</b>", "CHAKI", "猫 🙂", "mi\nta"]


@pytest.fixture(scope="module")
def word_run(tmp_path_factory):
    settings = {"model.width": 32, "model.dropout": 0, "training.validations": 2}
    return _built_once(
        tmp_path_factory,
        "words",
        lambda path: train(path, train=pronunciations(1500), valid=VALID, set=settings, max_steps=300),
    )


@pytest.fixture(scope="module")
def in_keras(word_run):
    return Translator.load(word_run)


@pytest.fixture(scope="module")
def in_onnx(tmp_path_factory, word_run):
    def build(path):
        export(word_run, format="onnx", output=path, max_output_tokens=12)

    return Translator.load(_built_once(tmp_path_factory, "words-onnx", build))


@pytest.fixture(params=["in_keras", "in_onnx"])
def speller(request):
    return request.getfixturevalue(request.param)


def test_validation_counts_wrong_words(word_run):
    last = json.loads((word_run / "history.json").read_text())[-1]
    assert last["symbol_error_rate"] <= last["word_error_rate"] < 0.3


def test_validation_sets_the_confidence_below_which_few_of_the_right_words_are_doubted(in_onnx):
    found = in_onnx.translate_detailed([word for word, _ in VALID], beam_size=1)
    right = [one for one, (_, sounds) in zip(found, VALID, strict=True) if one.text == sounds]
    threshold = in_onnx.info.conventions.unsure_below
    assert threshold == pytest.approx(np.quantile([one.confidence for one in right], 0.08), abs=1e-4)
    assert ["unsure" in one.warnings for one in found] == [one.confidence < threshold for one in found]


def test_any_text_gives_only_symbols_of_training(speller):
    texts = [each.text for one in speller.translate_detailed(ODD, n_best=5) for each in one.hypotheses]
    assert set(" ".join([*texts, *speller.translate(ODD)]).split()) <= set(SOUNDS.values())
    assert speller.translate(ODD) == speller.translate(ODD, protect=False)
    assert [len(text.segments) for text in speller.prepare(ODD[:1], split=False)] == [1]


def test_case_is_folded_words_go_one_by_one_and_other_characters_are_warned_of(speller, in_onnx):
    texts = ["chaki", "Chaki", "CHAKI", "chaki moumi", " moumi\nchaki ", "чаки", "chaki2"]
    one, other = "t͡ʃ aː kʰ i", "m u m i"
    found = speller.translate_detailed(texts)
    assert [each.text for each in found[:5]] == [one, one, one, f"{one} {other}", f"{other}\n{one}"]
    assert ["unreadable" in each.warnings for each in found] == [False] * 5 + [True] * 2
    if speller is in_onnx:
        answer = from_text_graph(in_onnx.info.path, texts)
        assert answer["translation"] == [each.text for each in found]
        assert answer["warnings"] == [sum(map(WARNING_BITS.get, each.warnings)) for each in found]


def test_alternatives_come_in_order_of_probability(speller):
    for found in speller.translate_detailed(WORDS[:10], n_best=5):
        log_probs = [one.log_prob for one in found.hypotheses]
        assert log_probs == sorted(log_probs, reverse=True) == [one.score for one in found.hypotheses]
        assert len(log_probs) == 5 and sum(map(math.exp, log_probs)) <= 1


def test_the_output_limit_can_be_lowered_and_raised(in_keras):
    [found] = in_keras.translate_detailed(["chakimou"], max_output_tokens=2, beam_size=1)
    assert (found.text, found.warnings) == ("t͡ʃ aː", ["limit", "unsure"])

    def longest(**limit):  # So hot a sample seldom draws END.
        [found] = in_keras.translate_detailed(["m"], sample=True, temperature=1e3, n_best=60, seed=1, **limit)
        return max(len(one.ids) for one in found.hypotheses)

    assert longest() < 20 < longest(max_output_tokens=300)


def test_an_export_keeps_the_output_limit_that_it_was_made_with(in_keras, in_onnx):
    words = ["chakimou" * 6, *WORDS]
    assert in_onnx.translate(words) == in_keras.translate(words, max_output_tokens=12)
    assert in_onnx.translate(WORDS, max_output_tokens=12) == in_keras.translate(WORDS)
    with pytest.raises(UserError, match="cannot honour `max_output_tokens"):
        in_onnx.translate(words, max_output_tokens=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protect": True}, "cannot honour `protect`"),
        ({"prefixes": ["m q"]}, "'q', which is none of the model's symbols"),
        ({"glossary": {"mi": "m iː"}}, "'iː', which is none"),
    ],
)
def test_what_would_need_other_symbols_is_refused(in_onnx, options, message):
    with pytest.raises(UserError, match=message):
        in_onnx.translate(["mi"], **options)


def test_evaluate_gives_the_fields_error_rates_and_the_report_the_confusions(in_onnx, tmp_path, capsys):
    first, second = in_onnx.translate(["chaki", "moumi"])
    pairs = [("chaki", "t aː"), ("chaki", first), ("moumi", f"{second} ʔ")]
    (tmp_path / "test.tsv").write_text("".join(f"{word}\t{sounds}\n" for word, sounds in pairs), "utf-8")
    assert run(["evaluate", str(in_onnx.info.path), "--test", str(tmp_path / "test.tsv"), "--json"]) == 0
    output, messages = capsys.readouterr()
    figures = json.loads(output)
    assert (figures["word_error_rate"], figures["length_penalty"]) == (0.5, 0)
    assert figures["symbol_error_rate"] == 1 / len(f"{first} {second} ʔ".split())
    assert figures["perplexity"] < 1000 and "BLEU" not in messages

    result = evaluate(in_onnx, pairs)
    assert result.confusions() == [("ʔ", "", 1)]
    page = render_report(in_onnx, result).decode()
    assert "Word error rate" in page and '<td dir="auto">ʔ</td>' in page
    assert "Pair 3" in page and "Pair 1" not in page


def test_fine_tuning_learns_a_new_symbol_even_from_one_word(word_run, tmp_path, no_updates):
    train(tmp_path, train=[("mi", "m i ʔ")], init_from=word_run, max_steps=1)
    old, new = (RunFolder(run).load_tokenizer() for run in (word_run, tmp_path))
    assert (old.unwritable(["m", "ʔ"]), new.unwritable(["m", "ʔ"])) == (["ʔ"], [])
