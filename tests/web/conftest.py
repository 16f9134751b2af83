import pytest
from browser import CHROMIUM, QUIET
from live_server import PATIENCE
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
def browse():
    """Opens pages in Chromium, and fails the test if one has an error or loads anything."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on the PATH")
    faults = []

    def visit(address, width=1280, height=800, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield visit
        browser.close()
    assert not faults
