"""Chromium against a running site. Every test fails on a script error, a server error or a request to elsewhere."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import chromium
from tests.signing_in import sign_in_page
from tests.sites import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium.executable())


@pytest.fixture(scope="session")
def demo_site(tmp_path_factory):
    """`dmap up --demo`, shared by all tests. Its own accounts are officer, analyst (with full clearance) and admin."""
    folder = tmp_path_factory.mktemp("demo") / "data"
    with serving(folder, "--demo") as site:
        yield site
    shutil.rmtree(folder)


@pytest.fixture
def empty_site(tmp_path):
    """`dmap up` on a new folder. Its one account is admin."""
    with serving(tmp_path / "data") as site:
        yield site
    shutil.rmtree(tmp_path / "data")


@pytest.fixture
def visit(browser):
    """A signed-in page: `visit(demo_site, "officer", viewport={"width": 360, "height": 740})`."""
    contexts, faults = [], []

    def sign_in(site, name, **options):
        contexts.append(browser.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("response", lambda answer: answer.status >= 500 and faults.append(f"{answer.status} {answer.url}"))
        page.on("request", lambda sent: sent.url.startswith((site.url, "data:", "blob:")) or faults.append(sent.url))
        sign_in_page(page, site, name)
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert faults == []
