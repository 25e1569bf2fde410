"""The page of `keras-s2s serve`, in Chromium."""

import threading

import pytest

from tests.deployment.browsing import copied, find, fits_a_phone, on_a_phone, paste, text_of
from tests.server.harness import PATIENCE, in_thread, intercepted, wait_until

pytestmark = pytest.mark.deployment

ENTER = "\ue007"


def texts_of(browser, selector):
    return [element.text for element in find(browser, selector)]


def enter(browser, text):
    paste(browser, text)
    find(browser, "#text")[0].send_keys(ENTER)


def wait_for_outcome(browser):
    wait_until(lambda: find(browser, "#results:not([hidden]), #error:not(:empty)"))


def submit(browser, url, text):
    browser.get(url)
    enter(browser, text)
    wait_for_outcome(browser)


def open_details(browser):
    find(browser, "summary")[0].click()
    wait_until(lambda: find(browser, "section, #explain-error:not(:empty)"))


def shown_attention(browser):
    return browser.execute_script(
        "return [...document.querySelector('.attention tbody').rows]"
        ".map((row) => [...row.querySelectorAll('td')]"
        ".map((cell) => parseFloat(cell.style.getPropertyValue('--weight')) / 100))"
    )


def test_it_shows_the_translation_and_each_alternatives_score_and_attention(browser, served, onnx_translator):
    text = "the red cat sees a dog."
    [expected] = onnx_translator.translate_detailed([text], n_best=5, attention=True, protect=False)
    submit(browser, served.url, text)
    assert text_of(browser, "#translation") == "le rouge chat voit un chien."
    open_details(browser)
    assert texts_of(browser, ".alternatives button") == [one.text for one in expected.hypotheses]
    scores = [float(score) for score in texts_of(browser, ".alternatives td:nth-child(2)")]
    assert scores == pytest.approx([one.score for one in expected.hypotheses], abs=1e-3)
    for button, hypothesis in zip(find(browser, ".alternatives button"), expected.hypotheses, strict=True):
        button.click()
        assert shown_attention(browser) == pytest.approx(hypothesis.attention.weights, abs=1e-3)


def test_it_loads_nothing_else_and_breaks_none_of_its_own_policy(browser, served):
    browser.get_log("browser")
    submit(browser, served.url, "the cat.")
    open_details(browser)
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert loaded == [f"{served.url}/translate", f"{served.url}/explain"]
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    "markup", ["<script>document.title='x'</script>", "<img src=x onerror=\"document.title='x'\">"]
)
def test_markup_stays_text(browser, served, markup):
    submit(browser, served.url, markup)
    open_details(browser)
    assert texts_of(browser, ".source") == [markup]
    assert not find(browser, "#results :is(script, img)")
    assert browser.title == "translator: en → fr"


def test_paragraphs_come_back_whole_and_are_copied_in_one_piece(browser, served):
    with on_a_phone(browser):
        submit(browser, served.url, "the big cat sees a dog.\n\n  a bird.\n" * 70)
        wanted = "le grand chat voit un chien.\n\n  un oiseau.\n" * 70
        assert find(browser, "#translation")[0].get_property("innerText") == wanted
        assert copied(browser, "#copied") == wanted
        open_details(browser)
        assert "up to 2,000 characters" in text_of(browser, "#explain-error")
        assert fits_a_phone(browser)


def test_a_text_past_the_limit_is_refused_and_not_cut(browser, served):
    text = "🐈" + "a cat.\n" * 1500
    submit(browser, served.url, text)
    assert find(browser, "#text")[0].get_property("value") == text
    assert text_of(browser, "#count") == "10,501 of 10,000 characters"
    assert "Nothing was translated" in text_of(browser, "#error")


def test_the_map_shows_characters_and_not_their_bytes(browser, served):
    with on_a_phone(browser):
        submit(browser, served.url, "the cat 🐈 likes 猫狗 and the big red dog sees a bird.")
        open_details(browser)
        assert fits_a_phone(browser)
    assert {"🐈", "猫", "狗"} <= set(texts_of(browser, ".attention thead th"))
    assert "0x" not in text_of(browser, ".attention")
    sums = [sum(row) for row in shown_attention(browser)]
    assert sums == pytest.approx([1] * len(sums), abs=0.02)


def test_a_sentence_that_was_cut_says_so(browser, served):
    submit(browser, served.url, "a cat " * 40)
    assert "its end was not translated" in find(browser, "#warnings")[0].text
    open_details(browser)
    assert find(browser, ".warning")[0].is_displayed()


def test_a_refusal_is_shown_in_plain_words_with_its_reason(browser, onnx_translator):
    with in_thread(onnx_translator, max_body_bytes=20) as server:
        submit(browser, server.url, "the big cat sees a dog.")
    assert "Try a shorter one" in text_of(browser, "#error")
    assert "limit of 20 bytes" in text_of(browser, "#reason")


def test_a_server_that_has_stopped_is_reported_and_the_old_result_goes(browser, onnx_translator):
    with in_thread(onnx_translator) as server:
        submit(browser, server.url, "the cat.")
    enter(browser, "a dog.")
    wait_for_outcome(browser)
    assert "cannot be reached" in text_of(browser, "#error")
    assert not find(browser, "#translation")[0].is_displayed()


def test_it_shows_that_it_is_working_until_its_time_is_up(browser, onnx_translator):
    gate = threading.Event()
    gate.set()
    with in_thread(intercepted(onnx_translator, lambda _: gate.wait(PATIENCE))) as server:
        gate.clear()
        browser.get(server.url)
        # The page's own timer, fired by hand.
        browser.execute_script("clock = new AbortController(); AbortSignal.timeout = () => clock.signal")
        enter(browser, "the cat.")
        wait_until(lambda: server.metric("keras_s2s_queued_texts") == 1)
        assert find(browser, "#status")[0].text == "Translating…"
        browser.execute_script("clock.abort(new DOMException('', 'TimeoutError'))")
        wait_for_outcome(browser)
        assert "within 60 seconds" in text_of(browser, "#error") and not text_of(browser, "#status")
        wait_until(lambda: server.metric("keras_s2s_queued_texts") == 0)
        gate.set()
