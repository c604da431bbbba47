from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.page.hosting import serving
from tests.support import maven
from tests.support.programs import require, unavailable

# Otherwise Chromium calls home at every start.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="package")
def browser():
    """Not for the session: while Playwright runs, no other test can start an event loop."""
    executable = require("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture(scope="package")
def axe():
    require("java")
    try:
        (jar,) = maven.resolve(Path(__file__).parent / "axe" / "pom.xml").glob("*.jar")
    except maven.MissingProgramError as error:
        unavailable(str(error))
    with ZipFile(jar) as archive:
        return archive.read("axe.min.js").decode()


@contextmanager
def watched_page(browser, **device):
    """Fails the test if a script throws, or breaks the Content-Security-Policy."""
    faults = []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    with browser.new_context(**{"timezone_id": "UTC"} | device) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", note)
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert faults == []


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def phone(browser):
    screen = {"width": 360, "height": 740}
    with watched_page(browser, viewport=screen, has_touch=True, is_mobile=True) as page:
        yield page


@pytest.fixture(scope="package")
def server():
    with serving() as running:
        yield running


@pytest.fixture
def site(server):
    server.reports = []
    return server
