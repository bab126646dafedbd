"""The built site in real Chromium, served from under a sub-path."""

import gzip
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from scripts.outputs import ROOT, all_pages
from tests.commands import need

PAGES = all_pages()
SLIDERS = [p for p in PAGES if "Slider(" in (ROOT / f"{p}.md").read_text("utf-8")]
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1400, "height": 900}
# Preloading would make axe itself ask for style sheets at wrong addresses.
AXE = {"preload": False, "resultTypes": ["violations"]}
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
    chromium = need("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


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


@cache
def zipped_size(path):
    return len(gzip.compress(path.read_bytes()))


@pytest.mark.parametrize(
    ("viewport", "scheme"),
    [(PHONE, "dark"), (DESKTOP, "light")],
    ids=["phone", "desktop"],
)
@pytest.mark.parametrize("name", PAGES)
def test_page(site, visit, name, viewport, scheme):
    page = visit(f"{name}.html", viewport, color_scheme=scheme)
    assert page.locator("html").get_attribute("data-theme") == scheme
    page.evaluate(
        "document.querySelectorAll('article details').forEach(d => d.open = true)"
    )
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    assert page.locator("mjx-merror").count() == 0
    page.evaluate("document.fonts.ready")
    page.wait_for_timeout(400)  # scrollable boxes become focusable after a pause

    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    for picture in page.locator("article img, article .slider-panel").all():
        alt = picture.get_attribute("alt") or picture.get_attribute("aria-label")
        assert len(alt.split()) > 5
        assert picture.bounding_box()["width"] > 280
    text = page.locator("article").inner_text()
    assert not any(raw in text for raw in ("{glue", "{cite", "{numref", ":::", "$$"))
    serious = [
        (found["id"], [node["html"][:150] for node in found["nodes"][:3]])
        for found in Axe().run(page, options=AXE).response["violations"]
        if found["impact"] in ("serious", "critical")
    ]
    assert serious == []
    assert sum(zipped_size(site / urlsplit(url).path) for url in page.loaded) <= 900_000


def test_the_contents_open_on_a_phone(visit):
    page = visit(f"{PAGES[0]}.html", PHONE)
    link = page.get_by_role("link", name="3. Ridge regression")
    page.locator("button.primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("Ridge regression")


def test_search(visit):
    page = visit("search.html?q=soft-thresholding")
    page.locator("#search-results a", has_text="The lasso").first.click()
    expect(page.locator("article h1")).to_contain_text("The lasso")


@pytest.mark.parametrize("name", SLIDERS)
def test_sliders_move_from_the_keyboard(visit, name):
    figures = visit(f"{name}.html").locator("figure:has(.slider-control)").all()
    assert figures and len(SLIDERS) >= 5
    for figure in figures:
        slider, seen = figure.get_by_role("slider"), []
        for key in ("Home", "ArrowRight", "End"):
            slider.press(key)
            reading = figure.locator(".slider-control p").inner_text()
            assert slider.get_attribute("aria-valuetext") == reading
            seen.append((reading, figure.locator(".slider-panel").last.screenshot()))
        assert all(len(set(values)) == 3 for values in zip(*seen, strict=True))


def test_without_scripts_a_slider_is_a_still_figure(visit):
    page = visit(f"{SLIDERS[0]}.html", java_script_enabled=False)
    figure = page.locator("figure:has(.slider-control)").first
    expect(figure.locator("svg").first).to_be_visible()
    expect(figure.locator("input")).to_be_hidden()
    expect(figure.locator(".slider-control p span:visible")).to_have_count(1)


def test_solutions_start_folded(visit):
    solution = visit(f"{PAGES[1]}.html").locator("details.solution").first
    expect(solution.locator("div.cell").first).to_be_hidden()
    solution.locator("summary").first.press("Enter")
    expect(solution.locator("div.cell").first).to_be_visible()


def test_every_internal_link_and_anchor_leads_somewhere(site):
    @cache
    def parsed(path):
        return BeautifulSoup((site / path).read_text("utf-8"), "html.parser")

    links = {
        urljoin(f"{name}.html", link["href"])
        for name in PAGES
        for link in parsed(f"{name}.html").select("a[href], link[href]")
    }
    assert len(links) > 200
    for link in map(urlsplit, links):
        if not link.scheme:
            assert (site / unquote(link.path)).is_file(), link
            if link.fragment:
                assert parsed(link.path).find(id=unquote(link.fragment)), link
