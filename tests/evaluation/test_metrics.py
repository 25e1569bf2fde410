import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from keras_s2s import Translator, UserError
from keras_s2s.evaluation import evaluate, quality_by_length
from keras_s2s.evaluation.metrics import choose_tokenizer


def noisy_pairs(words, joiner=" "):
    generator = random.Random(0)
    references = [generator.choices(words, k=generator.randint(3, 12)) for _ in range(50)]
    outputs = [[word if generator.random() < 0.8 else words[0] for word in row[1:]] for row in references]
    pairs = [(joiner.join(output), joiner.join(row)) for output, row in zip(outputs, references, strict=True)]
    return [*pairs, ("", words[1]), (words[1], ""), ("", "")]


@pytest.mark.parametrize(
    ("pairs", "flags"),
    [
        (noisy_pairs(["Le", "le", "chat,", "l'été", "3.5", "&amp;", "<b>", "fin."]), []),
        (noisy_pairs(["我们", "喜欢", "猫", "，", "GPU"], ""), ["--tokenize", "zh"]),
    ],
    ids=["french", "chinese"],
)
def test_scores_signatures_and_intervals_equal_sacrebleus_command_line(echo, tmp_path, pairs, flags):
    for name, side in zip(("outputs", "references"), zip(*pairs, strict=True), strict=True):
        (tmp_path / name).write_text("".join(f"{text}\n" for text in side), encoding="utf-8")
    arguments = ["references", "-i", "outputs", "-m", "bleu", "chrf", "-w", "6", "--confidence", *flags]
    printed = subprocess.check_output([sys.executable, "-m", "sacrebleu", *arguments], cwd=tmp_path)

    found = evaluate(echo, pairs).to_json()
    assert found["pairs"] == len(pairs)
    for name, theirs in zip(("bleu", "chrf"), json.loads(printed), strict=True):
        low, high = found["intervals"][name]
        assert found[name] == pytest.approx(theirs["score"], abs=1e-6)
        assert (high - low) / 2 == pytest.approx(theirs["confidence_var"], abs=1e-4)
        assert found[f"{name}_signature"] == theirs["signature"].replace("bs:1000|seed:12345|", "")


def test_exact_match_is_cased_and_the_error_rate_counts_edits_over_the_corpus(echo):
    result = evaluate(echo, [("kitten", "sitting"), ("Cat", "cat"), ("猫", "猫"), ("", "a")])
    assert result.exact_match == 1 / 4
    assert result.character_error_rate == (3 + 1 + 0 + 1) / (7 + 3 + 1 + 1)
    assert result.perplexity == pytest.approx(4)


def test_a_reference_matches_however_its_accents_and_spaces_are_encoded(echo):
    assert evaluate(echo, [("un été", " un\xa0e\u0301te\u0301")]).exact_match == 1


def test_perplexity_weighs_every_token_alike(onnx_translator):
    pairs = [("the cat.", "le chat."), ("a big dog sees a bird.", "rouge rouge et un été ici voit.")]
    short, long = onnx_translator.score(pairs)
    product = short.perplexity**short.tokens * long.perplexity**long.tokens
    expected = product ** (1 / (short.tokens + long.tokens))
    assert evaluate(onnx_translator, pairs).perplexity == pytest.approx(expected)


def test_every_runtime_gets_the_same_figures(translator, onnx_translator, unseen_pairs):
    found, expected = evaluate(translator, unseen_pairs), evaluate(onnx_translator, unseen_pairs)
    assert found.bleu == expected.bleu > 50
    assert found.perplexity == pytest.approx(expected.perplexity, rel=1e-4)


def test_a_paragraph_is_one_segment(echo):
    # Greedy echo drops one token a segment, so splitting would lose both full stops.
    assert evaluate(echo, [("The cat. The dog.", "x")], beam_size=1).outputs == ["The cat. The dog"]


def test_a_glossary_reaches_the_search(onnx_translator):
    [output] = evaluate(onnx_translator, [("the cat.", "le chien.")], glossary={"cat": "chien"}).outputs
    assert "chien" in output


def test_pairs_past_the_token_limit_are_kept_and_counted(onnx_translator):
    found = evaluate(onnx_translator, [("the cat " * 50, "le chat"), ("a dog.", "un chien.")]).to_json()
    assert (found["pairs"], found["truncated_pairs"]) == (2, 1)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "has no pairs"),
        ([("a", " ")], "only blank references"),
        (["ab"], "or a list of pairs"),
        ([("a", "b"), ("a", None)], "pair 2 is not two texts"),
    ],
)
def test_a_test_set_that_cannot_be_scored_is_refused(echo, pairs, message):
    with pytest.raises(UserError, match=message):
        evaluate(echo, pairs)


def test_a_tokeniser_that_would_download_a_model_is_refused(echo):
    with pytest.raises(UserError, match="choose from 13a"):
        evaluate(echo, [("a", "a")], tokenize="flores200")


def test_single_words_get_a_warning_that_bleu_cannot_measure_them(echo, caplog):
    assert evaluate(echo, [("chien", "chien")], tokenize="char").bleu == pytest.approx(100)
    assert not caplog.messages
    assert evaluate(echo, [("chien", "chien")]).bleu == 0
    assert "`tokenize=char`" in caplog.text


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("Tokyo is written 東京 in Japanese.", "13a"),
        ("Кошка спит.", "13a"),
        ("123", "13a"),
        ("我们用 TensorFlow 训练模型。", "zh"),
        ("東京に行きます。", "char"),
        ("고양이가 잔다.", "char"),
        ("แมวนอนหลับ", "char"),
    ],
)
def test_bleus_tokeniser_follows_the_script(text, tokenizer):
    assert choose_tokenizer([text]) == tokenizer


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [("chien", "char"), ("le chien", "13a"), ("我们训练模型。", "zh"), ("고양이가 잔다.", "char")],
)
def test_validation_chooses_as_evaluation_does_but_spells_single_words(text, tokenizer):
    assert choose_tokenizer([text], spell_single_words=True) == tokenizer


def test_each_band_of_length_is_scored_as_a_corpus_of_its_own(echo):
    pairs = noisy_pairs(["le", "chat", "voit", "un", "chien"])[:50]
    lengths = [len(source.split()) for source, _ in pairs]
    short, long = quality_by_length(evaluate(echo, pairs), lengths, limits=[5, 99])
    assert (short.label, long.label, short.pairs + long.pairs) == ("2–5", "6–11", 50)
    alone = evaluate(echo, [pair for pair in pairs if len(pair[0].split()) > 5])
    assert (long.measures["bleu"].value, long.measures["chrf"].value) == (alone.bleu, alone.chrf)


def test_default_bands_are_of_like_size_and_never_part_equal_lengths(echo):
    result = evaluate(echo, [("a", "a")] * 60)
    assert [band.pairs for band in quality_by_length(result, range(60))] == [20, 20, 20]
    assert [band.label for band in quality_by_length(result, [7] * 60)] == ["7"]


def test_a_model_that_respells_is_scored_on_all_of_a_source_that_is_past_its_limit(echo):
    text = "the cat sees a red car, " * 20 + "here."
    respelling = replace(echo.info.conventions, copies=True)
    echo.backend.info = echo.info._replace(conventions=respelling, max_tokens=64)
    assert evaluate(Translator(echo.backend), [(text, text)]).outputs == [text]
