from html.parser import HTMLParser

import numpy as np
import pytest

from keras_s2s import RunError, Translator, learn_tokenizer
from keras_s2s.evaluation import charts, evaluate, write_report
from keras_s2s.evaluation.analysis import accuracy_by_position, compare_searches, worst_examples
from keras_s2s.evaluation.report import render_report
from keras_s2s.runtime import Score
from keras_s2s.tokens import END

HOSTILE = '</dd><script>alert("$x$")</script><img src=x onerror=alert(1)> {{ 7*7 }} &amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html.decode())
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, *names):
        return [attributes[name] for _, attributes in self.elements for name in names if name in attributes]


def page_of(translator, pairs, **search):
    return Page(render_report(translator, evaluate(translator, pairs, **search)))


def test_users_text_stays_text_and_the_page_needs_no_other_file(echo):
    page = page_of(echo, [(HOSTILE, "猫 " + HOSTILE)])
    assert page.texts.count(HOSTILE) == 2
    assert "script" not in dict(page.elements)
    assert {address[:5] for address in page.values("src", "href")} == {"data:"}
    assert "install Noto Sans CJK" in page.text


def test_the_page_shows_each_figure_with_its_interval_and_is_the_same_each_time(
    onnx_translator, unseen_pairs
):
    pairs = [*unseen_pairs, ("the cat sees a dog.", "un oiseau rouge.")]
    result = evaluate(onnx_translator, pairs)
    html = render_report(onnx_translator, result)
    low, high = result.to_json()["intervals"]["bleu"]
    assert f"BLEU {result.bleu:.2f} {low:.2f} to {high:.2f}" in Page(html).text
    assert "Greedy Beam 5" in Page(html).text
    assert "Attention map" in Page(html).values("aria-label")
    assert html == render_report(onnx_translator, evaluate(onnx_translator, pairs))


def test_a_saved_model_says_that_it_cannot_search_greedily(saved_model_translator, unseen_pairs):
    text = page_of(saved_model_translator, unseen_pairs).text
    assert "greedy and beam search cannot be compared" in text
    assert "at beam 5 and not greedy" in text


def test_a_model_without_attention_gets_a_note_in_place_of_maps(echo):
    echo.backend.attention = 0.0
    page = page_of(echo, [("the cat", "le chat")])
    assert "model.attention=none" in page.text
    assert not page.values("aria-label")


def test_a_perfect_result_has_no_worst_examples_and_free_running_is_greedy(echo):
    text = page_of(echo, [("the cat sees", "the cat sees")]).text
    assert "There are none" in text
    # Of three words and END, greedy echo gets the first two.
    assert "Teacher forcing 100.0% Free running 50.0%" in text


def test_a_band_too_short_for_bleu_shows_none_in_place_of_zero(echo):
    text = page_of(echo, [("the cat", "the cat")] * 20 + [("a dog sees a cat", "a dog sees a cat")] * 20).text
    assert "2 20 – 100.0 100.0% 5 20 100.0 100.0 100.0%" in text


@pytest.mark.parametrize("beam_size", [1, 5])
def test_greedy_is_set_against_beam_whichever_was_evaluated(echo, beam_size):
    pairs = [("the cat", "the cat")] * 3 + [("the cat", "the"), ("", "")]
    comparison = compare_searches(echo, evaluate(echo, pairs, beam_size=beam_size))
    assert [search.measures["exact_match"].value for search in comparison] == [2 / 5, 4 / 5]
    assert [search.length_ratio for search in comparison] == [4 / 7, 8 / 7]
    assert comparison.differing == 4


def test_the_interval_of_a_gain_is_paired(echo):
    # Both searches get the same half right, so every resample has a gain of 0.
    comparison = compare_searches(echo, evaluate(echo, [("", ""), ("", "a")] * 10))
    assert comparison.gain("exact_match") == (0, (0, 0), 1)
    assert np.ptp(comparison.beam.measures["exact_match"].interval) > 0.3


def test_accuracy_is_counted_at_each_position_that_a_reference_reaches():
    scores = [Score([5, 6, 7, END], [], [5, 9, 7, END], False), Score([5, END], [], [5, END], False)]
    accuracy = accuracy_by_position(scores, [[5, 9], [5, 8, 8, 8, 8, 8]])
    assert accuracy.references.tolist() == [2, 2, 1, 1]
    assert accuracy.teacher_forced.tolist() == [2, 1, 1, 1]
    assert accuracy.free_running.tolist() == [2, 0, 0, 0]


def test_the_worst_come_first_with_the_attention_of_their_search(onnx_translator):
    pairs = [("the cat.", "le chats."), ("", "un"), ("a big dog.", "xyz"), ("a bird.", "un oiseau.")]
    examples = worst_examples(onnx_translator, evaluate(onnx_translator, pairs), 10)
    assert [example.number for example in examples] == [3, 1]
    [searched] = onnx_translator.translate_detailed(["a big dog."], attention=True)
    np.testing.assert_allclose(examples[0].attention.weights, searched.hypotheses[0].attention.weights)


def test_a_failure_leaves_the_old_report_in_place(echo, tmp_path, monkeypatch):
    def fail(_):
        raise OSError("no space left")

    path, result = tmp_path / "report.html", evaluate(echo, [("a", "b")])
    path.write_text("old")
    monkeypatch.setattr(charts, "exposure_chart", fail)
    with pytest.raises(RunError):
        write_report(echo, result, path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_the_worst_show_the_text_as_the_model_read_it(onnx_translator):
    pairs = [("THE BIG CAT SEES A DOG.", "a"), ("the cat sees {name}.", "b"), ("{name}", "c")]
    result = evaluate(onnx_translator, pairs)
    maps = {one.number: one.attention for one in worst_examples(onnx_translator, result, 10)}
    assert "cat" in [label.text for label in maps[1].sources]
    assert "{name}" in [label.text for label in maps[2].sources]
    assert "the text was kept as it is" in Page(render_report(onnx_translator, result)).text


def test_output_with_no_break_spaces_can_match_its_reference(echo):
    texts = ["un chat\xa0!", "le chien\xa0!"]
    writer = Translator(type(echo.backend)(learn_tokenizer(texts, spacing={" !": "\xa0!"})))
    result = evaluate(writer, zip(texts, texts, strict=True))
    assert (result.outputs, result.exact_match, result.character_error_rate) == (texts, 1, 0)
    assert not worst_examples(writer, result, 10)
