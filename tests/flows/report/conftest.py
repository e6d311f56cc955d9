import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def visit(need):
    """Opens a file, and in the end checks that no page logged, failed, asked or fetched anything."""
    program = need(
        next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""), "Chromium"
    )
    complaints = []

    def open_page(path, size=(1280, 800), link="", now=None):
        tab = browser.new_page(viewport={"width": size[0], "height": size[1]}, timezone_id="UTC")
        if now:
            tab.clock.set_fixed_time(now)
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda what: complaints.append(str(what)))
        tab.on(
            "request",
            lambda request: request.url.startswith((path.as_uri(), "data:")) or complaints.append(request.url),
        )
        tab.goto(path.as_uri() + link)
        tab.complaints = complaints
        return tab

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, chromium_sandbox=os.geteuid() != 0)
        yield open_page
        browser.close()
    assert complaints == []
