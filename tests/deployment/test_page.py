"""The page of `keras-s2s serve`, in Chromium."""

import pytest

from tests.server.harness import in_thread, wait_until

pytestmark = pytest.mark.deployment

ENTER = "\ue007"


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts_of(browser, selector):
    return [element.text for element in find(browser, selector)]


def submit(browser, url, text):
    browser.get(url)
    find(browser, "#text")[0].send_keys(text + ENTER)
    wait_until(lambda: find(browser, "section, #error:not(:empty)"))


def shown_attention(browser):
    return browser.execute_script(
        "return [...document.querySelector('.attention tbody').rows]"
        ".map((row) => [...row.querySelectorAll('td')]"
        ".map((cell) => parseFloat(cell.style.getPropertyValue('--weight')) / 100))"
    )


def test_it_shows_the_translation_and_each_alternatives_score_and_attention(browser, served, onnx_translator):
    text = "the red cat sees a dog."
    [expected] = onnx_translator.translate_detailed([text], n_best=5, attention=True)
    submit(browser, served.url, text)
    assert texts_of(browser, ".translation") == ["le rouge chat voit un chien."]
    assert texts_of(browser, ".alternatives button") == [one.text for one in expected.hypotheses]
    scores = [float(score) for score in texts_of(browser, ".alternatives td:nth-child(2)")]
    assert scores == pytest.approx([one.score for one in expected.hypotheses], abs=1e-3)
    for button, hypothesis in zip(find(browser, ".alternatives button"), expected.hypotheses, strict=True):
        button.click()
        assert shown_attention(browser) == pytest.approx(hypothesis.attention.weights, abs=1e-3)


def test_it_loads_nothing_else_and_breaks_none_of_its_own_policy(browser, served):
    browser.get_log("browser")
    submit(browser, served.url, "the cat.")
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert loaded == [f"{served.url}/explain"]
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    "markup", ["<script>document.title='x'</script>", "<img src=x onerror=\"document.title='x'\">"]
)
def test_markup_stays_text(browser, served, markup):
    submit(browser, served.url, markup)
    assert texts_of(browser, ".source") == [markup]
    assert not find(browser, "#results :is(script, img)")
    assert browser.title == "translator: en → fr"


def test_a_sentence_that_was_cut_says_so(browser, served):
    submit(browser, served.url, "a cat " * 40)
    assert find(browser, ".warning")[0].is_displayed()


def test_a_refusal_is_shown(browser, onnx_translator):
    with in_thread(onnx_translator, max_body_bytes=20) as server:
        submit(browser, server.url, "the big cat sees a dog.")
        assert "limit of 20 bytes" in texts_of(browser, "#error")[0]
