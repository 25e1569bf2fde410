"""What a person does on a page, through Selenium."""

import contextlib
import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.server.harness import wait_until

PHONE_WIDTH = 360


@contextlib.contextmanager
def files_served(folder):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def text_of(browser, selector):
    return find(browser, selector)[0].get_property("textContent")


def texts_of(browser, selector):
    return [element.text for element in find(browser, selector)]


def paste(browser, text):
    """Replace the text as a paste does, so that a limit on the box would cut it."""
    browser.execute_script("document.querySelector('#text').select()")
    browser.execute_cdp_cmd("Input.insertText", {"text": text})


def copied(browser, status):
    """What the copy button puts on the clipboard."""
    browser.set_permissions("clipboard-read", "granted")
    find(browser, "#copy")[0].click()
    wait_until(lambda: text_of(browser, status))
    return browser.execute_script("return navigator.clipboard.readText()")


@contextlib.contextmanager
def on_a_phone(browser):
    screen = {"width": PHONE_WIDTH, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def fits_a_phone(browser):
    return browser.execute_script("return document.documentElement.scrollWidth") == PHONE_WIDTH
