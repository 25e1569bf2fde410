import json
import math

import numpy as np
import pytest

from keras_s2s import Seq2Seq, Translator, UserError, evaluate, learn_tokenizer
from keras_s2s.evaluation import metrics
from keras_s2s.evaluation.analysis import greatest_leads
from keras_s2s.evaluation.report import render_report
from keras_s2s.evaluation.summary import as_text


def right_on(rows, count=400):
    return metrics.exact_match(["a" if row in rows else "b" for row in range(count)], [["a"]] * count)


def test_the_paired_bootstrap_agrees_with_the_normal_approximation():
    # Each is alone in being right on some rows: the first on 40, and the second on 26.
    found = right_on(range(240)).less(right_on(range(40, 266)))
    error = np.std([1] * 40 + [-1] * 26 + [0] * 334) / math.sqrt(400)
    assert found.difference == pytest.approx(14 / 400)
    assert found.interval == pytest.approx(14 / 400 + 1.96 * error * np.array([-1, 1]), abs=0.005)
    assert found.p_value == pytest.approx(math.erfc(13.5 / 400 / error / math.sqrt(2)), abs=0.03)


def test_a_small_steady_gain_is_significant_although_the_two_intervals_overlap():
    better, worse = right_on(range(215)), right_on(range(200))
    assert better.interval.low < worse.interval.high
    assert better.less(worse).p_value == worse.less(better).p_value < 0.01


def test_a_model_does_not_differ_from_itself(command, onnx_model, table):
    arguments = ["evaluate", onnx_model, "--test", table, "--compare", onnx_model]
    found = json.loads(command(*arguments, "--json")[1])
    assert found["comparison"].keys() == found["intervals"].keys()
    assert all(
        one == {"difference": 0, "interval": [0, 0], "p_value": 1} for one in found["comparison"].values()
    )
    assert found["other"]["bleu"] == found["bleu"]
    printed = command(*arguments)[1]
    assert "+0.00 to +0.00" in printed and "it is a tie" in printed


def test_the_report_shows_where_each_model_is_ahead(onnx_translator, echo):
    pairs = [("a cat.", "un chat."), ("a dog.", "a dog."), ("the big bird.", "le grand oiseau."), ("", "")]
    result = evaluate(onnx_translator, pairs, compare=echo)
    assert result.comparison["exact_match"].difference == 3 / 4 - 2 / 4
    assert {one.number for one, _ in greatest_leads(result, result.other, 5)} == {1, 3}
    [(theirs, ours)] = greatest_leads(result.other, result, 5)
    assert (theirs.output, ours.output) == ("a dog.", "un chien.")
    page = render_report(onnx_translator, result).decode()
    assert page.index(f"Where {result.model.path} is") < page.index("un chat.") < page.index("Where echo is")
    assert "<td>75.0%</td><td>50.0%</td><td>+25.0%</td>" in page
    for ours, theirs in ((onnx_translator, echo), (echo, onnx_translator)):
        clear = evaluate(ours, [("the cat sees a dog.", "le chat voit un chien.")] * 5, compare=theirs)
        assert f"By BLEU, {result.model.path} is better." in as_text(clear)
    assert "By BLEU" in page


def test_perplexities_over_different_tokens_are_not_compared(echo):
    letters = Translator(type(echo.backend)(learn_tokenizer(["the cat"], "char")))
    result = evaluate(echo, [("the cat", "the cat")], compare=letters)
    assert set(result.measures) - set(result.comparison) == {"perplexity"}


def test_a_model_of_other_languages_is_warned_of_and_a_path_is_refused(onnx_translator, echo, caplog):
    echo.info = echo.info._replace(target_lang="de")
    evaluate(onnx_translator, [("a cat.", "un chat.")], compare=echo)
    assert "echo translates en to de" in caplog.text
    with pytest.raises(UserError, match=r"Translator.load\('runs/b'\)"):
        evaluate(onnx_translator, [("a cat.", "un chat.")], compare="runs/b")


def test_a_keras_model_is_refused_with_the_way_to_a_translator():
    with pytest.raises(UserError, match=r"Translator.from_model\(model, tokenizer\)"):
        evaluate(Seq2Seq(20, width=8), [("a cat.", "un chat.")])
