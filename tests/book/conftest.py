"""A real browser, and the built site served to it from under a sub-path."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.commands import need

FIREFOX = os.environ.get("QMIB_BROWSER") == "firefox"
PHONE, DESKTOP = {"width": 360, "height": 780}, {"width": 1400, "height": 900}
PREFIX = "/a/course"


class UnderPrefix(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        inside = path.removeprefix(PREFIX) if path.startswith(PREFIX) else "/outside"
        return super().translate_path(inside)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address(site):
    handler = partial(UnderPrefix, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{PREFIX}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if FIREFOX:
            program = need("firefox", "firefox-esr")
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=program
            )
        else:
            program = need("chromium", "chromium-browser", "google-chrome")
            yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, address):
    """Open a page. A script error, or a failed or foreign request, fails the test."""
    faults, contexts = [], []

    def stay_home(route):
        if route.request.url.startswith(address):
            route.continue_()
        else:
            faults.append(f"request to {route.request.url}")
            route.abort()

    def open_page(path, viewport=DESKTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        if FIREFOX and (scheme := options.get("color_scheme")):  # which it cannot feign
            page.add_init_script(f"if (location.host) localStorage.mode = '{scheme}'")
        page.loaded = set()
        page.route("**/*", stay_home)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("response", lambda r: r.ok or faults.append(f"{r.status} for {r.url}"))
        page.on("response", lambda r: page.loaded.add(r.url.removeprefix(address)))
        page.goto(address + path, wait_until="networkidle")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
