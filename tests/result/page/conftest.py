"""One headless Chromium for all the tests of pages."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """open_page(path) gives Playwright's page, drawn. Keywords such as color_scheme="dark" go to
    new_context. The test fails on any console message, exception, dialog or request."""
    faults, contexts = [], []

    def load(path, **options):
        address = Path(path).resolve().as_uri()
        options = {"viewport": {"width": 1360, "height": 900}, "offline": True} | options
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert faults == []
        return page

    yield load
    for context in contexts:
        context.close()
    assert faults == []
