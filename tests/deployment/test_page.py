"""The page of `keras-s2s serve`, in Chromium."""

import threading
from dataclasses import replace

import pytest

from keras_s2s.documents.document import DOUBTS
from tests.deployment.browsing import (
    PHONE_WIDTH,
    copied,
    find,
    fits_a_phone,
    on_a_phone,
    paste,
    text_of,
    texts_of,
)
from tests.scripted import ENGLISH, scripted, with_two_targets
from tests.server.harness import PATIENCE, in_thread, intercepted, wait_until

pytestmark = pytest.mark.deployment

ENTER = "\ue007"


def enter(browser, text):
    paste(browser, text)
    find(browser, "form button")[0].click()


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
    [expected] = onnx_translator.translate_detailed([text], n_best=5, attention=True)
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
    submit(browser, served.url, f"the cat {markup} sees a dog.")
    open_details(browser)
    assert markup in text_of(browser, "#translation") and markup in text_of(browser, ".source")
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


def test_the_map_shows_spans_as_they_were_written(browser, served):
    submit(browser, served.url, "the {cat} likes 猫狗 and the big red dog sees a bird.")
    open_details(browser)
    assert {"{cat}", "猫狗"} <= set(texts_of(browser, ".attention thead th"))
    sums = [sum(row) for row in shown_attention(browser)]
    assert sums == pytest.approx([1] * len(sums), abs=0.02)


def test_the_labels_of_a_large_map_stay_in_view(browser, served):
    # Scrolls to the map's far corner, and gives what is on top at its upper and left edges.
    at_the_edges = """
        const box = document.querySelector(".scroll");
        box.scrollIntoView();
        box.scrollTo(box.scrollWidth, box.scrollHeight);
        const { left, top, width, height } = box.getBoundingClientRect();
        const edges = [[left + width - 30, top + 5], [left + 5, top + height - 30]];
        const labels = edges.map(([x, y]) => document.elementFromPoint(x, y).closest("th"));
        return [box.scrollLeft, box.scrollTop, ...labels.map((one) => one?.closest("thead,tbody").localName)];
    """
    with on_a_phone(browser):
        submit(
            browser, served.url, f"the https://example.org/{'long/' * 40} cat " + "sees a {x} big dog " * 7
        )
        open_details(browser)
        *scrolled, upper, left = browser.execute_script(at_the_edges)
        assert min(scrolled) > 0 and (upper, left) == ("thead", "tbody")
        assert find(browser, ".attention tbody th")[0].size["width"] < PHONE_WIDTH / 2
        assert fits_a_phone(browser)


def test_a_picked_alternative_replaces_its_sentence_and_is_copied(browser, served):
    submit(browser, served.url, "🐈 the cat.\n- a big bird. the dog.\n\na big bird.")
    open_details(browser)
    assert texts_of(browser, ".source") == ["the cat.", "a big bird.", "the dog.", "a big bird."]
    other = find(browser, "section:nth-child(2) button")[1]
    other.click()
    assert other.text != "un grand oiseau."
    wanted = f"🐈 le chat.\n- {other.text} le chien.\n\nun grand oiseau."
    assert text_of(browser, "#translation") == copied(browser, "#copied") == wanted


def test_each_sentence_with_a_warning_is_marked_in_its_place(browser):
    # This model is unsure of a dog, and writes 2 for 1.
    translator = scripted(replace(ENGLISH, unsure_below=0.6), [{"1": "2"}])
    text = "🐈🐈 The cat is red. It is a dog.\n\n🐈 We open 31 here. The car. A dog 1."
    with in_thread(translator) as server, on_a_phone(browser):
        submit(browser, server.url, text)
        marks = [(mark.text, mark.get_attribute("data-notes")) for mark in find(browser, "mark")]
        assert marks == [("It is a dog.", "2"), ("We open 32 here.", "1"), ("A dog 2.", "1,2")]
        first, second = texts_of(browser, "#warnings li")
        assert "number" in first and "unsure" in second
        assert copied(browser, "#copied") == text.replace("1", "2")
        assert fits_a_phone(browser)
    # Only an export's graph gives these.
    assert {*browser.execute_script("return Object.keys(WARNINGS)"), "too_long", "no_language"} == set(DOUBTS)


def test_a_file_comes_back_translated_with_the_lines_to_check(browser, served, tmp_path):
    saved = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", saved)
    (tmp_path / "a b.md").write_bytes("\ufeff# the cat.\r\n\r\n<p>é</p>\r\n".encode())
    (tmp_path / "a.xlf").write_text("<xliff/>")
    with on_a_phone(browser):
        browser.get(served.url)
        find(browser, "#file")[0].send_keys(str(tmp_path / "a b.md"))
        wait_until(lambda: find(browser, "#document:not([hidden])"))
        assert fits_a_phone(browser)
    assert texts_of(browser, "#doubts li") == ["Line 3: This is raw HTML, which is left as it is."]
    find(browser, "#download")[0].click()
    wait_until((tmp_path / "a b.fr.md").exists)
    assert (tmp_path / "a b.fr.md").read_bytes() == "\ufeff# le chat.\r\n\r\n<p>é</p>\r\n".encode()
    find(browser, "#file")[0].send_keys(str(tmp_path / "a.xlf"))
    wait_for_outcome(browser)
    assert "xliff2po" in text_of(browser, "#reason") and find(browser, "#document[hidden]")


def test_a_model_with_several_targets_offers_them(browser, served):
    browser.get(served.url)
    assert not find(browser, "#target")[0].is_displayed()
    with in_thread(with_two_targets()) as server:
        browser.get(server.url)
        find(browser, "#target option")[1].click()
        enter(browser, "get 1,250 cat")
        wait_for_outcome(browser)
    assert "1.250" in text_of(browser, "#translation")
    assert find(browser, "#translation")[0].get_attribute("lang") == "de"


def test_enter_translates_but_on_a_phone_breaks_the_line(browser, served):
    browser.get(served.url)
    [box] = find(browser, "#text")
    with on_a_phone(browser):
        box.send_keys("the cat.", ENTER, "a dog.")
        assert "Enter" not in find(browser, "label")[0].text
    box.send_keys(ENTER)
    wait_for_outcome(browser)
    assert text_of(browser, "#translation") == "le chat.\nun chien."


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
