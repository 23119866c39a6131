"""Opening a report in real headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    # Without one on the path, Playwright looks for its own download.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width=1600, height=900, **options):
    """Yield the page of the file, and fail if it logs an error or asks for anything beyond itself."""
    page = browser.new_page(viewport={"width": width, "height": height}, offline=True, **options)
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    try:
        page.goto(path.as_uri())
        yield page
    finally:
        page.close()
    assert faults == []
    assert set(requests) == {path.as_uri()}
